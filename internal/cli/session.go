package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A session runs commands, and outlives its connections.
type session struct {
	options
	commands *command.Table
	out      printer
	conn     *conn // nil until a command needs one

	watching, inMulti bool
	queued            [][][]byte
}

var errInterrupted = errors.New("interrupted")

func split(line []byte) ([][]byte, error) {
	args, ok := resp.SplitWords(line)
	if !ok {
		return nil, errors.New("invalid argument(s): a quote is left open, or no space follows it")
	}
	return args, nil
}

// calls reports whether args begin with one of the names, such as "client list".
func calls(args [][]byte, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		words := strings.Fields(name)
		return slices.EqualFunc(args[:min(len(args), len(words))], words, command.Is)
	})
}

func isQuit(args [][]byte) bool { return calls(args, "quit", "exit") }

// run runs one command and prints all that comes of it, or until ctx ends.
func (s *session) run(ctx context.Context, args [][]byte) error {
	if calls(args, "help", "?") {
		return help(s.out.w, s.commands, args[1:])
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	c := s.conn
	keep := context.AfterFunc(ctx, func() { c.endWithin(lastWords) })
	c.send(func(w *resp.Writer) {
		w.Array(len(args))
		for _, arg := range args {
			w.Bulk(arg)
		}
	})
	err := s.receive(ctx, args)
	if !keep() || err != nil && !errors.Is(err, ErrReported) {
		s.hangUp()
	}
	return err
}

// connect leaves the session with a connection that was alive a moment ago.
func (s *session) connect(ctx context.Context) (err error) {
	for s.conn != nil {
		select {
		case r, ok := <-s.conn.replies:
			if !ok {
				s.hangUp()
			} else if err := s.out.print(r, false); err != nil {
				return err
			}
		default:
			return nil
		}
	}
	if s.watching || s.inMulti {
		s.endTransaction()
		return errors.New("the transaction ended with its connection, so this command was not sent: begin again")
	}
	s.conn, err = dial(ctx, s.options)
	return err
}

func (s *session) hangUp() {
	if s.conn != nil {
		s.conn.close()
		s.conn = nil
	}
}

// receive prints the replies to a command that has been sent.
func (s *session) receive(ctx context.Context, args [][]byte) error {
	endless := !s.inMulti && calls(args, "subscribe", "psubscribe", "ssubscribe", "monitor")
	unsubscribes := !s.inMulti && calls(args, "unsubscribe", "punsubscribe", "sunsubscribe")
	prose := calls(args, "info", "lolwut", "client list", "client info", "memory doctor", "memory malloc-stats",
		"latency doctor", "latency graph")
	due := 1
	if unsubscribes {
		due = max(1, len(args)-1)
	}
	if endless && s.out.terminal && !s.raw {
		fmt.Fprintln(os.Stderr, "Reading messages... (press Ctrl-C to stop)")
	}
	for r := range s.conn.replies {
		if err := s.out.print(r, prose); err != nil {
			return err
		}
		if r.Kind == resp.TypePush && !unsubscribes || endless && r.Kind != resp.TypeError {
			continue
		}
		if s.track(args, r); r.Kind == resp.TypeError {
			return ErrReported
		} else if due--; due == 0 {
			return nil
		}
	}
	cause := s.conn.err
	switch {
	case ctx.Err() != nil && endless, calls(args, "shutdown") && ctx.Err() == nil:
		s.hangUp()
		return nil
	case ctx.Err() != nil:
		return errInterrupted
	case errors.Is(cause, io.EOF):
		cause = errors.New("the server closed it")
	}
	if endless {
		return fmt.Errorf("lost the connection: %w", cause)
	}
	return fmt.Errorf("lost the connection, so the command may or may not have run: %w", cause)
}

// track follows the connection's state, for the prompt and the next connection.
func (s *session) track(args [][]byte, r resp.Reply) {
	switch {
	case calls(args, "exec") && s.inMulti:
		queued := s.queued
		s.endTransaction()
		for i := range min(len(queued), len(r.Elems)) {
			s.track(queued[i], r.Elems[i])
		}
	case r.Kind == resp.TypeError:
	case s.inMulti && r.Text == "QUEUED":
		s.queued = append(s.queued, args)
	case calls(args, "multi"):
		s.inMulti = true
	case calls(args, "watch", "unwatch"):
		s.watching = calls(args, "watch")
	case calls(args, "discard"):
		s.endTransaction()
	case calls(args, "reset"):
		s.endTransaction()
		s.login = login{}
	case calls(args, "select") && len(args) == 2:
		database, _ := strconv.ParseUint(string(args[1]), 10, 0) // the server took it
		s.database = uint(database)
	case calls(args, "auth") && len(args) > 1:
		s.user, s.password = string(bytes.Join(args[1:len(args)-1], nil)), string(args[len(args)-1])
	case calls(args, "hello"):
		s.resp3 = r.Kind == resp.TypeMap
		for i := 2; i+2 < len(args); i += 2 { // past SETNAME and its name
			if command.Is(args[i], "auth") {
				s.user, s.password = string(args[i+1]), string(args[i+2])
				break
			}
		}
	}
}

func (s *session) endTransaction() { s.watching, s.inMulti, s.queued = false, false, nil }
