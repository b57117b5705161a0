package engine

import (
	"errors"
	"slices"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// multi is a transaction that a client is queueing.
type multi struct {
	open, atomic bool
	failed       bool // a command was refused
	queue        resp.Requests
	specs        []*command.Spec
	flags        command.Flags // of all that is queued
}

type watch struct {
	db         int
	key        string
	deadlineMs int64
}

// TransactionCommands returns MULTI and its family.
func (e *Engine) TransactionCommands() []command.Spec {
	const control = command.NoScript | command.Fast | command.Unqueued
	return []command.Spec{
		{Name: "multi", Arity: -1, Flags: control | command.AllowBusy, ACL: command.CatTransaction, Handler: e.multi,
			Syntax: "[ATOMIC]", Summary: "Start a transaction. With ATOMIC, a command that fails undoes all of it."},
		{Name: "exec", Arity: 1, Flags: command.NoScript | command.SkipSlowlog | command.Unqueued, ACL: command.CatTransaction, Handler: e.exec,
			Summary: "Run the queued commands, unless a watched key has changed."},
		{Name: "discard", Arity: 1, Flags: control | command.AllowBusy, ACL: command.CatTransaction, Handler: e.discardCommand,
			Summary: "Drop the queued commands."},
		{Name: "watch", Arity: -2, Flags: control, ACL: command.CatTransaction, Handler: e.watch,
			Keys:   []command.Keys{command.Range(1, -1, 1, command.RO)},
			Syntax: "key [key ...]", Summary: "Make the next EXEC fail if any of the keys changes first."},
		{Name: "unwatch", Arity: 1, Flags: command.NoScript | command.Fast | command.AllowBusy, ACL: command.CatTransaction, Handler: e.unwatchCommand,
			Summary: "Stop watching all keys."},
	}
}

func isExec(spec *command.Spec) bool { return spec != nil && spec.Name == "exec" }

// flagsOf returns spec's flags, which for EXEC include those of the queued commands.
func (c *Client) flagsOf(spec *command.Spec) command.Flags {
	if c.multi.open && isExec(spec) {
		return spec.Flags | c.multi.flags
	}
	return spec.Flags
}

func (m *multi) admit(spec *command.Spec) error {
	switch {
	case spec.Flags.Has(command.NoMulti):
		return resp.Error("ERR Command not allowed inside a transaction")
	case m.atomic && spec.Flags.Has(command.NoUndo):
		return resp.Errorf("ERR '%s' cannot be undone, so it is not allowed inside an atomic transaction", spec.Name)
	}
	return nil
}

func (m *multi) add(spec *command.Spec, args [][]byte) {
	if !m.failed {
		m.queue.AppendCopy(args)
		m.specs, m.flags = append(m.specs, spec), m.flags|spec.Flags
	}
}

func (e *Engine) multi(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	m := &e.current.multi
	switch atomic := len(args) == 2 && command.Is(args[1], "atomic"); {
	case len(args) > 1 && !atomic:
		m.failed = m.open
		return command.ErrArity("multi")
	case m.open:
		return resp.Error("ERR MULTI calls can not be nested")
	default:
		m.open, m.atomic = true, atomic || e.Config().AtomicTransactions
	}
	w.OK()
	return nil
}

func (e *Engine) discard(c *Client) {
	const keptSpecs = 1024
	m := &c.multi
	m.open, m.failed, m.flags, m.specs = false, false, 0, m.specs[:0]
	if m.queue.Reset(); cap(m.specs) > keptSpecs {
		m.specs = nil
	}
	e.unwatch(c)
}

func (e *Engine) discardCommand(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	if !e.current.multi.open {
		return resp.Error("ERR DISCARD without MULTI")
	}
	e.discard(e.current)
	w.OK()
	return nil
}

func (e *Engine) exec(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	c := e.current
	m := &c.multi
	if !m.open {
		return resp.Error("ERR EXEC without MULTI")
	}
	defer e.discard(c)
	if m.failed {
		return resp.Error("EXECABORT Transaction discarded because of previous errors.")
	}
	if c.spoiled || slices.ContainsFunc(c.watches, func(w watch) bool { return w.deadlineMs != 0 && w.deadlineMs < tx.NowMs() }) {
		w.NullArray()
		return nil
	}
	e.unwatch(c)

	var savepoint keyspace.Savepoint
	if m.atomic {
		savepoint = tx.Save()
	}
	w.Array(len(m.specs))
	for i, spec := range m.specs {
		err := e.nested(fromMulti, spec, m.queue.At(i), w)
		if err == nil {
			continue
		}
		if d, denied := errors.AsType[*acl.Denial](err); denied {
			err = errRulesChanged(d)
		}
		if m.atomic {
			tx.Rollback(savepoint)
			tx.Select(c.db)
			return resp.Errorf("EXECABORT Transaction rolled back: command %d failed: %s", i+1, resp.AsError(err))
		}
		e.replyError(w, err)
	}
	if m.atomic {
		tx.Release(savepoint)
	}
	return nil
}

func errRulesChanged(d *acl.Denial) error {
	why := map[acl.Reason]string{
		acl.ByCommand: "execute the command or subcommand",
		acl.ByKey:     "touch the specified keys",
		acl.ByChannel: "access one of the channels used as arguments",
	}
	return resp.Error("NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
		"This command is no longer allowed for the following reason: no permission to " + why[d.Reason])
}

func (e *Engine) watch(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	c := e.current
	if c.multi.open {
		return resp.Error("ERR WATCH inside MULTI is not allowed")
	}
	for _, key := range args[1:] {
		deadlineMs := tx.Peek(key).DeadlineMs
		e.commit() // a key that had expired already does not spoil this watch
		if watchers := e.watchers.get(c.db, key); !slices.Contains(watchers, c) {
			c.watches, c.namesBytes = append(c.watches, watch{c.db, string(key), deadlineMs}), c.namesBytes+nameBytes(len(key))
			e.watchers.set(c.db, c.watches[len(c.watches)-1].key, append(watchers, c))
			e.noteInterest()
		}
	}
	w.OK()
	return nil
}

func spoil(watchers []*Client) {
	for _, c := range watchers {
		c.spoiled = true
	}
}

func (e *Engine) unwatch(c *Client) {
	if len(c.watches) == 0 {
		return
	}
	for _, w := range c.watches {
		c.namesBytes -= nameBytes(len(w.key))
		if rest := slices.DeleteFunc(e.watchers.in(w.db)[w.key], func(other *Client) bool { return other == c }); len(rest) > 0 {
			e.watchers.set(w.db, w.key, rest)
		} else {
			e.watchers.remove(w.db, w.key)
		}
	}
	c.watches, c.spoiled = nil, false
	e.noteInterest()
}

func (e *Engine) unwatchCommand(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	e.unwatch(e.current)
	w.OK()
	return nil
}
