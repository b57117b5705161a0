package keyspace

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Group returns the named group, for reading and for the methods of s, or nil.
func (s *Stream) Group(name []byte) *stream.Group {
	if !s.Exists() {
		return nil
	}
	return s.data.Group(name)
}

// PlaceGroup moves the named group, or creates it, to have read up to lastID.
func (s *Stream) PlaceGroup(name []byte, lastID stream.ID, entriesRead int64) *stream.Group {
	g := s.placeGroup(name, lastID, entriesRead)
	s.sweep()
	return g
}

func (s *Stream) placeGroup(name []byte, lastID stream.ID, entriesRead int64) *stream.Group {
	g := s.Group(name)
	if g == nil {
		g = s.data.CreateGroup(&s.op, name, lastID, entriesRead)
	} else {
		g.SetPosition(&s.op, lastID, entriesRead)
	}
	putGroup(s.tx.log(opGroupPlace, s.key), g)
	return g
}

// DestroyGroup removes g, and has its blocked readers find that out.
func (s *Stream) DestroyGroup(g *stream.Group) {
	s.data.DestroyGroup(&s.op, g)
	s.tx.log(opGroupDestroy, s.key).String(g.Name())
	s.tx.wake(s.key)
	s.sweep()
}

// SetPolicy replaces g's policy.
func (s *Stream) SetPolicy(g *stream.Group, p stream.Policy) error {
	switch {
	case p.MaxDeliveries > 0 && (p.RedeliverMs == 0 || p.DeadLetter == ""):
		return resp.Error("ERR MAXDELIVERIES needs REDELIVER and DEADLETTER")
	case p.ConsumerTTLMs > 0 && p.RedeliverMs == 0:
		return resp.Error("ERR CONSUMERTTL needs REDELIVER")
	}
	// Any part of the policy decides what is written to the dead-letter key.
	if err := s.tx.checkDeadLetter(s.key, p.DeadLetter); err != nil {
		return err
	}
	g.SetPolicy(&s.op, p)
	putPolicy(s.tx.log(opGroupPolicy, s.key), g)
	s.armAll()
	s.tx.wakeAll(s.key)
	return nil
}

// PutConsumer creates the named consumer if it is missing, and sets its times.
func (s *Stream) PutConsumer(g *stream.Group, name []byte, seenMs, activeMs int64) *stream.Consumer {
	c := g.Consumer(name)
	if c == nil {
		c = g.CreateConsumer(&s.op, name, seenMs)
		if ttl := g.Policy().ConsumerTTLMs; ttl > 0 {
			s.armConsumers(seenMs + ttl)
		}
	}
	c.See(&s.op, seenMs)
	c.Activate(&s.op, activeMs)
	putConsumer(s.tx.log(opConsumerPut, s.key), g, c)
	return c
}

// Greet returns the named consumer, created if need be, and notes that it was
// seen. That alone is not logged, so an empty poll costs no write.
func (s *Stream) Greet(g *stream.Group, name []byte) *stream.Consumer {
	if c := g.Consumer(name); c != nil {
		c.See(&s.op, s.tx.nowMs)
		return c
	}
	s.tx.Notify(config.EventStream, "xgroup-createconsumer", s.key)
	return s.PutConsumer(g, name, s.tx.nowMs, stream.NeverActive)
}

// Expect has c count as seen until a time to come.
func (s *Stream) Expect(c *stream.Consumer, untilMs int64) { c.See(&s.op, untilMs) }

// DeleteConsumer removes c and the pending entries that it holds.
func (s *Stream) DeleteConsumer(g *stream.Group, c *stream.Consumer) {
	g.DeleteConsumer(&s.op, c)
	s.tx.log(opConsumerDelete, s.key).String(g.Name()).String(c.Name())
	s.tx.Notify(config.EventStream, "xgroup-delconsumer", s.key)
	s.sweep()
}

// Body returns a pending entry of g. It has no fields if they are gone.
func (s *Stream) Body(g *stream.Group, id stream.ID) (stream.Entry, error) {
	if e, kept := g.Body(id); kept {
		return e, nil
	}
	return s.Get(id)
}

// KeepBody has g keep the fields of a pending entry until it is acknowledged.
func (s *Stream) KeepBody(g *stream.Group, id stream.ID, fields [][]byte) {
	g.KeepBody(&s.op, id, fields)
	putID(s.tx.log(opGroupBody, s.key).String(g.Name()), id).List(fields)
}

// Deliver moves g over ids, its next entries, which become pending for c
// unless noAck is set.
func (s *Stream) Deliver(g *stream.Group, c *stream.Consumer, ids []stream.ID, noAck bool) {
	s.deliver(g, c, ids, noAck, s.tx.nowMs)
	if noAck {
		s.sweep()
	} else {
		s.armDeadLetters(g)
	}
}

func (s *Stream) deliver(g *stream.Group, c *stream.Consumer, ids []stream.ID, noAck bool, nowMs int64) {
	putIDs(s.tx.log(opGroupDeliver, s.key).String(g.Name()).String(c.Name()).Int(nowMs).Bool(noAck), ids)
	c.See(&s.op, nowMs)
	if noAck {
		c = nil
	} else {
		c.Activate(&s.op, nowMs)
	}
	g.Deliver(&s.op, c, ids, nowMs)
	s.tx.countOut(&s.value.listed, len(ids))
}

// SetPending adds or replaces pending entries. One that no consumer holds and
// that has no stamp goes to the back of those released.
func (s *Stream) SetPending(g *stream.Group, entries ...stream.Pending) {
	if len(entries) == 0 {
		return
	}
	dueSooner := false
	for i := range entries {
		p := &entries[i]
		if p.Consumer == nil && p.Stamp == 0 {
			p.Stamp = g.NextRelease()
		}
		g.SetPending(&s.op, *p)
		dueSooner = dueSooner || p.Stamp < s.tx.nowMs || g.Policy().RedeliverMs > 0
	}
	putPending(s.tx.log(opGroupPending, s.key), g, entries)
	s.armDeadLetters(g)
	if dueSooner {
		s.tx.wake(s.key)
	}
}

// Reread updates pending entries that their holder has read again. As in Redis,
// that alone is no reason to save.
func (s *Stream) Reread(g *stream.Group, entries []stream.Pending) {
	changes := s.tx.Stats.Changes
	s.SetPending(g, entries...)
	s.tx.Stats.Changes = changes
}

// Ack removes pending entries. It returns those that were pending, in the
// memory of ids.
func (s *Stream) Ack(g *stream.Group, ids []stream.ID) ([]stream.ID, error) {
	if !s.data.Settings().Retains() {
		return s.ack(g, ids), nil
	}
	if err := s.Pin(ids); err != nil {
		return nil, err
	}
	if ids = s.ack(g, ids); len(ids) > 0 {
		scratch := &s.tx.streamState().ids
		*scratch = append(emptied(*scratch), ids...)
		removal, _ := s.data.PlanRelease(&s.op, *scratch, s.tx.nowMs) // pinned
		_, _ = s.removeAndNotify(&removal)
		s.sweep()
	}
	return ids, nil
}

func (s *Stream) ack(g *stream.Group, ids []stream.ID) []stream.ID {
	acked := ids[:0]
	for _, id := range ids {
		if g.Ack(&s.op, id) {
			acked = append(acked, id)
		}
	}
	if len(acked) > 0 {
		putIDs(s.tx.log(opGroupAck, s.key).String(g.Name()), acked)
	}
	return acked
}

// DropLost removes pending entries that fell due after the stream lost them,
// and counts them.
func (s *Stream) DropLost(g *stream.Group, ids []stream.ID) {
	s.tx.countStream(&s.tx.streamState().stats.Lost, len(s.ack(g, ids)))
}

// NoteGone spares later claims a look at pending entries that have no Body.
func (s *Stream) NoteGone(g *stream.Group, ids []stream.ID) {
	// An ID that is yet to come can be pending in a restored stream.
	lastID := s.data.Counters().LastID
	g.NoteGone(&s.op, slices.DeleteFunc(ids, lastID.Less))
}

// CountRedelivered counts entries that a policy handed out again.
func (s *Stream) CountRedelivered(n int) {
	s.tx.countStream(&s.tx.streamState().stats.Redelivered, n)
}
