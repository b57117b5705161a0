// Package hll implements a family of commands.
package hll

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the family.
func Commands() []command.Spec { return nil }
