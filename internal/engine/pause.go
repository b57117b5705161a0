package engine

import (
	"time"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// pause is the state of CLIENT PAUSE. While it is active the data stands still:
// nothing expires or is evicted either.
type pause struct {
	active, all bool
	until       time.Duration
	stopTimer   func() bool
	clients     []*Client
}

func (e *Engine) clientPause(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	all := len(args) == 3 || command.Is(args[3], "all")
	if len(args) > 4 {
		return command.ErrSubcommandArgs(args)
	}
	if !all && !command.Is(args[3], "write") {
		return resp.Error("ERR CLIENT PAUSE mode must be WRITE or ALL")
	}
	ms, err := command.TimeoutMillis(args[2], tx.NowMs())
	if err != nil {
		return err
	}
	p := &e.pause
	if p.active {
		p.stopTimer()
	}
	p.active, p.all, p.until = true, p.all || all, max(p.until, e.after(ms))
	p.stopTimer = e.Clock.AfterFunc(p.until-e.elapsed, func() {
		e.enterIdle()
		defer e.leave()
		if e.elapsed >= p.until {
			e.unpause()
		}
	})
	w.OK()
	return nil
}

func (e *Engine) clientUnpause(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	e.unpause()
	w.OK()
	return nil
}

func (e *Engine) unpause() {
	if e.pause.active {
		e.pause.stopTimer()
	}
	for _, c := range e.pause.clients {
		e.resume(c)
	}
	e.pause = pause{}
}

// postpone holds c until the pause ends, if the pause covers this call.
func (e *Engine) postpone(c *Client, spec *command.Spec, args [][]byte) bool {
	covered := e.pause.all || e.mayWrite(spec, args)
	if isExec(spec) {
		for i, queued := range c.multi.specs {
			covered = covered || e.mayWrite(queued, c.multi.queue.At(i))
		}
	}
	if covered {
		c.state, e.pause.clients = paused, append(e.pause.clients, c)
	}
	return covered
}

func (e *Engine) mayWrite(spec *command.Spec, args [][]byte) bool {
	flags := spec.Flags
	if spec.Refine != nil {
		flags = spec.Refine(e.tx, args)
	}
	return flags.Has(command.Write | command.MayWrite)
}
