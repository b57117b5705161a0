package engine

import (
	"container/list"
	"math"
	"slices"
	"time"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// blocking keeps the clients that wait for keys.
type blocking struct {
	keys  keyMap[*awaitedKey]
	ready []*awaitedKey // in the order they became so
}

type awaitedKey struct {
	db     int
	name   []byte
	queues []*queue
	ready  bool
	tryAll bool // rivals too
}

// A queue holds, in order of arrival, the clients that want the same from a key.
type queue struct {
	want
	key     *awaitedKey
	clients list.List
}

type want struct {
	kind     keyspace.Kind
	whenGone bool
	rivals   string
}

type waiter struct {
	places []place
	// deadline and timerDue are readings of Clock.Elapsed, or never.
	deadline, timerDue time.Duration
	stopTimer          func() bool
	timedOut           func(w *resp.Writer)
	wasParked          bool
}

type place struct {
	queue   *queue
	element *list.Element
}

const never = time.Duration(math.MaxInt64)

// after returns the reading of Clock.Elapsed in ms milliseconds.
func (e *Engine) after(ms int64) time.Duration {
	if ms >= (never - e.elapsed).Milliseconds() {
		return never
	}
	return e.elapsed + time.Duration(ms)*time.Millisecond
}

// block makes c wait. One that has been waiting keeps its place and its deadline.
func (e *Engine) block(c *Client, wait *keyspace.Wait) {
	c.state = blocked
	w := c.waiter
	if w == nil {
		w = &waiter{deadline: never, timerDue: never, timedOut: wait.TimedOut}
		if w.timedOut == nil {
			w.timedOut = (*resp.Writer).NullArray
		}
		if wait.TimeoutMs > 0 {
			w.deadline = e.after(wait.TimeoutMs)
		}
		for _, key := range wait.Keys {
			q := e.blocking.queue(c.db, key, want{wait.Kind, wait.WhenGone, wait.Rivals})
			if last := q.clients.Back(); last == nil || last.Value != c {
				w.places = append(w.places, place{q, q.clients.PushBack(c)})
			}
		}
		c.waiter = w
		e.noteInterest()
	}
	due := w.deadline
	if wait.RetryAtMs != 0 {
		due = min(due, e.after(wait.RetryAtMs-e.nowMs()))
	}
	if due < w.timerDue {
		w.disarm()
		w.timerDue, w.stopTimer = due, e.Clock.AfterFunc(due-e.elapsed, func() { e.timeUp(c, w) })
	}
}

func (w *waiter) disarm() {
	if w.timerDue != never {
		w.timerDue = never
		w.stopTimer()
	}
}

func (b *blocking) queue(db int, name []byte, wanted want) *queue {
	key := b.keys.get(db, name)
	if key == nil {
		key = &awaitedKey{db: db, name: slices.Clone(name)}
		b.keys.set(db, string(name), key)
	}
	for _, q := range key.queues {
		if q.want == wanted {
			return q
		}
	}
	q := &queue{want: wanted, key: key}
	key.queues = append(key.queues, q)
	return q
}

func (b *blocking) signal(key *awaitedKey) {
	if key != nil && !key.ready {
		key.ready, b.ready = true, append(b.ready, key)
	}
}

func (e *Engine) stopWaiting(c *Client) {
	w := c.waiter
	if w == nil {
		return
	}
	c.waiter, c.position = nil, nil
	w.disarm()
	for _, p := range w.places {
		key := p.queue.key
		if p.queue.clients.Remove(p.element); p.queue.clients.Len() == 0 {
			// serveBlocked may be walking the old slice.
			key.queues = slices.DeleteFunc(slices.Clone(key.queues), func(q *queue) bool { return q == p.queue })
		}
		if len(key.queues) == 0 {
			e.blocking.keys.remove(key.db, string(key.name))
		} else if w.wasParked {
			e.blocking.signal(key) // those behind it were passed over meanwhile
		}
	}
	e.noteInterest()
}

// endWait answers the command that c has been waiting in, without running it.
func (e *Engine) endWait(c *Client, reply func(w *resp.Writer)) {
	if !c.muted() {
		reply(e.writer(c))
	}
	e.stopWaiting(c)
	c.skips, c.fresh = max(0, c.skips-1), max(0, c.fresh-1)
	c.heldAt, c.parks = c.heldAt+1, 0
	e.Counters.Commands[c.lastCommand.ID].Calls++
	e.resume(c)
}

func (e *Engine) timeUp(c *Client, w *waiter) {
	e.enterIdle()
	defer e.leave()
	w.disarm()
	switch {
	case c.waiter != w || c.state != blocked:
	case e.elapsed >= w.deadline:
		e.endWait(c, w.timedOut)
	default:
		e.retry(c)
	}
}

// retry runs a blocked client's command again, and reports whether it is over.
func (e *Engine) retry(c *Client) bool {
	c.state = running
	if !e.dispatch(c, c.held.At(c.heldAt)) {
		c.waiter.wasParked = c.waiter.wasParked || c.state != blocked
		return false
	}
	c.heldAt++
	if c.state == running {
		e.resume(c)
	}
	return true
}

// serveBlocked tries the clients that wait for keys which have changed. Serving
// one may make further keys ready.
func (e *Engine) serveBlocked() {
	b := &e.blocking
	for i := 0; i < len(b.ready); i++ { //nolint:intrange // It grows meanwhile.
		key := b.ready[i]
		tryAll := key.tryAll
		key.ready, key.tryAll = false, false
		for _, q := range key.queues {
			e.serveQueue(q, tryAll)
		}
	}
	clear(b.ready)
	b.ready = b.ready[:0]
}

func (e *Engine) serveQueue(q *queue, tryAll bool) {
	for next := q.clients.Front(); next != nil; {
		c := next.Value.(*Client)
		next = next.Next()
		e.tx.Select(q.key.db)
		e.tx.Mode = keyspace.Mode{Paused: e.still()}
		kind := e.tx.Peek(q.key.name).Kind
		e.commit()
		if kind != q.kind && !q.whenGone {
			return
		}
		if (c.state != blocked || !e.retry(c)) && q.rivals != "" && !tryAll {
			return
		}
	}
}
