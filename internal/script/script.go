// Package script runs EVAL and FUNCTION.
package script

import (
	"io"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/engine"
)

// Scripts holds a server's scripts and functions.
type Scripts struct{}

// New returns the scripts of e.
func New(*engine.Engine) *Scripts { return new(Scripts) }

// Commands returns the scripting family.
func (*Scripts) Commands() []command.Spec { return nil }

// Info writes the scripts' lines of INFO memory.
func (*Scripts) Info(io.Writer) {}
