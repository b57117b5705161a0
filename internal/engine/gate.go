package engine

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/ds/bulk"
	"github.com/millrace-mq/millrace/internal/stats"
)

// Log makes batches of effects durable: by a sync on one node, by a majority in
// a cluster.
type Log interface {
	// Last returns the position of the data in the log, before any Commit.
	Last() uint64
	// Commit returns the position after a batch, once that may be acknowledged.
	// Calls come one at a time, in order. While it blocks, clients are held back.
	// An error other than [ErrDeposed] is final.
	Commit(effects []byte) (position uint64, err error)
	// Room returns the reply for commands that add data while there is no room
	// for more, and otherwise nil. The executor calls it, so it must be quick.
	Room() error
}

const (
	// batchBytes ends a batch early, so that a burst is written while it arrives.
	batchBytes = 1 << 20
	// quickBytes is the most that a transport commits itself, reading nothing meanwhile.
	quickBytes = 32 << 10
	// backlogBytes of uncommitted effects make clients wait at the door.
	backlogBytes = 32 << 20
)

var errStopped = errors.New("the server has stopped")

// The gate gathers effects into batches, commits them one after another, and
// then lets out the output that waited for each. There is no batching timer:
// a batch is whatever arrived during the commit before it. The gate's indexes
// count its own batches, and are not positions in the log.
type gate struct {
	log     Log
	durable atomic.Uint64
	// position is that of the last batch committed, or of the last entry applied.
	position atomic.Uint64
	// pendingBytes is the size of the batches in queue, and 1 for each.
	pendingBytes atomic.Int64
	courier      courier
	parcels      sync.Pool

	mu         sync.Mutex
	queue      []*batch // oldest first
	last       uint64   // the newest batch's index
	due        uint64   // the newest that is to be committed without waiting for more
	spares     []*batch
	committing bool
	syncs      stats.Timing
	work       sync.Cond // there is something for run to do
	progress   sync.Cond // durable has risen, or err is set
	closing    bool
	deposed    bool   // nothing is committed until abandon
	abandoned  uint64 // batches up to here may not have been committed
	failure    error  // the log's
	err        error  // set once nothing more will be committed
}

type batch struct {
	index   uint64
	effects []byte
	waiting []*outbox
	closed  bool
	// position, if set, gets the batch's position once it is committed.
	position *atomic.Uint64
}

func newGate(log Log, fail func(error)) *gate {
	g := &gate{log: log}
	g.work.L, g.progress.L = &g.mu, &g.mu
	g.parcels.New = func() any { return new(parcel) }
	if log != nil {
		g.position.Store(log.Last())
	}
	go g.run(fail)
	return g
}

// submit adds effects to the open batch, and returns the newest index. With
// confirm set, that is an open batch even if there are none: its commit proves
// that this node still led afterwards. The caller holds mu.
func (g *gate) submit(effects []byte, confirm bool) uint64 {
	if len(effects) == 0 && !confirm || g.log == nil {
		return g.last
	}
	if n := len(g.queue); n == 0 || g.queue[n-1].closed {
		if len(g.spares) == 0 {
			g.spares = append(g.spares, new(batch))
		}
		b := g.spares[len(g.spares)-1]
		g.last++
		g.pendingBytes.Add(1)
		b.index, g.queue, g.spares = g.last, append(g.queue, b), g.spares[:len(g.spares)-1]
	}
	b := g.queue[len(g.queue)-1]
	b.effects = bulk.Append(b.effects, effects)
	if b.closed = len(b.effects) >= batchBytes; b.closed {
		g.work.Signal()
	}
	g.pendingBytes.Add(int64(len(effects)))
	return g.last
}

// hold has o sent once index, the newest, is durable. It reports false if it
// already is. The caller holds mu.
func (g *gate) hold(o *outbox, index uint64) bool {
	if index <= g.durable.Load() {
		return false
	}
	if b := g.queue[len(g.queue)-1]; o.heldFor != index {
		o.heldFor, b.waiting = index, append(b.waiting, o)
	}
	return true
}

// cut is submit that also closes the batch. Its position is 0 until it is committed.
func (g *gate) cut(effects []byte, confirm bool) (index uint64, position *atomic.Uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.submit(effects, confirm)
	position = new(atomic.Uint64)
	if len(g.queue) == 0 {
		position.Store(g.position.Load())
		return g.last, position
	}
	b := g.queue[len(g.queue)-1]
	b.closed, b.position = true, cmp.Or(b.position, position)
	return g.last, b.position
}

// await returns once index is durable, or never will be.
func (g *gate) await(index uint64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.durable.Load() < index {
		if g.err != nil {
			return g.err
		} else if g.deposed {
			return ErrDeposed
		}
		g.due = g.last
		g.work.Signal()
		g.progress.Wait()
	}
	if index <= g.abandoned && g.abandoned > 0 {
		return ErrDeposed
	}
	return nil
}

// abandon drops the batches that are not committed, and closes the connections
// whose output waited for them. It reports whether they held any effects.
func (g *gate) abandon() (changed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.deposed = true; g.committing; {
		g.progress.Wait()
	}
	for _, b := range g.queue {
		changed = changed || len(b.effects) > 0
		for _, o := range b.waiting {
			o.close(true)
		}
	}
	if len(g.queue) > 0 {
		g.abandoned = g.last
		g.last++
	}
	g.queue, g.deposed = nil, false
	g.pendingBytes.Store(0)
	g.durable.Store(g.last)
	g.progress.Broadcast()
	g.work.Signal()
	return changed
}

// admit waits while the log is far behind, which bounds the memory that clients
// can fill by writing without waiting for replies.
func (g *gate) admit() (err error) {
	for err == nil && g.pendingBytes.Load() > backlogBytes {
		err = g.await(g.durable.Load() + 1)
	}
	return err
}

// close commits what is queued and ends run.
func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closing = true
	g.work.Signal()
	for g.err == nil {
		g.progress.Wait()
	}
}

// flush makes the open batch due. It stays open until its commit begins.
// With here set, that happens on the calling goroutine, unless it has to wait
// for an earlier one.
func (g *gate) flush(here bool) {
	if g.pendingBytes.Load() == 0 {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.due = g.last
	if here && g.canCommit() && g.pendingBytes.Load() <= quickBytes {
		g.commitNext()
	}
	if g.canCommit() {
		g.work.Signal()
	}
}

func (g *gate) canCommit() bool {
	return len(g.queue) > 0 && !g.committing && !g.deposed && g.failure == nil &&
		(g.queue[0].closed || g.queue[0].index <= g.due || g.closing)
}

// commitNext commits the oldest batch and sends what waited for it. The caller
// holds mu, which is let go meanwhile.
func (g *gate) commitNext() {
	b := g.queue[0]
	b.closed, g.committing = true, true
	g.mu.Unlock()
	began := time.Now()
	position, err := g.log.Commit(b.effects)
	g.mu.Lock()
	if len(b.effects) > 0 {
		g.syncs.Add(time.Since(began))
	}
	if g.committing = false; errors.Is(err, ErrDeposed) {
		g.deposed = true
	} else {
		g.failure = err
	}
	if g.progress.Broadcast(); err != nil || g.closing {
		g.work.Signal()
	}
	if err != nil {
		return
	}
	if g.position.Store(position); b.position != nil {
		b.position.Store(position)
	}
	g.queue = slices.Delete(g.queue, 0, 1)
	g.pendingBytes.Add(-1 - int64(len(b.effects)))
	g.durable.Store(b.index)
	g.mu.Unlock()
	for _, o := range b.waiting {
		o.send()
	}
	clear(b.waiting)
	g.mu.Lock()
	if cap(b.effects) <= 4*batchBytes {
		*b, g.spares = batch{effects: b.effects[:0], waiting: b.waiting[:0]}, append(g.spares[:min(len(g.spares), 2)], b)
	}
}

// run commits batches as they fall due, until the gate closes or the log fails.
func (g *gate) run(fail func(error)) {
	g.mu.Lock()
	for g.failure == nil && (!g.closing || len(g.queue) > 0 && !g.deposed) {
		if g.canCommit() {
			g.commitNext()
		} else {
			g.work.Wait()
		}
	}
	failure := g.failure
	g.err = cmp.Or(failure, errStopped)
	g.progress.Broadcast()
	g.mu.Unlock()
	if failure != nil {
		fail(failure)
	}
}
