package transfer

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/rdb"
)

func streamFeatures(s *stream.Stream) (f rdb.Features) {
	if c := s.Settings(); c.IDMPSeconds != rdb.DefaultIDMP || c.IDMPMaxSize != rdb.DefaultIDMP || s.IDMPStats() != (stream.IDMPStats{}) {
		f |= rdb.HasIDMP
	}
	if slices.ContainsFunc(s.Groups(), func(g *stream.Group) bool { return g.ReleasedLen() > 0 }) {
		f |= rdb.HasReleased
	}
	return f
}

func (w *writer) stream(k rdb.Key) error {
	opened, err := w.tx.Stream(k.Name)
	if err != nil {
		return err
	}
	s := opened.View()
	shape := rdb.Shape{Len: s.Len(), Bytes: s.Bytes(), Features: streamFeatures(s)}
	w.start(k, rdb.TypeStream, shape)
	err = eachEntry(&opened, func(id stream.ID, fields [][]byte) bool {
		w.Entry(rdb.ID(id), fields)
		return w.Err() == nil
	})
	if err != nil || w.Err() != nil {
		return err
	}

	c := s.Counters()
	rest := &rdb.Stream{LastID: rdb.ID(c.LastID), MaxDeletedID: rdb.ID(c.MaxDeletedID), EntriesAdded: uint64(c.Added)}
	for _, g := range s.Groups() {
		rest.Groups = append(rest.Groups, groupOf(g))
	}
	if shape.Features&rdb.HasIDMP != 0 {
		rest.IDMP = idmpOf(s)
	}
	w.Stream(rest)
	w.queue(s)
	return nil
}

// eachEntry visits a stream's entries, a few in memory at a time, while visit returns true.
func eachEntry(s *keyspace.Stream, visit func(id stream.ID, fields [][]byte) bool) error {
	var fields [][]byte
	return s.Each(stream.ID{}, stream.MaxID(), false, stream.All, func(e *stream.Entry) bool {
		fields = e.AppendTo(fields[:0])
		return visit(e.ID, fields)
	})
}

func pendingOf[T any](g *stream.Group, holder *stream.Consumer, n int, convert func(stream.Pending) T) rdb.Seq[T] {
	return rdb.Seq[T]{Len: n, All: func(yield func(T) bool) {
		for p := range g.Pending(stream.Query{Consumer: holder}) {
			if !yield(convert(p)) {
				return
			}
		}
	}}
}

func groupOf(g *stream.Group) rdb.Group {
	out := rdb.Group{Name: g.Name(), LastID: rdb.ID(g.LastID()), EntriesRead: g.EntriesRead()}
	out.Pending = pendingOf(g, nil, g.PendingLen(), func(p stream.Pending) rdb.Pending {
		return rdb.Pending{ID: rdb.ID(p.ID), DeliveredMs: p.DeliveredMs(), Deliveries: uint64(p.Deliveries)}
	})
	for _, c := range g.SortedConsumers() {
		out.Consumers = append(out.Consumers, rdb.Consumer{
			Name: c.Name(), SeenMs: c.SeenMs(), ActiveMs: c.ActiveMs(),
			Pending: pendingOf(g, c, c.PendingLen(), func(p stream.Pending) rdb.ID { return rdb.ID(p.ID) }),
		})
	}
	var ids []rdb.ID
	for _, p := range released(g) {
		ids = append(ids, rdb.ID(p.ID))
	}
	out.Released = rdb.SeqOf(ids)
	return out
}

// released returns the pending entries that no consumer holds, in order of release.
func released(g *stream.Group) (all []stream.Pending) {
	if g.ReleasedLen() == 0 {
		return nil
	}
	for p := range g.Pending(stream.Query{}) {
		if p.Consumer == nil {
			all = append(all, p)
		}
	}
	slices.SortFunc(all, func(a, b stream.Pending) int { return cmp.Compare(a.Stamp, b.Stamp) })
	return all
}

// releasedState is the state that Redis's format implies for a released entry.
func releasedState(deliveries int64) stream.State {
	if deliveries == stream.MaxDeliveries {
		return stream.Fatal
	}
	return stream.Released
}

func idmpOf(s *stream.Stream) *rdb.IDMP {
	c, stats := s.Settings(), s.IDMPStats()
	m := &rdb.IDMP{
		DurationSeconds: uint64(c.IDMPSeconds), MaxSize: uint64(c.IDMPMaxSize),
		Added: uint64(stats.Added), Duplicates: uint64(stats.Duplicates),
	}
	for name, messages := range s.Producers() {
		p := rdb.Producer{Name: string(name)}
		for _, message := range messages {
			p.Messages = append(p.Messages, rdb.Message{Name: message.Name, ID: rdb.ID(message.ID)})
		}
		m.Producers = append(m.Producers, p)
	}
	return m
}

func (b *builder) Entry(id rdb.ID, fields [][]byte) error {
	b.stream.Append(stream.ID(id), fields)
	return nil
}

func (b *builder) Stream(rest *rdb.Stream) error {
	s := &b.stream
	if rest.EntriesAdded > math.MaxInt64 {
		return fmt.Errorf("%w: the count of added entries is out of range", rdb.ErrCorrupt)
	}
	s.SetCounters(stream.Counters{
		LastID: stream.ID(rest.LastID), MaxDeletedID: stream.ID(rest.MaxDeletedID), Added: int64(rest.EntriesAdded),
	})
	for _, g := range rest.Groups {
		loadGroup(s, g)
	}
	m := rest.IDMP
	if m == nil {
		return nil
	}
	if err := s.Configure(stream.Settings{IDMPSeconds: int64(m.DurationSeconds), IDMPMaxSize: int64(m.MaxSize)}); err != nil {
		return err
	}
	for _, p := range m.Producers {
		for _, message := range p.Messages {
			s.Remember([]byte(p.Name), []byte(message.Name), stream.ID(message.ID))
		}
	}
	s.SetIDMPTotals(count(m.Added), count(m.Duplicates))
	return nil
}

func count(n uint64) int64 { return int64(min(n, math.MaxInt64)) }

func loadGroup(s *keyspace.Stream, from rdb.Group) {
	inRange := func(ms, least int64) int64 { return min(max(ms, least), stream.MaxMs) }
	g := s.PlaceGroup([]byte(from.Name), stream.ID(from.LastID), from.EntriesRead)
	pending := make([]stream.Pending, 0, from.Pending.Len)
	for p := range from.Pending.All {
		pending = append(pending, stream.Pending{ID: stream.ID(p.ID), Stamp: inRange(p.DeliveredMs, 0), Deliveries: count(p.Deliveries)})
	}
	find := func(id rdb.ID) *stream.Pending { // the reader has checked that it is there
		i, _ := slices.BinarySearchFunc(pending, stream.ID(id), func(p stream.Pending, id stream.ID) int { return p.ID.Compare(id) })
		return &pending[i]
	}
	for _, c := range from.Consumers {
		holder := s.PutConsumer(g, []byte(c.Name), inRange(c.SeenMs, 0), inRange(c.ActiveMs, stream.NeverActive))
		for id := range c.Pending.All {
			find(id).Consumer = holder
		}
	}
	var unheld []stream.Pending
	for id := range from.Released.All {
		p := find(id)
		unheld = append(unheld, stream.Pending{ID: p.ID, State: releasedState(p.Deliveries), Deliveries: p.Deliveries})
	}
	s.SetPending(g, slices.DeleteFunc(pending, func(p stream.Pending) bool { return p.Consumer == nil })...)
	s.SetPending(g, unheld...)
}
