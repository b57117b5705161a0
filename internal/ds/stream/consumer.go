package stream

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// NeverActive is the active time of a consumer that has been given nothing.
const NeverActive = -1

// Consumer is a member of a group.
type Consumer struct {
	name     string
	number   uint32
	pending  int
	activeMs int64
	seenMs   int64
}

// Name returns the consumer's name.
func (c *Consumer) Name() string { return c.name }

// PendingLen returns the number of entries that c holds.
func (c *Consumer) PendingLen() int { return c.pending }

// ActiveMs returns when c was last given an entry, or NeverActive.
func (c *Consumer) ActiveMs() int64 { return c.activeMs }

// SeenMs returns when c last tried to read or claim.
func (c *Consumer) SeenMs() int64 { return c.seenMs }

// See sets the seen time.
func (c *Consumer) See(op *Op, nowMs int64) { set(op.Undo, &c.seenMs, nowMs) }

// Activate sets the active time.
func (c *Consumer) Activate(op *Op, nowMs int64) { set(op.Undo, &c.activeMs, nowMs) }

// Consumer returns the named consumer, or nil.
func (g *Group) Consumer(name []byte) *Consumer { return g.consumers[string(name)] }

// ConsumerCount returns the number of consumers.
func (g *Group) ConsumerCount() int { return len(g.consumers) }

// Consumers yields the consumers in no particular order.
func (g *Group) Consumers() iter.Seq[*Consumer] { return maps.Values(g.consumers) }

// SortedConsumers returns the consumers in order of name.
func (g *Group) SortedConsumers() []*Consumer {
	return slices.SortedFunc(g.Consumers(), func(a, b *Consumer) int { return strings.Compare(a.name, b.name) })
}

// CreateConsumer adds a consumer, which must be new.
func (g *Group) CreateConsumer(op *Op, name []byte, nowMs int64) *Consumer {
	c := &Consumer{name: string(name), activeMs: NeverActive, seenMs: nowMs}
	g.enroll(c)
	if op.Undo != nil {
		op.Undo.Push(func() { g.dismiss(c) })
	}
	return c
}

// DeleteConsumer removes c and drops the entries that it holds.
func (g *Group) DeleteConsumer(op *Op, c *Consumer) {
	if c.pending > 0 {
		ids := make([]ID, 0, c.pending)
		for p := range g.Pending(Query{Consumer: c}) {
			ids = append(ids, p.ID)
		}
		for _, id := range ids {
			g.Ack(op, id)
		}
		g.stream.resetSoftState(op)
	}
	g.dismiss(c)
	if op.Undo != nil {
		op.Undo.Push(func() { g.enroll(c) })
	}
}

// enroll gives c a number. Free numbers are a stack, so undoing a dismissal
// gives back the same one.
func (g *Group) enroll(c *Consumer) {
	if n := len(g.free); n > 0 {
		c.number, g.free = g.free[n-1], g.free[:n-1]
	} else {
		c.number, g.numbered = uint32(len(g.numbered)), append(g.numbered, nil)
	}
	if g.consumers == nil {
		g.consumers = map[string]*Consumer{}
	}
	g.numbered[c.number], g.consumers[c.name] = c, c
}

func (g *Group) dismiss(c *Consumer) {
	delete(g.consumers, c.name)
	g.numbered[c.number], g.free = nil, append(g.free, c.number)
}
