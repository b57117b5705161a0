package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/pbnjay/memory"
)

const (
	errOOM      = resp.Error("OOM command not allowed when used memory > 'maxmemory'.")
	errOutgrown = resp.Error("OOM command not allowed when data fills 70% of 'memory-limit', or of the container's memory")
)

// makeRoom evicts keys if that is due, and sets full.
func (e *Engine) makeRoom() {
	e.full = nil
	if e.gate.log != nil {
		e.full = e.gate.log.Room()
	}
	if e.full == nil && e.Refuse != nil {
		e.full = e.Refuse()
	}
	if limit := e.tx.Config.MaxMemoryBytes; limit > 0 {
		if !e.tx.Evict(limit, e.still()) {
			e.full = errOOM
		}
		e.commit()
	} else if limit := e.tx.Config.DataLimit(); limit > 0 && e.outgrown(limit) {
		e.full = errOutgrown
	}
}

// outgrown reports whether the data has passed limit. Most servers have some
// limit and are far from it, so it measures only as often as that could change.
func (e *Engine) outgrown(limit int64) bool {
	const maxGrowth = 64 // of memory for each byte of input, but for the odd SETRANGE or script
	if input := e.Counters.InputBytes; input >= e.measureAt {
		room := limit - e.tx.HeldBytes()
		e.measureAt = input + min(room/maxGrowth, 1<<20)
		return room < 0
	}
	return false
}

// Full returns the error for commands that add data if memory or disk was full
// when the running command began, and otherwise nil.
func (e *Engine) Full() error { return e.full }

// memoryBytes returns what c's buffers hold.
func (c *Client) memoryBytes() int64 {
	return c.Buffered.Load() + int64(c.inputBytes()) + c.unsentBytes()
}

// sweepClients closes the clients that are idle, or that hold too much.
func (e *Engine) sweepClients() {
	// loginTime keeps strangers from using up the connections.
	const loginTime, leastBudget = time.Minute, 2 << 30
	cfg := e.tx.Config
	idleLimit := time.Duration(cfg.IdleSeconds) * time.Second
	var totalBytes int64
	for _, c := range e.clients {
		switch idle := e.elapsed - c.active; {
		case c.state == running && c.subscriptions == 0 && !c.monitor && idleLimit > 0 && idle > idleLimit,
			e.mustSignIn(c) && idle > loginTime:
			e.Close(c)
		case e.overOutputLimit(c):
			e.cutOff(c, "client-output-buffer-limit", &e.Counters.OutputCutoffs)
		default:
			totalBytes += c.memoryBytes()
		}
	}

	budget := cfg.ClientBytes.Of(cfg.MaxMemoryBytes)
	if budget == 0 && totalBytes > cfg.Fit(leastBudget) {
		budget = cfg.Fit(max(leastBudget, int64(memory.TotalMemory()/4)))
	}
	if budget == 0 || totalBytes <= budget {
		return
	}
	largest := e.Clients()
	slices.SortStableFunc(largest, func(a, b *Client) int { return cmp.Compare(b.memoryBytes(), a.memoryBytes()) })
	for _, c := range largest {
		if totalBytes > budget && !c.NoEvict {
			totalBytes -= c.memoryBytes()
			e.cutOff(c, "maxmemory-clients", &e.Counters.EvictedClients)
		}
	}
}
