package stream

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/dict"
)

// producers is what a stream remembers in order to drop repeated messages.
type producers struct {
	// byName's deadlines are one past the Ms of each producer's oldest message.
	byName     *dict.Dict[*producer]
	messages   *dict.Dict[struct{}] // messageKey to ID
	added      int64
	duplicates int64
}

// A producer is replaced, never changed. Only its owner appends in place.
type producer struct {
	owner    *owner
	messages []Message
}

// Message ties a producer's name for a message to the entry that it made.
type Message struct {
	Name string
	ID   ID
}

// IDMPStats counts what a stream remembers, and has ever remembered and dropped.
type IDMPStats struct{ Producers, Messages, Added, Duplicates int64 }

func newProducers(stats IDMPStats) *producers {
	return &producers{new(dict.Dict[*producer]), new(dict.Dict[struct{}]), stats.Added, stats.Duplicates}
}

func (p *producers) clone() *producers {
	if p == nil {
		return nil
	}
	return &producers{p.byName.Clone(), p.messages.Clone(), p.added, p.duplicates}
}

func (p *producers) footprint() int {
	if p == nil {
		return 0
	}
	return p.byName.Bytes() + 2*p.messages.Bytes() // the producers' lists hold the messages again
}

// IDMPStats returns the counts that XINFO shows.
func (s *Stream) IDMPStats() IDMPStats {
	p := s.producers
	if p == nil {
		return IDMPStats{}
	}
	return IDMPStats{int64(p.byName.Len()), int64(p.messages.Len()), p.added, p.duplicates}
}

// SetIDMPTotals sets how many messages were ever remembered and dropped.
func (s *Stream) SetIDMPTotals(op *Op, added, duplicates int64) {
	if s.producers == nil {
		set(op.Undo, &s.producers, newProducers(IDMPStats{}))
	}
	set(op.Undo, &s.producers.added, added)
	set(op.Undo, &s.producers.duplicates, duplicates)
}

func messageKey[S string | []byte](dst, producer []byte, message S) []byte {
	return append(append(binary.AppendUvarint(dst, uint64(len(producer))), producer...), message...)
}

// Recall returns the ID of the entry that a producer's message made.
func (s *Stream) Recall(producer, message []byte) (ID, bool) {
	if s.producers == nil {
		return ID{}, false
	}
	e, ok := s.producers.messages.Get(messageKey(make([]byte, 0, 128), producer, message))
	if !ok {
		return ID{}, false
	}
	return ID{binary.BigEndian.Uint64(e.Value), binary.BigEndian.Uint64(e.Value[8:])}, true
}

// Remember records a message that Recall does not find, and forgets the
// producer's oldest if it has too many.
func (s *Stream) Remember(op *Op, name, message []byte, id ID) {
	stats := s.IDMPStats()
	s.SetIDMPTotals(op, stats.Added+1, stats.Duplicates)
	var messages []Message
	e, _ := s.producers.byName.Get(name)
	if e.Ref != nil {
		if messages = e.Ref.messages; e.Ref.owner != s.owner {
			messages = slices.Clip(messages)
		}
	}
	messages = append(messages, Message{string(message), id})
	excess := max(len(messages)-int(s.settings.IDMPMaxSize), 0)
	s.producers.replace(op, name, e.Ref, &producer{s.owner, messages[excess:]}, messages[:excess], messages[len(messages)-1:])
}

// OldestMessageMs bounds from below the Ms of the messages that Forget could
// drop. It is Never if there are none.
func (s *Stream) OldestMessageMs() int64 {
	if s.producers == nil || s.producers.byName.Len() == 0 {
		return Never
	}
	return s.producers.byName.NextDeadline() - 1
}

// Forget drops each producer's oldest messages while their Ms is at most throughMs.
func (s *Stream) Forget(op *Op, throughMs int64) {
	if s.producers == nil {
		return
	}
	for _, name := range s.producers.byName.Expired(throughMs+1, All) {
		e, _ := s.producers.byName.Get(name)
		messages, n := e.Ref.messages, 0
		for n < len(messages) && messages[n].ID.Ms <= uint64(throughMs) {
			n++
		}
		var rest *producer
		if n < len(messages) {
			rest = &producer{e.Ref.owner, messages[n:]}
		}
		s.producers.replace(op, name, e.Ref, rest, messages[:n], nil)
	}
}

// replace swaps one state of a producer, or nil, for another.
func (p *producers) replace(op *Op, name []byte, from, to *producer, dropped, added []Message) {
	if op.Undo != nil {
		name := bytes.Clone(name)
		op.Undo.Push(func() { p.replace(&Op{}, name, to, from, added, dropped) })
	}
	key := make([]byte, 0, 128)
	for _, m := range dropped {
		p.messages.Delete(messageKey(key, name, m.Name))
	}
	for _, m := range added {
		value, _ := p.messages.Put(messageKey(key, name, m.Name), 16, 0, struct{}{})
		binary.BigEndian.PutUint64(value, m.ID.Ms)
		binary.BigEndian.PutUint64(value[8:], m.ID.Seq)
	}
	if to == nil {
		p.byName.Delete(name)
	} else {
		p.byName.Put(name, 0, int64(min(to.messages[0].ID.Ms, MaxMs))+1, to)
	}
}

// Producers yields each producer with its messages, oldest first, in order of name.
func (s *Stream) Producers() iter.Seq2[[]byte, []Message] {
	return func(yield func([]byte, []Message) bool) {
		if s.producers == nil {
			return
		}
		byName := func(a, b dict.Entry[*producer]) int { return bytes.Compare(a.Key, b.Key) }
		for _, e := range slices.SortedFunc(s.producers.byName.All(), byName) {
			if !yield(e.Key, e.Ref.messages) {
				return
			}
		}
	}
}
