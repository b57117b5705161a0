// Package sort implements a family of commands.
package sort

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the family.
func Commands() []command.Spec { return nil }
