package engine

import (
	"runtime"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/stats"
)

// Glance runs f, which only reads, in a turn of its own, and then lets others
// have theirs. It is for an [Offload] that walks more than one turn should, and
// whose reply waits at the gate as any other.
func (e *Engine) Glance(db int, rights keyspace.Rights, f func(tx *keyspace.Tx)) {
	e.enterIdle()
	e.tx.Select(db)
	e.tx.Mode = keyspace.Mode{NoTouch: true, Paused: true, Rights: rights}
	f(e.tx)
	e.leave()
	runtime.Gosched()
}

// Syncs returns how long batches have taken to become durable.
func (e *Engine) Syncs() stats.Timing {
	e.gate.mu.Lock()
	defer e.gate.mu.Unlock()
	return e.gate.syncs
}
