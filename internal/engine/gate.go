package engine

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

// Log makes batches of effects durable: by a sync on one node, by a majority in
// a cluster.
type Log interface {
	// Last returns the index of the last batch, before any Commit.
	Last() uint64
	// Commit returns once the batch may be acknowledged. It is called by one
	// goroutine, in order. While it blocks, clients are held back. An error is final.
	Commit(index uint64, effects []byte) error
	// Room returns the reply for commands that add data while there is no room
	// for more, and otherwise nil. The executor calls it, so it must be quick.
	Room() error
}

const (
	// batchBytes ends a batch early, so that a burst is written while it arrives.
	batchBytes = 4 << 20
	// backlogBytes of uncommitted effects make clients wait at the door.
	backlogBytes = 32 << 20
)

var errStopped = errors.New("the server has stopped")

// The gate gathers effects into batches, commits them one after another, and
// then lets out the output that waited for each. There is no batching timer:
// a batch is whatever arrived during the commit before it.
type gate struct {
	log     Log
	durable atomic.Uint64
	// pendingBytes is the size of the batches in queue.
	pendingBytes atomic.Int64
	courier      courier
	parcels      sync.Pool

	mu       sync.Mutex
	queue    []*batch // oldest first
	last     uint64   // the newest batch's index
	spare    *batch
	work     sync.Cond // queue has grown, or closing is set
	progress sync.Cond // durable has risen, or err is set
	closing  bool
	err      error
}

type batch struct {
	index   uint64
	effects []byte
	waiting []*outbox
	closed  bool
}

func newGate(log Log, fail func(error)) *gate {
	g := &gate{log: log}
	g.work.L, g.progress.L = &g.mu, &g.mu
	g.parcels.New = func() any { return new(parcel) }
	if log != nil {
		g.last = log.Last()
		g.durable.Store(g.last)
	}
	go func() {
		err := g.run()
		g.mu.Lock()
		g.err = err
		g.progress.Broadcast()
		g.mu.Unlock()
		if !errors.Is(err, errStopped) {
			fail(err)
		}
	}()
	return g
}

// submit adds effects to the open batch, and returns the newest index. The
// caller holds mu.
func (g *gate) submit(effects []byte) uint64 {
	if len(effects) == 0 || g.log == nil {
		return g.last
	}
	if n := len(g.queue); n == 0 || g.queue[n-1].closed {
		b := g.spare
		if g.spare = nil; b == nil {
			b = new(batch)
		}
		g.last++
		b.index, g.queue = g.last, append(g.queue, b)
		g.work.Signal()
	}
	b := g.queue[len(g.queue)-1]
	b.effects = append(b.effects, effects...)
	b.closed = len(b.effects) >= batchBytes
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

// cut closes the open batch, and returns the newest index.
func (g *gate) cut() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	if n := len(g.queue); n > 0 {
		g.queue[n-1].closed = true
	}
	return g.last
}

// await returns once index is durable, or never will be.
func (g *gate) await(index uint64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.durable.Load() < index {
		if g.err != nil {
			return g.err
		}
		g.progress.Wait()
	}
	return nil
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

func (g *gate) run() error {
	var b *batch
	for {
		g.mu.Lock()
		if b != nil && cap(b.effects) <= 2*batchBytes {
			*b, g.spare = batch{effects: b.effects[:0], waiting: b.waiting[:0]}, b
		}
		for len(g.queue) == 0 {
			if g.closing {
				g.mu.Unlock()
				return errStopped
			}
			g.work.Wait()
		}
		b = g.queue[0]
		b.closed = true
		g.mu.Unlock()

		if err := g.log.Commit(b.index, b.effects); err != nil {
			return err
		}

		g.mu.Lock()
		g.queue = slices.Delete(g.queue, 0, 1)
		g.pendingBytes.Add(-int64(len(b.effects)))
		g.durable.Store(b.index)
		g.progress.Broadcast()
		g.mu.Unlock()
		for _, o := range b.waiting {
			o.send()
		}
		clear(b.waiting)
	}
}
