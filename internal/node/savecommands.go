package node

import (
	"errors"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const errSaving = resp.Error("ERR Background save already in progress")

func (s *saver) commands() []command.Spec {
	const manages = command.Admin | command.NoScript
	return []command.Spec{{
		Name: "save", Arity: 1, Flags: manages | command.NoMulti, Handler: s.save,
		Summary: "Write the RDB file and reply when it is on disk. Other clients go on meanwhile.",
	}, {
		Name: "bgsave", Arity: -1, Flags: manages | command.NoUndo, Handler: s.bgsave,
		Syntax: "[SCHEDULE]", Summary: "Write the RDB file in the background.",
	}, {
		Name: "lastsave", Arity: 1, Flags: command.Fast, ACL: command.CatAdmin | command.CatDangerous, Handler: s.lastsave,
		Summary: "Return the Unix time of the last save, or of the start.",
	}, {
		Name: "sync", Arity: 1, Flags: manages | command.NoMulti, Handler: s.sync,
		Summary: "Send an RDB file, as redis-cli --rdb asks, and close the connection.",
	}, {
		Name: "replconf", Arity: -1, Flags: manages | command.NoMulti, Handler: s.replconf,
		Syntax: "[option value ...]", Summary: "Accept the options that redis-cli sends before SYNC.",
	}, {
		Name: "shutdown", Arity: -1, Flags: manages | command.NoMulti | command.AllowBusy, Handler: s.shutdown,
		Syntax: "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", Summary: "Stop the server, saving first if there are save points.",
	}}
}

func (s *saver) save(*keyspace.Tx, [][]byte, *resp.Writer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running > 0 {
		return errSaving
	}
	save := s.begin()
	return engine.Offload(func(send func([]byte) error) error {
		if err := save(); err != nil {
			return err
		}
		return send([]byte("+OK\r\n"))
	})
}

func (s *saver) bgsave(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if len(args) > 2 || len(args) == 2 && !command.Is(args[1], "schedule") {
		return command.ErrSyntax
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.running > 0:
		return errSaving
	case tx.Mode.CanWait:
		s.beginInBackground()
		w.Status("Background saving started")
	default: // a file never shows half a transaction
		s.scheduled = true
		go s.saveIfDue()
		w.Status("Background saving scheduled")
	}
	return nil
}

func (s *saver) lastsave(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	w.Int(s.savedAt.Unix())
	return nil
}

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
	if !s.savesOnShutdown(given) {
		e.Close(e.Current())
		go s.closeNode()
		return nil
	}
	return engine.Offload(func(func([]byte) error) error {
		if s.saveAndClose(given["force"]) != nil {
			return resp.Error("ERR Errors trying to SHUTDOWN. Check logs.")
		}
		return nil
	})
}

// Shutdown stops the node as SHUTDOWN with these options does. If it returns an
// error, a save has failed and the node goes on.
func (n *Node) Shutdown(options []string) error {
	given := map[string]bool{}
	for _, option := range options {
		given[option] = true
	}
	if n.saver.savesOnShutdown(given) {
		return n.saver.saveAndClose(given["force"])
	}
	n.saver.closeNode()
	return nil
}

func (s *saver) savesOnShutdown(given map[string]bool) bool {
	if given["save"] || !given["nosave"] && len(s.node.engine.Config().SavePoints) > 0 {
		return true
	}
	s.setFarewell(saveNothing)
	return false
}

func (s *saver) setFarewell(f farewell) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.farewell = f
}

// saveAndClose saves before the stop, so that the server can go on if that fails.
func (s *saver) saveAndClose(force bool) error {
	var save func() error
	err := s.node.engine.Do(func(*keyspace.Tx) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		save = s.begin()
		return nil
	})
	switch err = errors.Join(err, save()); {
	case err == nil:
		s.setFarewell(saveIfChanged)
	case force:
		s.setFarewell(saveNothing)
	default:
		return err
	}
	s.closeNode()
	return nil
}

func (s *saver) closeNode() {
	<-s.node.started   // a client can be served before Start has returned
	_ = s.node.Close() // Err reports it
}
