package keyspace

import (
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/effect"
)

const (
	opStreamSettings   = firstStreamOp + iota // settings; creates the stream
	opStreamCounters                          // last ID, greatest deleted ID, added
	opStreamSegment                           // index, sealed?, chunk
	opStreamAdd                               // ID, fields
	opStreamRemove                            // through ID, IDs
	opStreamDelete                            // IDs
	opStreamRemember                          // producer, message, ID
	opStreamForget                            // through ms
	opStreamIDMPTotals                        // added, duplicates
	opStreamSchedule                          // name, due, fields
	opStreamUnschedule                        // name
	opStreamFire                              // name, ID
	opGroupPlace                              // group, last ID, entries read; creates the group

	// The rest start with the name of a group that exists.
	opGroupDestroy   //
	opGroupPolicy    // policy
	opGroupDeliver   // consumer, time, no ack?, IDs
	opGroupAck       // IDs
	opGroupPending   // entries
	opGroupBody      // ID, fields
	opConsumerPut    // consumer, seen, active; creates the consumer
	opConsumerDelete // consumer
	opGroupOrigin    // the key that its dead letters name
)

func putID(w *effect.Writer, id stream.ID) *effect.Writer { return w.Uint(id.Ms).Uint(id.Seq) }

func readID(r *effect.Reader) stream.ID { return stream.ID{Ms: r.Uint(), Seq: r.Uint()} }

// putIDs writes a count, then runs of consecutive IDs: the step in ms from the
// run before, the first sequence number and the length.
func putIDs(w *effect.Writer, ids []stream.ID) {
	w.Count(len(ids))
	for ms := uint64(0); len(ids) > 0; {
		first, n := ids[0], 1
		for n < len(ids) && ids[n] == (stream.ID{Ms: first.Ms, Seq: first.Seq + uint64(n)}) {
			n++
		}
		w.Int(int64(first.Ms - ms)).Uint(first.Seq).Count(n)
		ms, ids = first.Ms, ids[n:]
	}
}

func (tx *Tx) readIDs(r *effect.Reader) []stream.ID {
	ids := emptied(tx.streamState().ids)
	for ms, count := uint64(0), tx.readSize(r, 16); len(ids) < count && r.Err() == nil; {
		ms += uint64(r.Int())
		seq := r.Uint()
		for i := range min(r.Count(), count-len(ids)) {
			ids = append(ids, stream.ID{Ms: ms, Seq: seq + uint64(i)})
		}
	}
	tx.streamState().ids = ids
	return ids
}

func putSettings(w *effect.Writer, c *stream.Settings) {
	w.Int(c.IDMPSeconds).Int(c.IDMPMaxSize).Bool(c.RetainUnacked).Int(c.MaxAgeMs).Int(c.MaxBytes).Int(c.MaxBacklog).String(c.Capture)
}

func readSettings(r *effect.Reader) stream.Settings {
	return stream.Settings{
		IDMPSeconds: r.Int(), IDMPMaxSize: r.Int(), RetainUnacked: r.Bool(),
		MaxAgeMs: r.Int(), MaxBytes: r.Int(), MaxBacklog: r.Int(), Capture: string(r.Bytes()),
	}
}

func putCounters(w *effect.Writer, c stream.Counters) {
	putID(putID(w, c.LastID), c.MaxDeletedID).Int(c.Added)
}

func putGroup(w *effect.Writer, g *stream.Group) {
	putID(w.String(g.Name()), g.LastID()).Int(g.EntriesRead())
}

func putPolicy(w *effect.Writer, g *stream.Group) {
	p := g.Policy()
	w.String(g.Name()).Int(p.RedeliverMs).Int(p.BackoffMs).Int(p.MaxDeliveries).String(p.DeadLetter).Int(p.ConsumerTTLMs)
}

func readPolicy(r *effect.Reader) stream.Policy {
	return stream.Policy{RedeliverMs: r.Int(), BackoffMs: r.Int(), MaxDeliveries: r.Int(), DeadLetter: string(r.Bytes()), ConsumerTTLMs: r.Int()}
}

func putConsumer(w *effect.Writer, g *stream.Group, c *stream.Consumer) {
	w.String(g.Name()).String(c.Name()).Int(c.SeenMs()).Int(c.ActiveMs())
}

// putPending writes a count, then each entry as a step from the one before.
func putPending(w *effect.Writer, g *stream.Group, entries []stream.Pending) {
	w.String(g.Name()).Count(len(entries))
	var last stream.Pending
	for _, p := range entries {
		w.Int(int64(p.ID.Ms - last.ID.Ms)).Uint(p.ID.Seq).Int(p.Stamp - last.Stamp).Int(p.Deliveries).Uint(uint64(p.State))
		if p.State == stream.Held {
			if w.Bool(p.Consumer != last.Consumer); p.Consumer != last.Consumer {
				w.String(p.Consumer.Name())
			}
		}
		last = p
	}
}

func (s *Stream) replayPending(g *stream.Group, r *effect.Reader) error {
	var p stream.Pending
	for range r.Count() {
		p.ID = stream.ID{Ms: p.ID.Ms + uint64(r.Int()), Seq: r.Uint()}
		p.Stamp += r.Int()
		p.Deliveries, p.State = r.Int(), stream.State(r.Uint())
		if p.State != stream.Held {
			p.Consumer = nil
		} else if r.Bool() {
			p.Consumer = g.Consumer(r.Bytes())
		}
		if r.Err() != nil || p.State > stream.Redriven || p.State == stream.Held && p.Consumer == nil {
			return effect.ErrMalformed
		}
		g.SetPending(&s.op, p)
	}
	return nil
}

// readFields reads an entry's fields, or returns nil if they are malformed.
func readFields(r *effect.Reader) [][]byte {
	if fields := r.List(); r.Err() == nil && len(fields) > 0 && len(fields)%2 == 0 {
		return fields
	}
	return nil
}

// replayStream needs no care for retention or timers: what those did is in
// effects of its own, and they do nothing while the clock stands at 0.
func (tx *Tx) replayStream(op effect.Op, key []byte, r *effect.Reader) (err error) {
	s := &tx.streamState().replayed
	defer func() { *s = Stream{} }()
	if err := s.open(tx, key); err != nil {
		return err
	}
	if op == opStreamSettings {
		settings := readSettings(r)
		if !s.Exists() {
			s.create(settings)
		}
		if s.configure(settings); settings.Retains() {
			s.armAll()
		}
		return nil
	}
	if !s.Exists() {
		return effect.ErrMalformed
	}
	switch op {
	case opStreamCounters:
		s.SetCounters(stream.Counters{LastID: readID(r), MaxDeletedID: readID(r), Added: r.Int()})
	case opStreamSegment:
		image := stream.SegmentImage{Index: r.Bytes()}
		if r.Bool() {
			if image.Chunk, err = tx.readChunk(r); err != nil {
				return err
			}
		}
		return s.data.RestoreSegment(image)
	case opStreamAdd:
		id, fields := readID(r), readFields(r)
		if fields == nil || !s.data.TopID().Less(id) {
			return effect.ErrMalformed
		}
		s.data.Append(&s.op, id, fields)
		s.tx.noteChanged(key) // for a follower's clients
	case opStreamRemove:
		_, err = s.remove(&stream.Removal{Through: readID(r), IDs: tx.readIDs(r)})
	case opStreamDelete:
		_, err = s.Delete(tx.readIDs(r))
	case opStreamRemember:
		s.Remember(r.Bytes(), r.Bytes(), readID(r))
	case opStreamForget:
		s.data.Forget(&s.op, r.Int())
	case opStreamIDMPTotals:
		s.SetIDMPTotals(r.Int(), r.Int())
	case opStreamSchedule:
		name, dueMs, fields := r.Bytes(), r.Int(), readFields(r)
		if fields == nil {
			return effect.ErrMalformed
		}
		s.Schedule(name, dueMs, fields)
	case opStreamUnschedule:
		s.Unschedule(r.Bytes())
	case opStreamFire:
		name, id := r.Bytes(), readID(r)
		if !s.data.IsScheduled(name) || !s.data.TopID().Less(id) {
			return effect.ErrMalformed
		}
		s.fire(name, id)
	case opGroupPlace:
		s.placeGroup(r.Bytes(), readID(r), r.Int())
	default:
		return s.replayGroup(op, s.Group(r.Bytes()), r)
	}
	return err
}

func (s *Stream) replayGroup(op effect.Op, g *stream.Group, r *effect.Reader) error {
	if g == nil {
		return effect.ErrMalformed
	}
	switch op {
	case opGroupDestroy:
		s.DestroyGroup(g)
	case opGroupPolicy:
		return s.SetPolicy(g, readPolicy(r))
	case opGroupDeliver:
		c, nowMs, noAck, ids := g.Consumer(r.Bytes()), r.Int(), r.Bool(), s.tx.readIDs(r)
		if c == nil || len(ids) == 0 {
			return effect.ErrMalformed
		}
		s.deliver(g, c, ids, noAck, nowMs)
	case opGroupAck:
		s.ack(g, s.tx.readIDs(r))
	case opGroupPending:
		return s.replayPending(g, r)
	case opGroupBody:
		id, fields := readID(r), readFields(r)
		if fields == nil {
			return effect.ErrMalformed
		}
		s.KeepBody(g, id, fields)
	case opGroupOrigin:
		s.AddOrigin(g, string(r.Bytes()))
	case opConsumerPut:
		s.PutConsumer(g, r.Bytes(), r.Int(), r.Int())
	case opConsumerDelete:
		c := g.Consumer(r.Bytes())
		if c == nil {
			return effect.ErrMalformed
		}
		s.DeleteConsumer(g, c)
	default:
		return effect.ErrMalformed
	}
	return nil
}
