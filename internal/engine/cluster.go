package engine

import (
	"bytes"
	"cmp"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Cluster is the [Log] of one node among several. Its Commit also takes an empty
// batch, which only confirms that the node leads.
type Cluster interface {
	Log
	// CatchUp returns once this node has applied all that was committed before the
	// call, or the reply that says why it cannot.
	CatchUp() error
	// Refusal returns the reply for writes while the engine does not lead, or nil
	// if it is about to. The executor calls it.
	Refusal() error
	// UsersChanged is called by the executor.
	UsersChanged()
}

const (
	// ErrDeposed means that the node no longer leads. What it had not committed
	// may or may not be committed by the next leader.
	ErrDeposed = resp.Error("CLUSTERDOWN the leader has changed")
	// ErrLoading is the reply while the node's data is behind or being replaced.
	ErrLoading = resp.Error("LOADING this node is catching up with its cluster")
)

type role byte

const (
	alone role = iota
	leading
	handingOver // commands wait, so that the leader leaves nothing uncommitted
	following
)

func (r role) leads() bool   { return r == leading || r == handingOver }
func (r role) passive() bool { return r >= handingOver }

// member is the engine's part in a cluster.
type member struct {
	Cluster
	role role
	// changing is set while an entry or a change of role waits for a script, which it ends.
	changing atomic.Bool
	// waiting holds the clients whose next command waits for the node to catch
	// up, or to finish handing over.
	waiting    []*Client
	catchingUp bool
	// users is the metadata that the users were last made from, and ownUsers
	// the users that the node's settings gave.
	users, ownUsers []byte
	// broken is set while the keyspace is not a state that the cluster has had.
	broken error
}

// still reports whether the data must stand still: nothing expires or is evicted.
func (e *Engine) still() bool { return e.pause.active || e.member.role.passive() }

// writes reports whether a command is for the leader alone. Whether a script is
// shows in what it calls.
func writes(spec *command.Spec) bool {
	const publishes = command.PubSub | command.MayWrite
	return spec.Flags.Has(command.Write) || spec.Flags&publishes == publishes
}

// MayChange returns the reply for a write, unless this node takes them.
func (e *Engine) MayChange() error {
	if !e.member.role.passive() {
		return nil
	}
	refusal := cmp.Or[error](e.member.Refusal(), ErrDeposed)
	if e.current != nil {
		e.current.refusal = refusal
	}
	return refusal
}

// consult sees to it that a command which is about to run shows nothing stale.
// A leader runs it at once and holds its output; a follower catches up first.
func (e *Engine) consult(c *Client, spec *command.Spec, args [][]byte) (waits bool, refusal error) {
	m := &e.member
	queued := c.multi.open && !spec.Flags.Has(command.Unqueued)
	seesData := c.flagsOf(spec).Has(command.Write|command.ReadOnly|command.MayWrite|command.Blocking) ||
		spec.IsScripting() && !spec.Flags.Has(command.AllowBusy)
	switch {
	case m.role != leading && e.Stopping():
		// Stop will hang up. Clients then try elsewhere, but many take a refusal for final.
		c.state = parked
		return true, nil
	case c.refusal != nil && (writes(spec) || m.role.leads() && seesData):
		// Clients repeat a whole pipeline, so its end must not be run without its start.
		return false, c.refusal
	case m.role == leading:
		e.sawData = e.sawData || seesData && !queued
		return false, nil
	case m.role == handingOver:
		waits = seesData
	case writes(spec):
		refusal = m.Refusal()
		waits = refusal == nil
	case queued:
	case seesData && c.fresh > 0:
		refusal = c.behind
	default:
		waits = seesData || c.fresh == 0 && subscribes(spec, args)
	}
	if c.refusal = cmp.Or(c.refusal, refusal); waits {
		c.state, m.waiting = parked, append(m.waiting, c)
		if m.role == following && !m.catchingUp {
			m.catchingUp = true
			go e.catchUp()
		}
	}
	return waits, refusal
}

// subscribes reports whether a call must not hear what was published before it.
// Sentinel's channels are the node's own, and matter most when it has no leader.
func subscribes(spec *command.Spec, args [][]byte) bool {
	return spec.Channels != nil && spec.Flags.Has(command.WhileSubscribed) && !bytes.HasPrefix(args[1], []byte("+"))
}

// catchUp serves the waiting clients in rounds. One round covers every request
// that had arrived when it began.
func (e *Engine) catchUp() {
	m := &e.member
	e.enterIdle()
	for len(m.waiting) > 0 && m.role == following {
		round := m.waiting
		m.waiting = nil
		for _, c := range round {
			c.fresh = c.held.Len() - c.heldAt
		}
		e.leave()
		err := m.CatchUp()
		e.enterIdle()
		for _, c := range round {
			c.behind = err
			e.resume(c)
		}
		e.runResumed()
	}
	m.catchingUp = false
	e.leave()
}

// Position returns a place in the log that covers all that was written before
// the running command's first try. It is 0 until that is committed. Mode.CanWait
// must be set.
func (e *Engine) Position() *atomic.Uint64 {
	c := e.current
	if c.waiter == nil || c.position == nil {
		_, c.position = e.gate.cut(e.tx.TakeEffects(), e.member.role.leads())
	}
	return c.position
}

// Committed returns a function that waits, outside the executor, until all that
// the keyspace holds now is committed. It fails if that is dropped instead. It must
// not be called in the middle of a transaction.
func (e *Engine) Committed() (await func() error) {
	broken := e.member.broken
	index, _ := e.gate.cut(e.tx.TakeEffects(), false)
	return func() error { return cmp.Or(broken, e.gate.await(index)) }
}

// StepDownWith is an [Offload] of work that may end this node's leadership. The
// running client is not closed with the others.
func (e *Engine) StepDownWith(work Offload) Offload {
	c := e.current
	c.spared = true
	return func(send func([]byte) error) error {
		defer func() {
			e.enter()
			c.spared = false
			e.leave()
		}()
		return work(send)
	}
}
