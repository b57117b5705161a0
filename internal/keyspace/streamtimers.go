package keyspace

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/stream"
)

const (
	// ringEntries bounds each kind of work that one ring of a stream does.
	ringEntries = 1024
	// retryMs is the wait after a timer's work failed, as on a damaged chunk.
	retryMs = 1000
	// forgetTickMs groups the expiry of IDMP's messages, each of which is a write.
	forgetTickMs = 250
)

// streamTimers is soft state: losing it only makes the next ring look at all.
type streamTimers struct {
	wakeMs      int64 // when to have blocked readers try again; 0: never
	consumersMs int64 // no consumer outlives its CONSUMERTTL before this
	// watchedMs is since when seen times have been kept in this process. They
	// are not logged, so no consumer counts as idle from earlier than this.
	watchedMs int64
}

func (v *streamValue) arrive(tx *Tx, key []byte) {
	tx.setCapture(key, v.data.Settings().Capture)
	tx.arm(key, 1)
}

func (v *streamValue) ring(tx *Tx, key []byte) {
	s := tx.streamOf(key, v)
	s.fireDue()
	s.forgetDue()
	s.expireConsumers()
	for _, g := range s.data.Groups() {
		s.BuryDue(g)
	}
	s.sweep()
	if t := &v.timers; t.wakeMs > tx.nowMs {
		s.arm(t.wakeMs)
	} else if t.wakeMs != 0 {
		t.wakeMs = 0
		tx.wake(key)
	}
}

// arm has the stream rung at a time, which may be past or stream.Never.
func (s *Stream) arm(dueMs int64) {
	if dueMs != stream.Never {
		s.tx.arm(s.key, max(dueMs, 1))
	}
}

// armAll has the next ring work out all that is due.
func (s *Stream) armAll() { s.armConsumers(0) }

// WakeAt has the stream's blocked readers try again at a time, or stream.Never.
func (s *Stream) WakeAt(dueMs int64) {
	if t := &s.value.timers; dueMs != stream.Never && (t.wakeMs == 0 || dueMs <= t.wakeMs) {
		t.wakeMs = max(dueMs, 1)
		s.arm(dueMs)
	}
}

// withoutParking runs work that follows a change, and so cannot be run again:
// it waits for any chunk that it needs.
func (tx *Tx) withoutParking(work func()) {
	canWait := tx.Mode.CanWait
	tx.Mode.CanWait = false
	work()
	tx.Mode.CanWait = canWait
}

// sweep removes what retention lets go, and leaves any excess work to the alarm.
func (s *Stream) sweep() {
	if !s.data.Settings().Retains() || s.tx.nowMs == 0 {
		return
	}
	s.tx.withoutParking(func() {
		removal, nextMs, err := s.data.PlanSweep(&s.op, s.tx.nowMs)
		if err == nil {
			_, err = s.removeAndNotify(&removal)
		}
		if err != nil {
			nextMs = s.tx.nowMs + retryMs
		}
		s.arm(nextMs)
	})
}

func (s *Stream) fireDue() {
	for fired := 0; ; fired++ {
		e, ok := s.data.NextScheduled()
		if !ok {
			return
		}
		if e.DueMs > s.tx.nowMs || fired == ringEntries {
			s.arm(e.DueMs)
			return
		}
		id, err := s.NextID()
		if err != nil {
			s.arm(s.tx.nowMs + retryMs)
			return
		}
		s.fire(e.Name, id)
		s.added()
	}
}

// fire turns a scheduled entry into a real one. One effect does both, so a
// crash neither loses nor repeats it.
func (s *Stream) fire(name []byte, id stream.ID) {
	e, _ := s.data.Unschedule(&s.op, name)
	fields := &s.tx.streamState().fields
	*fields = e.AppendTo(*fields)
	s.data.Append(&s.op, id, *fields)
	*fields = emptied(*fields)
	putID(s.tx.change(opStreamFire, s.key).Bytes(name), id)
}

func (s *Stream) forgetDue() {
	if throughMs := s.tx.nowMs - 1000*s.data.Settings().IDMPSeconds; s.data.OldestMessageMs() <= throughMs {
		s.Forget(throughMs)
	}
	s.armForget()
}

// Forget drops the messages that IDMP remembers from up to a Unix time.
func (s *Stream) Forget(throughMs int64) {
	s.data.Forget(&s.op, throughMs)
	s.tx.log(opStreamForget, s.key).Int(throughMs)
}

func (s *Stream) armForget() {
	if oldestMs := s.data.OldestMessageMs(); oldestMs != stream.Never {
		dueMs := max(oldestMs+1000*s.data.Settings().IDMPSeconds, s.tx.nowMs)
		s.arm(dueMs - dueMs%forgetTickMs + forgetTickMs)
	}
}

func (s *Stream) armConsumers(dueMs int64) {
	t := &s.value.timers
	t.consumersMs = min(t.consumersMs, dueMs)
	s.arm(dueMs)
}

// expireConsumers removes the consumers that have outlived CONSUMERTTL.
func (s *Stream) expireConsumers() {
	t, nowMs := &s.value.timers, s.tx.nowMs
	if t.watchedMs == 0 {
		t.watchedMs = nowMs
	}
	if t.consumersMs <= nowMs {
		t.consumersMs = stream.Never
		for _, g := range s.data.Groups() {
			if g.Policy().ConsumerTTLMs > 0 {
				t.consumersMs = min(t.consumersMs, s.expireConsumersOf(g))
			}
		}
	}
	s.arm(t.consumersMs)
}

// expireConsumersOf returns when to look at g again.
func (s *Stream) expireConsumersOf(g *stream.Group) (nextMs int64) {
	nextMs = stream.Never
	for c := range g.Consumers() {
		if dueMs := max(c.SeenMs(), s.value.timers.watchedMs) + g.Policy().ConsumerTTLMs; dueMs > s.tx.nowMs {
			nextMs = min(nextMs, dueMs)
			continue
		}
		held := slices.Collect(g.Pending(stream.Query{Consumer: c}))
		for i, p := range held {
			held[i] = stream.Pending{ID: p.ID, State: stream.Released, Deliveries: p.Deliveries}
		}
		s.SetPending(g, held...)
		s.DeleteConsumer(g, c)
	}
	// Looking costs a pass over the consumers, so a large group waits longer.
	const consumersPerMs = 1000
	return max(nextMs, s.tx.nowMs+int64(g.ConsumerCount()/consumersPerMs))
}
