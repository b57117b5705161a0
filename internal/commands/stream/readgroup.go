package stream

import (
	"errors"
	"strconv"

	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (f *family) xreadgroup(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var r readRequest
	if err := r.parse(tx, args, true); err != nil {
		return err
	}
	defer f.releaseSources()
	if len(r.keys) == 1 {
		if err := f.openGroups(tx, &r); err != nil {
			return err
		}
		return f.readGroup(tx, &r, w)
	}
	// Each stream's entries are loaded before they are delivered, but a later
	// stream's may fail to load.
	savepoint := tx.Save()
	err := f.openGroups(tx, &r)
	if err == nil {
		if err = f.readGroup(tx, &r, w); err != nil && err != keyspace.ErrWait { //nolint:errorlint // never wrapped
			tx.Rollback(savepoint)
			return err
		}
	}
	tx.Release(savepoint)
	return err
}

func (f *family) openGroups(tx *keyspace.Tx, r *readRequest) error {
	for i, key := range r.keys {
		f.sources = append(f.sources, source{})
		if err := f.sources[i].openGroup(tx, key, r.group, r.ids[i]); err != nil {
			return err
		}
	}
	return nil
}

func (f *family) readGroup(tx *keyspace.Tx, r *readRequest, w *resp.Writer) error {
	reply := beginStreams(w)
	for i := range f.sources {
		var err error
		if s := &f.sources[i]; s.fresh {
			err = f.deliver(tx, s, r, r.keys[i], &reply)
		} else {
			err = f.writeHistory(tx, s, r, r.keys[i], &reply)
		}
		if err != nil {
			return err
		}
	}
	if reply.end(tx, r) {
		return f.blockGroup(tx, r)
	}
	return nil
}

func (s *source) openGroup(tx *keyspace.Tx, key, group, id []byte) (err error) {
	if s.Stream, err = tx.ReadStream(key); err != nil {
		return err
	}
	if s.group = s.Group(group); s.group == nil {
		return resp.Errorf("NOGROUP No such key '%s' or consumer group '%s' in XREADGROUP with GROUP option", key, group)
	}
	switch string(id) {
	case ">":
		s.fresh = true
	case "$", "+":
		err = resp.Errorf("ERR The %[1]s ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer "+
			"by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", id)
	default:
		s.after, err = parseID(id)
	}
	return err
}

// A retaking is the pending entries that one read hands out again.
type retaking struct {
	pending     []stream.Pending
	redelivered int         // the first so many are due under the group's policy
	lost        []stream.ID // due, but no longer in the stream
	settled     []stream.ID // redelivered under NOACK, which else would go on for ever
}

// findRetaken appends to f.entries what the policy makes due, then what CLAIM asks for.
func (f *family) findRetaken(s *source, r *readRequest, nowMs int64) (t retaking, err error) {
	limit, noAck := r.limit(s.View()), r.noAck
	take := func(p stream.Pending) (found bool) {
		if noAck { // settling it needs its chunk, even if the group keeps its body
			if err = s.Pin([]stream.ID{p.ID}); err != nil {
				return false
			}
		}
		var e stream.Entry
		if e, err = s.Body(s.group, p.ID); e.Pairs() > 0 {
			f.entries, t.pending = append(f.entries, e), append(t.pending, p)
		}
		return e.Pairs() > 0
	}
	for p := range s.group.Oldest(stream.ByRedelivery, nowMs) {
		if !take(p) && err == nil {
			t.lost = append(t.lost, p.ID)
		}
		if err != nil || len(t.pending) == limit {
			break
		}
	}
	if err = unlessLaden(err); noAck {
		for _, p := range t.pending {
			t.settled = append(t.settled, p.ID)
		}
	}
	if t.redelivered = len(t.pending); err != nil || !r.claim || len(t.pending) == limit {
		return t, err
	}
	taken := map[stream.ID]bool{}
	for _, p := range t.pending {
		taken[p.ID] = true
	}
	var gone []stream.ID
	for p := range s.group.Claimable(nowMs - r.minIdleMs) {
		if !taken[p.ID] && !take(p) && err == nil {
			gone = append(gone, p.ID)
		}
		if err != nil || len(t.pending) == limit {
			break
		}
	}
	s.NoteGone(s.group, gone)
	return t, unlessLaden(err)
}

// unlessLaden is for a read that returns what it could hold, and leaves the rest
// to the next.
func unlessLaden(err error) error {
	if errors.Is(err, stream.ErrLaden) {
		return nil
	}
	return err
}

// deliver serves the ID >.
func (f *family) deliver(tx *keyspace.Tx, s *source, r *readRequest, key []byte, reply *streamsReply) (err error) {
	defer func() { f.entries = reuse(f.entries) }()
	g, nowMs := s.group, tx.NowMs()
	var t retaking
	if r.claim || g.Earliest(stream.ByRedelivery) <= nowMs {
		if t, err = f.findRetaken(s, r, nowMs); err != nil {
			return err
		} else if len(t.pending) == 0 {
			s.Unpin() // or a search among deleted entries could leave no room for new ones
		}
	}
	if g.LastID().Less(s.View().TopID()) {
		from, _ := g.LastID().Next()
		if f.entries, err = s.Range(f.entries, from, stream.MaxID(), r.limit(s.View())-len(t.pending)); unlessLaden(err) != nil {
			return err
		}
	}
	if len(f.entries) > 0 {
		reply.part(key)
		f.writeDelivered(reply.w, r, t.pending, nowMs)
	}

	c := s.Greet(g, r.consumer)
	s.DropLost(g, t.lost)
	if len(t.pending) > 0 {
		if err := retake(s, c, r, &t, nowMs); err != nil {
			return err
		}
	}
	if fresh := f.entries[len(t.pending):]; len(fresh) > 0 {
		f.ids = reuse(f.ids)
		for i := range fresh {
			f.ids = append(f.ids, fresh[i].ID)
		}
		s.Deliver(g, c, f.ids, r.noAck)
	}
	return nil
}

func (f *family) writeDelivered(w *resp.Writer, r *readRequest, retaken []stream.Pending, nowMs int64) {
	w.Array(len(f.entries))
	for i := range f.entries {
		if !r.claim {
			f.out.entry(w, &f.entries[i], 0)
			continue
		}
		p := stream.Pending{Stamp: nowMs}
		if i < len(retaken) {
			p = retaken[i]
		}
		f.out.entry(w, &f.entries[i], 2)
		w.Int(max(nowMs-p.DeliveredMs(), 0))
		w.Int(p.Deliveries)
	}
}

func retake(s *source, c *stream.Consumer, r *readRequest, t *retaking, nowMs int64) error {
	for i, p := range t.pending {
		t.pending[i] = deliveredAgain(p, c, nowMs)
	}
	s.SetPending(s.group, t.pending...)
	s.PutConsumer(s.group, r.consumer, nowMs, nowMs)
	s.CountRedelivered(t.redelivered)
	s.CountRetaken(s.group, len(t.pending))
	_, err := s.Ack(s.group, t.settled)
	return err
}

// deliveredAgain returns p after another delivery, to c.
func deliveredAgain(p stream.Pending, c *stream.Consumer, nowMs int64) stream.Pending {
	return stream.Pending{ID: p.ID, Consumer: c, Stamp: nowMs, Deliveries: min(p.Deliveries, stream.MaxDeliveries-1) + 1}
}

// writeHistory serves an ID: the consumer's own pending entries after it.
func (f *family) writeHistory(tx *keyspace.Tx, s *source, r *readRequest, key []byte, reply *streamsReply) error {
	reply.part(key)
	array, n := reply.w.Begin(), 0
	var again []stream.Pending
	c := s.group.Consumer(r.consumer)
	if from, ok := s.after.Next(); ok && c != nil {
		for p := range s.group.Pending(stream.Query{From: from, Consumer: c}) {
			e, err := s.Body(s.group, p.ID)
			if errors.Is(err, stream.ErrLaden) {
				break
			} else if err != nil {
				return err
			}
			if f.out.entry(reply.w, &e, 0); e.Pairs() > 0 {
				again = append(again, deliveredAgain(p, c, tx.NowMs()))
			}
			if n++; n == r.count {
				break
			}
		}
	}
	reply.w.End(array, resp.TypeArray, n)
	s.Greet(s.group, r.consumer)
	s.Reread(s.group, again)
	return nil
}

// blockGroup waits for new entries, and for pending ones to fall due.
func (f *family) blockGroup(tx *keyspace.Tx, r *readRequest) error {
	nowMs, heartbeatMs := tx.NowMs(), int64(stream.Never)
	wait := keyspace.Wait{Keys: r.keys, Kind: keyspace.KindStream, WhenGone: true, TimeoutMs: r.timeoutMs, Rivals: "g" + string(r.group)}
	if r.claim {
		wait.Rivals = strconv.FormatInt(r.minIdleMs, 10) + wait.Rivals
	}
	for i := range f.sources {
		s := &f.sources[i]
		s.WakeAt(s.group.Earliest(stream.ByRedelivery))
		if r.claim {
			s.WakeAt(nextClaimMs(s.group, nowMs, r.minIdleMs))
		}
		if ttl := s.group.Policy().ConsumerTTLMs; ttl > 0 {
			heartbeatMs = min(heartbeatMs, ttl/2+1)
		}
	}
	// A blocked consumer is not idle: it is seen until its next try.
	if heartbeatMs != stream.Never {
		if wait.RetryAtMs = nowMs + heartbeatMs; r.timeoutMs > 0 {
			heartbeatMs = min(heartbeatMs, r.timeoutMs)
		}
		for i := range f.sources {
			s := &f.sources[i]
			s.Expect(s.group.Consumer(r.consumer), nowMs+heartbeatMs)
		}
	}
	return tx.Block(wait)
}

// nextClaimMs returns when another entry will have been idle for minIdleMs.
func nextClaimMs(g *stream.Group, nowMs, minIdleMs int64) int64 {
	for _, deliveredMs := range g.Claimable(stream.Never) {
		if deliveredMs >= 0 && deliveredMs > nowMs-minIdleMs {
			return min(deliveredMs, stream.Never-minIdleMs) + minIdleMs
		}
	}
	return stream.Never
}
