package script

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/resp"
)

// These abort a script, which is then undone.
const (
	errKilled  = resp.Error("ERR Script killed by user with SCRIPT KILL...")
	errTooLong = resp.Error("ERR Script ran longer than lua-abort-time and was undone.")
	errTooBig  = resp.Error("ERR Script needed more memory than lua-max-memory and was undone.")
)

// call is one request to run a program, and what its run has done so far.
type call struct {
	*program
	args     [][]byte // of EVAL or FCALL
	keys     int
	readOnly bool
	atomic   bool

	// began is the time of the first interrupt, so that a short script never
	// reads the clock.
	began               time.Duration
	timed, busy, killed bool
	// writtenBytes estimates what the script's writes hold in the log and in
	// undo records. It is 0 until the first.
	writtenBytes int
	// uncounted is the last error of a command. It counts in INFO once it is
	// clear that it is not the script's reply, which the engine counts.
	uncounted string
}

// run is the running call, with buffers that outlive it.
type run struct {
	call
	engine    *engine.Engine
	interrupt func() error // r.checkTime, bound once

	command [][]byte // what redis.call was given
	digits  []byte   // the text of the numbers among that
	tape    resp.Writer
	found   foundCommands
}

// admit returns the error that keeps c from starting.
func (r *run) admit(c *call) error {
	switch {
	case c.flags.has(undeclared | noWrites):
		return nil
	case c.readOnly:
		return resp.Error("ERR Can not execute a script with write flag using *_ro command.")
	}
	return r.full(c.flags, !c.flags.has(allowOOM))
}

// full returns why data cannot be added now. No flag makes room on a disk.
func (r *run) full(f flags, fillsDisk bool) error {
	err := r.engine.Full()
	if err != nil && f.has(allowOOM) && strings.HasPrefix(err.Error(), "OOM") {
		err = nil
	}
	if err == nil && fillsDisk {
		err = r.engine.DiskFull()
	}
	return err
}

// execute runs a call and writes its reply.
func (r *run) execute(tx *keyspace.Tx, c call, w *resp.Writer) error {
	if err := r.admit(&c); err != nil {
		return err
	}
	r.call = c
	r.readOnly = c.readOnly || c.flags.has(noWrites)
	r.atomic = c.flags.has(atomic) || tx.Config.AtomicTransactions
	m := c.machine
	m.configure(tx.Config, r.interrupt)
	r.tape.RESP3, r.tape.MaxBytes = false, m.Limits.Memory

	db, savepoint := tx.DB(), tx.Save()
	var failure error
	err := m.Protect(func() {
		result := m.invoke(c.body, c.args[3:3+c.keys], c.args[3+c.keys:])
		failure = r.reply(result, w)
	})
	aborted := false
	if err != nil {
		aborted, failure = r.explain(err)
	}
	if aborted || failure != nil && r.atomic {
		tx.Rollback(savepoint)
	} else {
		tx.Release(savepoint)
	}
	tx.Select(db)
	r.finish()
	return failure
}

// compile compiles a script, which may be killed meanwhile as if it were running.
func (r *run) compile(tx *keyspace.Tx, p *program, body string) (err error) {
	r.call = call{program: p}
	defer func() { r.call = call{} }()
	p.machine.configure(tx.Config, r.interrupt)
	p.body, err = p.machine.Compile("user_script", body)
	if _, faulty := errors.AsType[*lua.Error](err); faulty || errors.Is(err, lua.ErrMemory) {
		return resp.Errorf("ERR Error compiling script (new function): %v", err)
	}
	return err
}

func (r *run) finish() {
	const keptBytes, keptArgs = 64 << 10, 1024
	r.countError("")
	r.machine.release()
	r.call = call{}
	if cap(r.tape.Bytes()) > keptBytes || cap(r.command) > keptArgs {
		r.tape.Reset(nil)
		r.command, r.digits = nil, nil
	}
}

// countError counts the error that was waiting, and makes next wait.
func (r *run) countError(next string) {
	if r.uncounted != "" {
		r.engine.Counters.CountError(r.uncounted)
	}
	r.uncounted = next
}

// explain words the error that ended a run.
func (r *run) explain(err error) (aborted bool, reply error) {
	var text string
	var at lua.Position
	if raised, ok := errors.AsType[*lua.Error](err); ok {
		text, at = raisedText(raised.Value), raised.Position
		r.passOn(raised.Value.Table())
	} else {
		if errors.Is(err, lua.ErrMemory) {
			if err = errTooBig; r.machine.shed != nil {
				r.machine.shed()
			}
		}
		aborted, text, at = true, err.Error(), r.machine.AbortedAt()
		r.engine.Logger.Warn("stopped and undid a script", "script", r.name, "reason", text)
	}
	if at.Line > 0 {
		text += fmt.Sprintf(" script: %s, on @%s:%d.", r.name, at.Source, at.Line)
	}
	return aborted, resp.Error(text)
}

// passOn notes that an error table has become the script's own error.
func (r *run) passOn(t *lua.Table) {
	if t != nil && t.Field(fieldCounted).Truthy() {
		r.uncounted = ""
	}
}

// raisedText returns the error reply for what a script has raised.
func raisedText(v lua.Value) string {
	switch t := v.Table(); {
	case t == nil:
		return "ERR " + beforeNUL(v.String())
	case t.Field(fieldErr).IsText():
		return beforeNUL(t.Field(fieldErr).String())
	}
	return "ERR unknown error"
}

// checkTime is the machine's interrupt hook. It lets other clients in once the
// script is busy, and returns the error that is to abort it.
func (r *run) checkTime() error {
	if !r.timed {
		r.timed, r.began = true, r.engine.Clock.Elapsed()
	}
	cfg, tookMs := r.engine.Config(), r.tookMs()
	switch {
	case r.engine.Stopping():
		return engine.ErrStopping
	case cfg.LuaAbortMs > 0 && tookMs >= cfg.LuaAbortMs:
		return errTooLong
	case cfg.BusyThresholdMs == 0 || tookMs < cfg.BusyThresholdMs:
		return nil
	case !r.busy:
		r.busy = true
		r.engine.Logger.Warn("a script is slow, so other clients get BUSY", "script", r.name, "ms", tookMs)
	}
	refusal := resp.Errorf("BUSY Redis is busy running a script. You can only call %s KILL or SHUTDOWN NOSAVE.", r.machine.kind)
	if err := r.engine.Yield(refusal); err != nil || !r.killed {
		return err
	}
	return errKilled
}

func (r *run) tookMs() int64 { return (r.engine.Clock.Elapsed() - r.began).Milliseconds() }

// killer returns the handler of SCRIPT KILL or FUNCTION KILL.
func (r *run) killer(k kind) command.Handler {
	return func(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
		switch {
		case !r.busy:
			return resp.Error("NOTBUSY No scripts in execution right now.")
		case r.machine.kind != k:
			return r.engine.Busy()
		}
		r.killed = true
		w.OK()
		return nil
	}
}
