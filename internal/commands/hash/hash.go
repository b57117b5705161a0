// Package hash implements a family of commands.
package hash

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the family.
func Commands() []command.Spec { return nil }
