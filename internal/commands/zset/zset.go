// Package zset implements a family of commands.
package zset

import "github.com/millrace-mq/millrace/internal/command"

// Commands returns the family.
func Commands() []command.Spec { return nil }
