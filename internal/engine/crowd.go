package engine

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"
)

// crowd keeps clients, taken together, within their connections and memory.
type crowd struct {
	// strangers have yet to sign in, and leaving are closed but have output to
	// read. Both are oldest first, and may still list those who have moved on.
	strangers, leaving []*Client
	// bufferBytes is the most that one reply, or one turn's messages, may take.
	bufferBytes int64
	// untilWeighing is how much more buffers may grow before they are added up.
	untilWeighing atomic.Int64
}

// notableBytes is the least growth of a buffer that could matter before the next sweep.
const notableBytes = 4 << 10

// nameBytes is about what it costs to watch or listen to a name.
func nameBytes(length int) int64 { return 3*int64(length) + 200 }

// memoryBytes returns what c's buffers hold.
func (c *Client) memoryBytes() int64 {
	return c.buffered.Load() + int64(c.inputBytes()) + c.unsentBytes() + c.namesBytes
}

// SetBuffered says how much memory holds c's input that is not yet a whole
// request. It is called from outside the executor.
func (e *Engine) SetBuffered(c *Client, bytes int) {
	if grown := int64(bytes) - c.buffered.Swap(int64(bytes)); grown > notableBytes && e.untilWeighing.Add(-grown) < 0 {
		e.enter()
		defer e.leave()
		e.weighClients()
	}
}

func (c *Client) isStranger() bool { return c.state != closed && c.restricted.Load() }

// makePlace reports whether one more client fits within limit. Those who are
// leaving and those who have not signed in give way, so that they cannot keep
// the others out.
func (e *Engine) makePlace(limit, fileLimit int) bool {
	for len(e.clients) >= limit && len(e.strangers) > 0 {
		c := e.strangers[0]
		c.amongStrangers, e.strangers = false, e.strangers[1:]
		if c.isStranger() && e.mustSignIn(c) {
			e.Counters.Rejected++
			c.out.close(true)
			e.Close(c)
		}
	}
	if len(e.clients) >= limit {
		return false
	}
	for ; len(e.clients)+len(e.leaving) >= fileLimit; e.leaving = e.leaving[1:] {
		e.leaving[0].out.close(true)
	}
	return true
}

// sweepClients closes the clients that are idle, or that hold too much.
func (e *Engine) sweepClients() {
	cfg := e.tx.Config
	over := func(since time.Duration, seconds int) bool {
		return e.elapsed-since > time.Duration(seconds)*time.Second
	}
	for _, c := range e.clients {
		switch {
		case c.state == running && c.subscriptions == 0 && !c.monitor && cfg.IdleSeconds > 0 && over(c.active, cfg.IdleSeconds),
			e.mustSignIn(c) && over(c.since, cfg.LoginSeconds):
			e.Close(c)
		case e.overOutputLimit(c):
			e.cutOff(c, "client-output-buffer-limit", &e.Counters.OutputCutoffs)
		}
	}
	e.strangers = slices.DeleteFunc(e.strangers, func(c *Client) bool {
		c.amongStrangers = c.isStranger()
		return !c.amongStrangers
	})
	e.leaving = slices.DeleteFunc(e.leaving, func(c *Client) bool {
		if over(c.since, cfg.LingerSeconds) {
			c.out.close(true)
		}
		return c.out.isShut()
	})
	e.weighClients()
}

// weighClients closes clients until the buffers of the rest fit their budget:
// strangers first, and then the largest.
func (e *Engine) weighClients() {
	const weighings = 8 // while the budget fills
	e.untilWeighing.Store(e.bufferBytes / weighings)
	if e.busy != nil {
		return // the script's own client must stay as it is
	}
	leaving := slices.DeleteFunc(slices.Clone(e.leaving), func(c *Client) bool { return c.out.isShut() })
	excess := -cmp.Or(e.tx.Config.ClientBytes.Of(e.tx.Config.MaxMemoryBytes), e.bufferBytes)
	for _, c := range e.clients {
		excess += c.memoryBytes()
	}
	for _, c := range leaving {
		excess += c.memoryBytes()
	}
	if excess <= 0 {
		return
	}
	rank := func(c *Client) int64 {
		if held := c.memoryBytes(); !c.isStranger() || held <= notableBytes {
			return held
		}
		return 1 << 62
	}
	all := append(e.Clients(), leaving...)
	slices.SortStableFunc(all, func(a, b *Client) int { return cmp.Compare(rank(b), rank(a)) })
	for _, c := range all {
		if excess > 0 && !c.NoEvict {
			excess -= c.memoryBytes()
			e.cutOff(c, "maxmemory-clients", &e.Counters.EvictedClients)
		}
	}
}
