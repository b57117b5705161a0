package engine

import (
	"errors"
	"strings"
	"time"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A context is where a command was called from.
type context byte

const (
	fromClient context = iota
	fromMulti
	fromScript
)

// String returns the word that ACL LOG and MONITOR use.
func (c context) String() string { return [...]string{"toplevel", "multi", "lua"}[c] }

// dispatch takes one request from a client through to its reply. It reports
// false if the request has to be run again later.
func (e *Engine) dispatch(c *Client, args [][]byte) (done bool) {
	e.current, e.context = c, fromClient
	w := e.writer(c)

	spec, err := e.Table.Find(args)
	c.lastCommand = spec
	if spec == nil && (command.Is(args[0], "post") || command.Is(args[0], "host:")) {
		e.Logger.Warn("closed a client that spoke HTTP, which may be a web page's attack", "addr", c.Addr)
		e.Close(c)
		return true
	}
	if err == nil && c.hungUp && spec.Flags.Has(command.Blocking) {
		e.Close(c) // it would take what nobody is there to receive
		return true
	}
	if err == nil {
		err = e.admit(c, spec, args)
	}
	if err == nil && e.member.role != alone && e.busy == nil {
		var waits bool
		if waits, err = e.consult(c, spec, args); waits {
			return false
		}
	}
	start := w.Len() // after any invalidations for keys that admit evicted
	switch {
	case err != nil:
		e.reject(c, spec, err)
	case e.pause.active && e.postpone(c, spec, args):
		return false
	case c.multi.open && !spec.Flags.Has(command.Unqueued):
		c.multi.add(spec, args)
		w.Status("QUEUED")
	case e.busy != nil:
		if err := spec.Handler(nil, args, w); err != nil {
			e.reject(c, spec, err)
		}
	case !e.execute(c, spec, args, start):
		return false
	}

	if c.waiter != nil {
		e.stopWaiting(c)
	}
	c.fresh = max(0, c.fresh-1)
	if c.muted() {
		c.skips = max(0, c.skips-1)
		if err != nil || spec.Flags&confirmsSubscription != confirmsSubscription {
			w.Truncate(start)
		}
	}
	if e.busy == nil {
		e.commit()
	}
	if c.state == running && (c.unsentBytes() >= e.pauseBytes(c) || w.Overflowed()) {
		e.stall(c)
	}
	return true
}

const confirmsSubscription = command.PubSub | command.WhileSubscribed

// admit returns the error that keeps a client's command from running or being queued.
func (e *Engine) admit(c *Client, spec *command.Spec, args [][]byte) error {
	if e.mustSignIn(c) && !spec.Flags.Has(command.NoAuth) {
		return resp.Error("NOAUTH Authentication required.")
	}
	if c.multi.open {
		if err := c.multi.admit(spec); err != nil {
			return err
		}
	}
	if err := e.Authorize(spec, args); err != nil {
		return err
	}
	if e.busy != nil && !spec.Flags.Has(command.AllowBusy) {
		return e.busy
	}
	if flags := c.flagsOf(spec); e.busy == nil && (flags.Has(command.Write|command.MayWrite) || e.tx.Config.MaxMemoryBytes > 0) {
		if e.Refuse != nil && flags.Has(command.Write) {
			if err := e.Refuse(); err != nil {
				return err
			}
		}
		if e.makeRoom(); e.full != nil && flags.Has(command.DenyOOM) {
			return e.full
		}
	}
	if c.subscriptions > 0 && !c.w.RESP3 && !spec.Flags.Has(command.WhileSubscribed) {
		return resp.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET "+
			"are allowed in this context", spec.Name)
	}
	if c.monitor && spec.Flags.Has(command.Write|command.ReadOnly|command.MayWrite) {
		return resp.Error("ERR Replica can't interact with the keyspace")
	}
	return nil
}

// Authorize returns an [*acl.Denial], which it also logs, if the running client
// may not make this call.
func (e *Engine) Authorize(spec *command.Spec, args [][]byte) error {
	if u := e.current.User; !u.Unrestricted {
		if d := u.Check(spec, args); d != nil {
			e.logDenial(*d)
			return d
		}
	}
	return nil
}

func (e *Engine) logDenial(d acl.Denial) {
	context := e.context
	if context == fromClient && e.current.multi.open {
		context = fromMulti
	}
	e.Denials.Add(d, context.String(), e.Describe(e.current), e.nowMs(), e.tx.Config.ACLLogEntries)
}

// reject replies to a command that did not run. That spoils a transaction.
func (e *Engine) reject(c *Client, spec *command.Spec, err error) {
	if spec != nil {
		e.Counters.Commands[spec.ID].Rejected++
	}
	c.multi.failed, e.sharing = c.multi.open, 0
	if isExec(spec) {
		e.discard(c)
		err = "EXECABORT Transaction discarded because of: " + resp.Error(strings.TrimPrefix(string(resp.AsError(err)), "ERR "))
	}
	e.replyError(&c.w, err)
}

func (e *Engine) replyError(w *resp.Writer, err error) {
	reply := resp.AsError(err)
	e.Counters.CountError(string(reply))
	w.Error(reply)
}

// execute runs a client's own command, whose reply begins at start. It reports
// false if the command has to be run again later.
func (e *Engine) execute(c *Client, spec *command.Spec, args [][]byte, start int) bool {
	tx := e.tx
	tx.Select(c.db)
	tx.SetNowMicros(e.NowMicros())
	err := e.call(spec, args, &c.w)
	parks := c.parks
	c.db, c.parks = tx.DB(), 0
	took, calls := e.stopwatch(spec, err)

	if err != nil {
		c.w.Truncate(start)
		switch work := err.(type) { //nolint:errorlint // These are signals, never wrapped.
		case keyspace.Parked:
			c.parks = parks + 1
			e.park(c, work)
			e.commit()
			return false
		case Offload:
			e.offload(c, work)
			err = nil
		default:
			if errors.Is(err, keyspace.ErrWait) {
				e.monitor(spec, args)
				e.block(c, tx.Blocked())
				e.commit()
				return false
			}
			e.replyError(&c.w, err)
		}
	}
	if took > growthTime {
		e.measureAt = 0
	}
	e.observe(spec, args, took, calls, err)
	if !c.multi.open && !c.tracking.justChose {
		c.tracking.chosen = false
	}
	c.tracking.justChose = false
	return true
}

// call runs a handler for the current client, at any depth.
func (e *Engine) call(spec *command.Spec, args [][]byte, w *resp.Writer) error {
	c, tx := e.current, e.tx
	// Field by field: building the struct first and copying it stalls the processor.
	m := &tx.Mode
	m.Write, m.CanWait, m.Parks, m.NoTouch, m.Rights = spec.Flags.Has(command.Write), e.context == fromClient, c.parks, c.NoTouch, nil
	// A transaction that pauses may go on to write, which must see expiry logged.
	m.Paused = e.pause.active && !spec.Flags.Has(command.Write|command.MayWrite) || e.member.role.passive()
	if !c.User.Unrestricted {
		m.Rights = c.User
	}
	if len(e.monitors) > 0 && spec.IsScripting() {
		e.monitor(spec, args) // ahead of the commands that the script runs
	}
	err := spec.Handler(tx, args, w)
	tx.EndCommand()
	if c.tracking.on && spec.Flags.Has(command.ReadOnly) && !spec.IsScripting() {
		e.trackReads(c, spec, args)
	}
	return err
}

// nested runs a command of a transaction or script. If it returns an error it
// has written nothing.
func (e *Engine) nested(context context, spec *command.Spec, args [][]byte, w *resp.Writer) error {
	outer, mode, start := e.context, e.tx.Mode, w.Len()
	e.context = context
	err := e.Authorize(spec, args)
	if err == nil && e.member.role.passive() && writes(spec) {
		err = e.MayChange()
	}
	if err == nil && len(spec.Keys) > 1 && spec.Flags.Has(command.DenyOOM) {
		err = command.CheckRoom(e.tx, 0) // it may store much more than it is sent
	}
	if err != nil {
		e.Counters.Commands[spec.ID].Rejected++
	} else {
		// Reading the clock would cost a short script or transaction a tenth of its speed.
		timed, took, calls := context == fromMulti && !spec.Flags.Has(command.Fast), time.Duration(0), int64(0)
		if timed {
			took, calls = e.Clock.Elapsed(), 1
		}
		if err = e.call(spec, args, w); err != nil {
			w.Truncate(start)
		}
		if timed {
			took = e.Clock.Elapsed() - took
		}
		e.observe(spec, args, took, calls, err)
	}
	e.context, e.tx.Mode = outer, mode
	return err
}

// CallFromScript runs a command for the running client's script, under that
// client's rights. If it returns an error it has written nothing; a refusal by
// ACL is an [*acl.Denial].
func (e *Engine) CallFromScript(spec *command.Spec, args [][]byte, w *resp.Writer) error {
	return e.nested(fromScript, spec, args, w)
}
