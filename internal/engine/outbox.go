package engine

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
)

// Conn is the sending side of a client's connection. Close also ends the reads
// and writes in progress.
type Conn interface {
	io.WriteCloser
	// TryWrite writes as much as it can without waiting, which may be nothing.
	TryWrite(p []byte) (int, error)
}

const (
	// mergeBytes is how much output is copied together to save a write.
	mergeBytes = 128 << 10
	// pooledBytes is the largest buffer that is used again.
	pooledBytes = 4 << 20
)

// A parcel is output that may leave once index is durable.
type parcel struct {
	data  []byte
	sent  int
	index uint64
}

// An outbox holds a client's sealed output. Any goroutine may send from it; one
// of its own is started only while the socket is full, so that a slow reader
// holds up nobody.
type outbox struct {
	conn    Conn
	gate    *gate
	unsent  atomic.Int64
	heldFor uint64 // guarded by gate.mu
	listed  bool   // guarded by courier.mu

	mu      sync.Mutex
	parcels []*parcel
	sending bool
	closing bool // once everything has left
	closed  bool
	// drained holds what to call, each on a new goroutine, once everything has
	// left or been dropped.
	drained []func()
}

func (o *outbox) add(p *parcel) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || len(p.data) == 0 {
		o.recycle(p)
		return
	}
	o.unsent.Add(int64(len(p.data)))
	// Behind a backlog, output loses nothing by waiting for a later index.
	if n := len(o.parcels); n == 0 || n < 3 && o.parcels[n-1].index != p.index || !o.merge(o.parcels[n-1], p) {
		o.parcels = append(o.parcels, p)
	}
}

func (o *outbox) merge(into, p *parcel) bool {
	if len(into.data)+len(p.data) > mergeBytes {
		return false
	}
	into.data, into.index = append(into.data, p.data...), p.index
	o.recycle(p)
	return true
}

func (o *outbox) recycle(p *parcel) {
	if cap(p.data) <= pooledBytes {
		*p = parcel{data: p.data[:0]}
		o.gate.parcels.Put(p)
	}
}

// send writes out what is durable, without waiting.
func (o *outbox) send() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.sending {
		o.sending = true
		o.pump(nil, false)
	}
}

// pump writes p, if any, and then each parcel that is durable. The caller holds
// mu and has set sending.
func (o *outbox) pump(p *parcel, mayWait bool) {
	for ; !o.closed; p = nil {
		if p == nil {
			if p = o.takeDurable(); p == nil {
				break
			}
		}
		o.mu.Unlock()
		var n int
		var err error
		if mayWait {
			n, err = o.conn.Write(p.data[p.sent:])
		} else {
			n, err = o.conn.TryWrite(p.data[p.sent:])
		}
		o.mu.Lock()
		o.unsent.Add(int64(-n))
		if p.sent += n; err != nil {
			o.shut()
		} else if p.sent < len(p.data) {
			go o.finish(p)
			return
		}
		o.recycle(p)
	}
	o.sending = false
	o.settle()
}

func (o *outbox) finish(p *parcel) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pump(p, true)
}

func (o *outbox) takeDurable() *parcel {
	durable := o.gate.durable.Load()
	if len(o.parcels) == 0 || o.parcels[0].index > durable {
		return nil
	}
	p, n := o.parcels[0], 1
	for n < len(o.parcels) && o.parcels[n].index <= durable && o.merge(p, o.parcels[n]) {
		n++
	}
	o.parcels = slices.Delete(o.parcels, 0, n)
	return p
}

// settle does what waited for the outbox to be empty.
func (o *outbox) settle() {
	if !o.closed && (o.sending || len(o.parcels) > 0) {
		return
	}
	if o.closing {
		o.shut()
	}
	for _, f := range o.drained {
		go f()
	}
	o.drained = nil
}

func (o *outbox) shut() {
	if !o.closed {
		o.closed, o.parcels = true, nil
		go o.conn.Close() //nolint:errcheck // Nothing more is sent. Closing TLS may wait.
	}
}

// close closes the connection at once, or else after the output has left.
func (o *outbox) close(atOnce bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closing = true; atOnce {
		o.shut()
	}
	o.settle()
}

func (o *outbox) isShut() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.closed
}

func (o *outbox) whenDrained(f func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.drained = append(o.drained, f)
	o.settle()
}

// A courier sends for turns that touched other clients. While it writes to
// some, output for the rest piles up, so a busy channel costs fewer writes.
type courier struct {
	mu      sync.Mutex
	round   []*outbox
	running bool
}

func (c *courier) deliver(o *outbox) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !o.listed {
		o.listed, c.round = true, append(c.round, o)
	}
	if !c.running {
		c.running = true
		go c.run()
	}
}

func (c *courier) run() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.round) > 0 {
		o := c.round[0]
		o.listed, c.round[0], c.round = false, nil, c.round[1:]
		c.mu.Unlock()
		o.send()
		c.mu.Lock()
	}
	c.running = false
}
