package engine

import (
	"bytes"
	"maps"
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
)

// tracking tells clients that cache keys when those change. As in Redis, it
// goes by name alone, whatever the database.
type tracking struct {
	clients int
	// keys holds the IDs of the clients that have read each key. An ID may be stale.
	keys     map[string][]int64
	prefixes map[string]*broadcast
	// changed holds the prefixes that have keys to announce at the end of the turn.
	changed []*broadcast
	// flushed is set while a flush commits, so that FLUSHALL is announced once.
	flushed bool
}

type broadcast struct {
	clients []*Client
	keys    map[string]*Client // who changed each, or nil if several did
}

type clientTracking struct {
	on, broadcast, optIn, optOut, noLoop bool
	redirect                             int64
	redirectBroken                       bool
	prefixes                             []string
	// chosen is set by CLIENT CACHING, for the next command or transaction.
	chosen, justChose bool
}

func (e *Engine) trackReads(c *Client, spec *command.Spec, args [][]byte) {
	if t := &c.tracking; t.broadcast || t.optIn && !t.chosen || t.optOut && t.chosen {
		return
	}
	for key := range spec.KeysOf(args) {
		ids := e.tracking.keys[string(key)]
		if i, found := slices.BinarySearch(ids, c.ID); !found {
			if len(ids) == cap(ids) {
				ids = slices.DeleteFunc(ids, func(id int64) bool { return e.clients[id] == nil })
				i, _ = slices.BinarySearch(ids, c.ID)
			}
			e.tracking.keys[string(key)] = slices.Insert(ids, i, c.ID)
		}
	}
}

func (e *Engine) invalidate(key []byte) {
	t := &e.tracking
	if t.clients == 0 {
		return
	}
	for prefix, b := range t.prefixes {
		if !bytes.HasPrefix(key, []byte(prefix)) {
			continue
		}
		if b.keys == nil {
			b.keys, t.changed = map[string]*Client{}, append(t.changed, b)
		}
		if by, again := b.keys[string(key)]; again && by != e.current {
			b.keys[string(key)] = nil
		} else {
			b.keys[string(key)] = e.current
		}
	}
	if t.keys[string(key)] != nil {
		e.forget(string(key), e.current)
	}
}

// forget tells the readers of key that it is no longer tracked.
func (e *Engine) forget(key string, changedBy *Client) {
	for _, id := range e.tracking.keys[key] {
		if c := e.clients[id]; c != nil && c.tracking.on && !c.tracking.broadcast && (!c.tracking.noLoop || c != changedBy) {
			e.sendInvalidation(c, []string{key})
		}
	}
	delete(e.tracking.keys, key)
}

func (e *Engine) invalidateAll() {
	if t := &e.tracking; t.clients > 0 && !t.flushed {
		for _, c := range e.clients {
			if c.tracking.on {
				e.sendInvalidation(c, nil)
			}
		}
		t.keys, t.flushed = map[string][]int64{}, true
	}
}

func (e *Engine) boundTracking() {
	const keysPerCommand = 1000
	limit := e.tx.Config.TrackedKeys
	if limit == 0 || len(e.tracking.keys) <= limit {
		return
	}
	limit = max(limit, len(e.tracking.keys)-keysPerCommand)
	for key := range e.tracking.keys {
		if e.forget(key, nil); len(e.tracking.keys) == limit {
			return
		}
	}
}

func (e *Engine) flushBroadcasts() {
	for _, b := range e.tracking.changed {
		all := slices.Sorted(maps.Keys(b.keys))
		for _, c := range b.clients {
			keys := all
			if c.tracking.noLoop {
				keys = slices.DeleteFunc(slices.Clone(all), func(key string) bool { return b.keys[key] == c })
			}
			if len(keys) > 0 {
				e.sendInvalidation(c, keys)
			}
		}
		b.keys = nil
	}
	e.tracking.changed = nil
}

// sendInvalidation names keys, or all keys if nil, to c or to where it redirects.
func (e *Engine) sendInvalidation(c *Client, keys []string) {
	to := c
	if id := c.tracking.redirect; id != 0 {
		if to = e.clients[id]; to == nil {
			if c.tracking.redirectBroken = true; c.w.RESP3 {
				w := e.writer(c)
				w.Push(2)
				w.BulkString("tracking-redir-broken")
				w.Int(id)
			}
			return
		}
	}
	w := e.writer(to)
	switch {
	case w.RESP3:
		w.Push(2)
		w.BulkString("invalidate")
	case c.tracking.redirect != 0 && to.subscriptions > 0:
		w.Push(3)
		w.BulkString("message")
		w.BulkString("__redis__:invalidate")
	default:
		return // RESP2 cannot carry it
	}
	if keys == nil {
		w.Null()
	} else {
		w.BulkStrings(keys...)
	}
}

func (e *Engine) stopTracking(c *Client) {
	t := &e.tracking
	if !c.tracking.on {
		return
	}
	for _, prefix := range c.tracking.prefixes {
		b := t.prefixes[prefix]
		if b.clients = slices.DeleteFunc(b.clients, func(other *Client) bool { return other == c }); len(b.clients) == 0 {
			delete(t.prefixes, prefix)
		}
	}
	c.tracking = clientTracking{}
	if t.clients--; t.clients == 0 {
		t.keys = nil
	}
	e.noteInterest()
}

func (e *Engine) startTracking(c *Client, next clientTracking) {
	t := &e.tracking
	if c.state == closed {
		return
	}
	if t.clients == 0 {
		t.keys, t.prefixes = map[string][]int64{}, map[string]*broadcast{}
	}
	if !c.tracking.on {
		t.clients++
	}
	if next.broadcast && len(next.prefixes) == 0 && !slices.Contains(c.tracking.prefixes, "") {
		next.prefixes = []string{""}
	}
	for _, prefix := range next.prefixes {
		if t.prefixes[prefix] == nil {
			t.prefixes[prefix] = new(broadcast)
		}
		t.prefixes[prefix].clients = append(t.prefixes[prefix].clients, c)
	}
	next.on, next.prefixes = true, append(next.prefixes, c.tracking.prefixes...)
	slices.Sort(next.prefixes)
	c.tracking = next
	e.noteInterest()
}
