package keyspace

import "github.com/millrace-mq/millrace/internal/ds/stream"

// Queue describes a stream or a list, from what is in memory.
type Queue struct {
	Key    string
	Kind   Kind
	Length int64
	// Waiting is a list's length, or what a stream's slowest group has yet to read.
	Waiting            int64
	Pending, Scheduled int64
	// Dead is the length of the groups' dead-letter streams.
	Dead int64
	// OldestMs is the age of the oldest message that is waiting or pending.
	OldestMs int64
	// FirstMs is the age of the oldest message that is kept.
	FirstMs int64
	// In and Out rise with each message. Only their differences mean anything.
	In, Out int64
	Groups  []QueueGroup
}

// QueueGroup describes a consumer group.
type QueueGroup struct {
	Name                    string
	Lag, Pending, Consumers int64
	// OldestMs is the age of the oldest entry that is unread or pending.
	OldestMs int64
	// Dead is the length of the dead-letter stream. If the user may not read
	// that, it is 0 and the policy names none.
	Dead int64
	stream.Policy
	stream.Tally
}

// EachQueue visits the queues that the running user may read and that wanted
// accepts, from a cursor on, until it has looked at about so many queues and
// groups. It returns the next cursor, 0 at the end. What visit gets is reused.
func (tx *Tx) EachQueue(cursor, work int, wanted func(key []byte, kind Kind) bool, visit func(*Queue)) int {
	var q Queue
	var key []byte
	for slots := tx.db.queues.slots; cursor < len(slots); cursor++ {
		if work--; work < 0 {
			return cursor
		}
		v := slots[cursor]
		if v == nil {
			continue
		}
		if key = append(key[:0], v.listing().key...); wanted(key, v.kind()) && tx.mayRead(v.listing().key) {
			tx.describe(v, &q)
			visit(&q)
			work -= len(q.Groups)
		}
	}
	return 0
}

// Queue describes the queue at key, without counting as use of it. It reports
// false if there is none.
func (tx *Tx) Queue(key []byte) (q Queue, found bool) {
	v := asQueue(tx.peek(key).Ref)
	if v != nil {
		tx.describe(v, &q)
	}
	return q, v != nil
}

func (tx *Tx) mayRead(key string) bool {
	return tx.Mode.Rights == nil || tx.Mode.Rights.CheckKey([]byte(key), true, false) == nil
}

func (tx *Tx) describe(v queue, q *Queue) {
	*q = Queue{Key: v.listing().key, Kind: v.kind(), Out: v.listing().out, Groups: q.Groups[:0]}
	switch v := v.(type) {
	case *listValue:
		q.Length = int64(v.Len())
		q.Waiting, q.In = q.Length, q.Out+q.Length
		q.OldestMs = 1000 * max(0, int64(tx.nowSeconds)-int64(v.arrivals.oldestSecond(uint32(v.out))))
		q.FirstMs = q.OldestMs
	case *streamValue:
		tx.describeStream(v.data, q)
	}
}

func (tx *Tx) describeStream(s *stream.Stream, q *Queue) {
	q.Length, q.Scheduled, q.In = int64(s.Len()), int64(s.ScheduledLen()), s.Counters().Added
	if q.Length > 0 {
		q.FirstMs = tx.ageMs(s.FirstID())
	}
	counted := map[string]bool{}
	for _, g := range s.Groups() {
		d := tx.describeGroup(g)
		q.Waiting, q.Pending, q.OldestMs = max(q.Waiting, d.Lag), q.Pending+d.Pending, max(q.OldestMs, d.OldestMs)
		if d.Dead > 0 && !counted[d.DeadLetter] {
			q.Dead, counted[d.DeadLetter] = q.Dead+d.Dead, true
		}
		q.Groups = append(q.Groups, d)
	}
}

func (tx *Tx) describeGroup(g *stream.Group) QueueGroup {
	d := QueueGroup{Name: g.Name(), Pending: int64(g.PendingLen()), Consumers: int64(g.ConsumerCount()), Policy: *g.Policy(), Tally: g.Tally}
	var next stream.ID
	if d.Lag, next = g.Unread(); d.Lag > 0 {
		d.OldestMs = tx.ageMs(next)
	}
	if d.Pending > 0 {
		first, _ := g.PendingBounds()
		d.OldestMs = max(d.OldestMs, tx.ageMs(first))
	}
	if d.DeadLetter == "" || !tx.mayRead(d.DeadLetter) {
		d.DeadLetter = ""
		return d
	}
	r, _ := tx.db.keys.Get([]byte(d.DeadLetter))
	if letters, ok := r.Ref.(*streamValue); ok {
		d.Dead = int64(letters.data.Len())
	}
	return d
}

// ageMs takes an entry's ID for the time at which it was added.
func (tx *Tx) ageMs(id stream.ID) int64 { return tx.nowMs - int64(min(id.Ms, uint64(tx.nowMs))) }

// CountRetaken counts pending entries of g that a consumer was given again.
func (s *Stream) CountRetaken(g *stream.Group, n int) {
	g.Tally.Redelivered += int64(n)
	s.tx.Stats.MessagesRetaken += int64(n)
	s.tx.countOut(&s.value.listed, n)
}
