package node

import (
	"io"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// saver writes the RDB file.
type saver struct{ node *Node }

func (s *saver) commands() []command.Spec {
	return []command.Spec{{
		Name: "shutdown", Arity: -1, Flags: command.Admin | command.NoScript | command.NoMulti | command.AllowBusy,
		Syntax: "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", Summary: "Stop the server.", Handler: s.shutdown,
	}}
}

// info writes the saver's lines of INFO persistence.
func (s *saver) info(io.Writer) {}

func (s *saver) shutdown(_ *keyspace.Tx, args [][]byte, _ *resp.Writer) error {
	given := map[string]bool{}
	for _, arg := range args[1:] {
		switch option := strings.ToLower(string(arg)); option {
		case "nosave", "save", "now", "force", "abort":
			given[option] = true
		default:
			return command.ErrSyntax
		}
	}
	e := s.node.engine
	switch {
	case given["abort"] && len(given) > 1, given["save"] && given["nosave"]:
		return command.ErrSyntax
	case given["abort"]:
		return resp.Error("ERR No shutdown in progress.")
	case e.Busy() != nil && !given["nosave"]:
		return e.Busy()
	}
	// As in Redis, the end of the connection is the only reply.
	e.Close(e.Current())
	go s.node.Close() //nolint:errcheck // Err reports it.
	return nil
}
