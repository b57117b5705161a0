// Package stream implements a family of commands.
package stream

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the family.
func Commands() []command.Spec { return nil }
