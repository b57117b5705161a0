// Package cli is the command-line client. It reads and prints as redis-cli does.
//
// Invariants:
//   - A command is sent at most once, and never outside the transaction that
//     it was typed in.
//   - No control character from the server reaches a terminal.
//   - No password reaches the history file.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/millrace-mq/millrace/internal/command"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrReported means that a command failed, and the user has been shown why.
var ErrReported = errors.New("a command failed")

// Run runs the client on the process's standard streams. commands describes the
// server, for help, hints and completion.
func Run(args []string, commands *command.Table) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if o.askPassword {
		fmt.Fprint(os.Stderr, "Password: ")
		typed, err := term.ReadPassword(int(os.Stdin.Fd()))
		if fmt.Fprintln(os.Stderr); err != nil {
			return fmt.Errorf("--askpass needs a terminal: %w", err)
		}
		o.password = string(typed)
	}
	s := &session{options: o, commands: commands, out: printer{os.Stdout, o.raw, isTerminal(os.Stdout)}}
	defer s.hangUp()
	switch {
	case len(o.command) > 0:
		return s.runOne()
	case isTerminal(os.Stdin) && isTerminal(os.Stdout):
		return s.interact()
	}
	return s.runLines(os.Stdin)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func (s *session) runOne() error {
	args := s.command
	if s.lastFromStdin {
		last, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		args = append(args, last)
	}
	return s.runInterruptibly(args)
}

func (s *session) runInterruptibly(args [][]byte) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return s.run(ctx, args)
}

// runLines runs a command from each line. It ends at a lost connection, since
// later lines may count on the one whose fate is unknown.
func (s *session) runLines(in io.Reader) (outcome error) {
	lines := bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	for number := 1; ; number++ {
		line, readErr := lines.ReadBytes('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		args, err := split(line)
		if isQuit(args) {
			return outcome
		} else if len(args) > 0 {
			err = s.run(context.Background(), args)
		}
		switch {
		case errors.Is(err, ErrReported) && !s.stopOnError:
			outcome = err
		case err != nil:
			return fmt.Errorf("line %d: %w", number, err)
		}
		if readErr != nil {
			return outcome
		}
	}
}
