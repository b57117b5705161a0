package stream

import (
	"slices"
	"sort"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// A segment indexes one block.
type segment struct {
	owner       *owner
	chunk       *chunk.Chunk // nil: the bytes are the stream's tail
	first, last ID           // of the live entries
	baseMs      uint64
	ordinal     int64    // of slot 0; see node
	bytes       int64    // of the live entries' names and values
	holes       []uint64 // a bit for each deleted slot from lo on
	slots, live int32
	lo, hi      int32 // the first live slot, and the one after the last
}

// A position is a slot of a segment.
type position struct{ segment, slot int }

func (g *segment) isHole(slot int) bool {
	return slot>>6 < len(g.holes) && g.holes[slot>>6]&(1<<(slot&63)) != 0
}

func (g *segment) punch(slot int) {
	if missing := slot>>6 + 1 - len(g.holes); missing > 0 {
		g.holes = append(g.holes, make([]uint64, missing)...)
	}
	g.holes[slot>>6] |= 1 << (slot & 63)
}

// liveFrom returns the first live slot that is not below slot, or at least hi.
func (g *segment) liveFrom(slot int) int {
	for slot < int(g.hi) && g.isHole(slot) {
		slot++
	}
	return slot
}

// liveBefore returns the last live slot below slot. There must be one.
func (g *segment) liveBefore(slot int) int {
	slot--
	for g.isHole(slot) {
		slot--
	}
	return slot
}

func (g *segment) countLive(from, to int) int {
	n := to - from
	for slot := from; slot < min(to, len(g.holes)<<6); slot++ {
		if g.isHole(slot) {
			n--
		}
	}
	return n
}

// block returns the bytes of g, one of the stream's segments.
func (s *Stream) block(op *Op, g *segment) (block, error) {
	if g.chunk == nil {
		return block{s.tail.data, s.tail.offsets, g.baseMs}, nil
	}
	data, err := op.load(g.chunk)
	if err != nil {
		return block{}, err
	}
	return block{data, data[len(data)-2*int(g.slots):], g.baseMs}, nil
}

// segmentFrom returns the first segment with an entry that is not below id.
func (s *Stream) segmentFrom(id ID) int {
	if s.length == 0 || !s.segments[0].last.Less(id) {
		return 0
	}
	return sort.Search(len(s.segments), func(i int) bool { return !s.segments[i].last.Less(id) })
}

// own returns segment i, ready to be changed.
func (s *Stream) own(op *Op, i int) *segment {
	old := s.segments[i]
	if op.Undo != nil {
		op.Undo.Push(func() { s.segments[i] = old })
	} else if old.owner == s.owner {
		return old
	}
	return s.copySegment(i)
}

func (s *Stream) copySegment(i int) *segment {
	g := *s.segments[i]
	g.owner, g.holes = s.owner, slices.Clone(g.holes)
	s.segments[i] = &g
	return &g
}

// dropSegments removes segments[i:j] with their entries.
func (s *Stream) dropSegments(op *Op, i, j int) {
	dropped := s.segments[i:j]
	if op.Undo != nil {
		saved, tail := slices.Clone(dropped), s.tail
		op.Undo.Push(func() {
			s.segments, s.tail = slices.Insert(s.segments, i, saved...), tail.clipped()
		})
	}
	for _, g := range dropped {
		s.length -= int(g.live)
		s.bytes -= g.bytes
		if g.chunk == nil {
			s.tail, s.drainedBytes = tail{}, min(s.tail.size(), maxBlockBytes)
		} else {
			s.sealedBytes -= int64(g.chunk.Len())
		}
	}
	if i >= len(s.segments)-j {
		s.segments = slices.Delete(s.segments, i, j)
		return
	}
	// Queues lose segments near the front, so move that side.
	copy(s.segments[j-i:], s.segments[:i])
	clear(s.segments[:j-i])
	s.segments = s.segments[j-i:]
}
