package stream

import (
	"encoding/binary"
	"iter"

	"github.com/tidwall/btree"

	"github.com/millrace-mq/millrace/internal/ds/dict"
)

// schedule holds the entries that are to be appended later.
type schedule struct {
	byTime *btree.BTreeG[timer]
	byName *dict.Dict[struct{}] // to a timer's dueMs and turn
	turns  uint64
	bytes  int
}

type timer struct {
	dueMs  int64
	turn   uint64 // breaks ties, first come first
	packed []byte // the name, then the fields
}

// Scheduled is a view of an entry that is to be appended at DueMs.
type Scheduled struct {
	Name  []byte
	DueMs int64
	Fields
}

func (t *timer) unpack() Scheduled {
	name, fields := cutString(t.packed)
	return Scheduled{name, t.dueMs, unpackFields(fields)}
}

func (c *schedule) clone() *schedule {
	if c == nil {
		return nil
	}
	return &schedule{c.byTime.Copy(), c.byName.Clone(), c.turns, c.bytes}
}

func (c *schedule) footprint() int {
	const perTimer = 64
	if c == nil {
		return 0
	}
	return c.bytes + c.byName.Bytes() + c.byName.Len()*perTimer
}

// ScheduledLen returns the number of scheduled entries.
func (s *Stream) ScheduledLen() int {
	if s.schedule == nil {
		return 0
	}
	return s.schedule.byName.Len()
}

// IsScheduled reports whether an entry has the given name.
func (s *Stream) IsScheduled(name []byte) bool {
	if s.schedule == nil {
		return false
	}
	_, ok := s.schedule.byName.Get(name)
	return ok
}

// NextScheduled returns the entry that is due first, if there is one.
func (s *Stream) NextScheduled() (Scheduled, bool) {
	if s.ScheduledLen() == 0 {
		return Scheduled{}, false
	}
	t, _ := s.schedule.byTime.Min()
	return t.unpack(), true
}

// Scheduled yields the scheduled entries, soonest first.
func (s *Stream) Scheduled() iter.Seq[Scheduled] {
	return func(yield func(Scheduled) bool) {
		if s.schedule != nil {
			s.schedule.byTime.Scan(func(t timer) bool { return yield(t.unpack()) })
		}
	}
}

// Schedule stores an entry under a name, replacing any that has it.
func (s *Stream) Schedule(op *Op, name []byte, dueMs int64, fields [][]byte) {
	if s.schedule == nil {
		sooner := func(a, b timer) bool { return a.dueMs < b.dueMs || a.dueMs == b.dueMs && a.turn < b.turn }
		set(op.Undo, &s.schedule, &schedule{
			byTime: btree.NewBTreeGOptions(sooner, btree.Options{NoLocks: true}),
			byName: new(dict.Dict[struct{}]),
		})
	}
	s.Unschedule(op, name)
	size := len(name) + fieldsSize(fields)
	packed := make([]byte, 0, size+(len(fields)+3)*uvarintLen(size+len(fields)))
	packed = packFields(appendAlternate(packed, [][]byte{name}), fields)
	c := s.schedule
	c.turns++
	t := timer{dueMs, c.turns, packed}
	c.add(t)
	if op.Undo != nil {
		op.Undo.Push(func() { c.remove(t) })
	}
}

// Unschedule removes and returns the named entry.
func (s *Stream) Unschedule(op *Op, name []byte) (Scheduled, bool) {
	c := s.schedule
	if c == nil {
		return Scheduled{}, false
	}
	e, ok := c.byName.Get(name)
	if !ok {
		return Scheduled{}, false
	}
	t := c.remove(timer{dueMs: int64(binary.BigEndian.Uint64(e.Value)), turn: binary.BigEndian.Uint64(e.Value[8:])})
	if op.Undo != nil {
		op.Undo.Push(func() { c.add(t) })
	}
	return t.unpack(), true
}

func (c *schedule) add(t timer) {
	c.byTime.Load(t) // quick when t is the latest, as with a constant delay
	name, _ := cutString(t.packed)
	value, _ := c.byName.Put(name, 16, 0, struct{}{})
	binary.BigEndian.PutUint64(value, uint64(t.dueMs))
	binary.BigEndian.PutUint64(value[8:], t.turn)
	c.bytes += len(t.packed)
}

func (c *schedule) remove(key timer) timer {
	t, _ := c.byTime.Min()
	if t.turn == key.turn {
		c.byTime.PopMin()
	} else {
		t, _ = c.byTime.Delete(key)
	}
	name, _ := cutString(t.packed)
	c.byName.Delete(name)
	c.bytes -= len(t.packed)
	return t
}
