package stream

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
)

func hundredBytes() [][]byte { return [][]byte{[]byte("body"), make([]byte, 100)} }

func heapGrowth(build func() *Stream) float64 {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	s := build()
	runtime.GC()
	runtime.ReadMemStats(&after)
	runtime.KeepAlive(s)
	return float64(after.HeapAlloc) - float64(before.HeapAlloc)
}

func TestMemoryPerEntry(t *testing.T) {
	const n = 200_000
	op, fields := memoryOp(), hundredBytes()
	entries := heapGrowth(func() *Stream {
		s := New(Settings{})
		for i := range uint64(n) {
			s.Append(op, ID{1.8e12 + i/1000, i % 1000}, fields)
			op.Release()
		}
		return s
	})
	pending := heapGrowth(func() *Stream {
		s := New(Settings{})
		g := s.CreateGroup(op, nil, ID{}, 0)
		for i := range 1000 {
			g.CreateConsumer(op, fmt.Append(nil, i), 0)
		}
		for i := range n {
			g.Deliver(op, g.numbered[i%1000], []ID{{Ms: uint64(i + 1)}}, int64(i))
		}
		return s
	})
	if t.Logf("%.1f bytes an entry, %.1f a pending entry", entries/n, pending/n); entries/n > 110 || pending/n > 39 {
		t.Error("want at most 110 and 39")
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	q := newQueue(16)
	if n := testing.AllocsPerRun(1000, q.round); n > 0 {
		t.Errorf("%v allocations to add, deliver and acknowledge 16 entries", n)
	}
}

func TestCloneIsReadWhileOriginalChanges(t *testing.T) {
	q := newQueue(50)
	q.op.ChunkBytes = 1000
	var readers sync.WaitGroup
	for range 20 {
		q.add()
		q.deliver()
		frozen, want := q.s.Clone(), slices.Clone(q.ids)
		readers.Go(func() {
			var got []ID
			for p := range frozen.groups[0].Pending(Query{}) {
				if e, _ := frozen.Get(memoryOp(), p.ID); e.Pairs() == 1 {
					got = append(got, p.ID)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("clone has %v, want %v", got, want)
			}
		})
		for _, id := range slices.Backward(q.ids) {
			q.g.Ack(q.op, id)
			_, _ = q.s.Delete(q.op, id)
		}
	}
	readers.Wait()
}

func TestProducersAndScheduleMatchModel(t *testing.T) {
	r, op, s := rand.New(rand.NewPCG(1, 2)), memoryOp(), New(Settings{IDMPMaxSize: 3})
	type timer struct {
		name  string
		dueMs int64
	}
	var messages [3][]Message
	var timers []timer
	describe := func(s *Stream) string {
		var messages [3][]Message
		for name, list := range s.Producers() {
			messages[name[0]] = list
		}
		var timers []timer
		for e := range s.Scheduled() {
			timers = append(timers, timer{string(e.Name), e.DueMs})
		}
		return fmt.Sprint(messages, timers)
	}
	for ms := range uint64(2000) {
		var undo undoLog
		op.Undo = &undo
		before, clone, savedMessages, savedTimers := describe(s), s.Clone(), messages, slices.Clone(timers)
		p, name := r.IntN(3), fmt.Sprint(r.IntN(8))
		i := slices.IndexFunc(messages[p], func(m Message) bool { return m.Name == name })
		if id, ok := s.Recall([]byte{byte(p)}, []byte(name)); ok != (i >= 0) || ok && id != messages[p][i].ID {
			t.Fatalf("Recall(%d, %s) = %v, %v; have %v", p, name, id, ok, messages)
		} else if !ok {
			s.Remember(op, []byte{byte(p)}, []byte(name), ID{Ms: ms})
			messages[p] = slices.Concat(messages[p][len(messages[p])/3:], []Message{{name, ID{Ms: ms}}})
		}
		timers = slices.DeleteFunc(timers, func(e timer) bool { return e.name == name })
		if due := r.Int64N(5); due > 0 {
			s.Schedule(op, []byte(name), due, hundredBytes())
			timers = append(timers, timer{name, due})
			slices.SortStableFunc(timers, func(a, b timer) int { return int(a.dueMs - b.dueMs) })
		} else if s.Unschedule(op, []byte(name)); ms > 5 {
			s.Forget(op, int64(ms-5))
			for p := range messages {
				messages[p] = slices.DeleteFunc(slices.Clone(messages[p]), func(m Message) bool { return m.ID.Ms <= ms-5 })
			}
		}
		if r.IntN(4) == 0 {
			for _, f := range slices.Backward(undo) {
				f()
			}
			messages, timers = savedMessages, savedTimers
		}
		if got, want := describe(s), fmt.Sprint(messages, timers); got != want || describe(clone) != before {
			t.Fatalf("got %s, want %s; clone %s, want %s", got, want, describe(clone), before)
		}
	}
}

// queue drives a stream as a producer and a consumer do.
type queue struct {
	s       *Stream
	g       *Group
	op      *Op
	batch   int
	added   uint64
	fields  [][]byte
	entries []Entry
	ids     []ID
}

func newQueue(batch int) *queue {
	q := &queue{s: New(Settings{}), op: memoryOp(), batch: batch, fields: hundredBytes()}
	q.g = q.s.CreateGroup(q.op, []byte("g"), ID{}, 0)
	q.g.CreateConsumer(q.op, []byte("c"), 0)
	return q
}

func (q *queue) nextID() ID {
	q.added++
	return ID{1.8e12 + q.added>>10, q.added & 1023}
}

func (q *queue) add() {
	for range q.batch {
		q.s.Append(q.op, q.nextID(), q.fields)
	}
}

func (q *queue) deliver() {
	from, _ := q.g.lastID.Next()
	q.entries, _ = q.s.Range(q.op, q.entries[:0], from, MaxID(), q.batch)
	q.ids = q.ids[:0]
	for i := range q.entries {
		q.ids = append(q.ids, q.entries[i].ID)
	}
	q.g.Deliver(q.op, q.g.numbered[0], q.ids, 1)
}

func (q *queue) round() {
	q.add()
	q.deliver()
	for _, id := range q.ids {
		q.g.Ack(q.op, id)
	}
	q.op.Release()
}

func BenchmarkAppend(b *testing.B) {
	for name, trim := range map[string]*Trim{"plain": nil, "maxlen": {MaxLen: 10000}, "approximate": {MaxLen: 10000, Approximate: true}} {
		b.Run(name, func(b *testing.B) {
			q := newQueue(1)
			for b.Loop() {
				if trim == nil {
					q.add()
				} else if r, _ := q.s.AppendForTrim(q.op, q.nextID(), q.fields, trim); !r.Empty() {
					_, _ = q.s.Remove(q.op, &r)
				}
				q.op.Release()
			}
		})
	}
}

func BenchmarkQueueOf128(b *testing.B) {
	q := newQueue(128)
	for b.Loop() {
		q.round()
	}
}

func BenchmarkClaimOneOfAMillion(b *testing.B) {
	q := newQueue(1)
	for i := range int64(1e6) {
		q.g.Deliver(q.op, q.g.numbered[0], []ID{q.nextID()}, i/100)
	}
	for b.Loop() {
		var oldest Pending
		for oldest = range q.g.Oldest(ByDelivery, Never) {
			break
		}
		oldest.Stamp += 1e4
		q.g.SetPending(q.op, oldest)
	}
}
