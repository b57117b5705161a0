package stream

import (
	"math"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// Append adds an entry of alternating names and values, which it copies.
// id must be above the last ID.
func (s *Stream) Append(op *Op, id ID, fields [][]byte) {
	var mark appendMark
	s.append(op, id, fields, &mark)
	s.undoAppend(op, &mark)
}

// AppendForTrim appends, then plans a trim that counts the new entry.
func (s *Stream) AppendForTrim(op *Op, id ID, fields [][]byte, t *Trim) (Removal, error) {
	var mark appendMark
	s.append(op, id, fields, &mark)
	removal, err := s.PlanTrim(op, t)
	if err != nil {
		s.unappend(mark)
		return Removal{}, err
	}
	s.undoAppend(op, &mark)
	return removal, nil
}

// An appendMark is what it takes to reverse an append.
type appendMark struct {
	lastID, topID ID
	added         int64
	size, dataLen int
	reshaped      *endOfStream // set if the append did more than extend the tail
}

type endOfStream struct {
	segments    int
	last        *segment
	tail        tail
	nextOrdinal int64
	sealedBytes int64
}

func (s *Stream) undoAppend(op *Op, mark *appendMark) {
	if op.Undo != nil {
		kept := *mark
		op.Undo.Push(func() { s.unappend(kept) })
	}
}

func (s *Stream) append(op *Op, id ID, fields [][]byte, mark *appendMark) {
	size := fieldsSize(fields)
	mark.lastID, mark.topID, mark.added, mark.size, mark.dataLen = s.counters.LastID, s.TopID(), s.counters.Added, size, len(s.tail.data)
	need, limit := maxEncodedSize(fields, size), op.chunkBytes()
	g := s.openSegment()
	if g == nil || g.owner != s.owner || g.hi != g.slots || s.tail.size()+need > limit {
		mark.reshaped = s.reshapeEnd(op, id, need)
		g = s.segments[len(s.segments)-1]
	}
	// Room for the offsets is kept too, so that sealing copies nothing else.
	if used := s.tail.size(); used+need > cap(s.tail.data) {
		size := max(used+used/2, s.drainedBytes) + need
		s.tail.data, s.drainedBytes = append(make([]byte, 0, max(min(size, limit), need)), s.tail.data...), 0
		s.tail.offsets = slices.Grow(s.tail.offsets, 2*(cap(s.tail.data)-used)/max(need-maxHeadBytes, 16))
	}
	s.tail.append(id.Ms-g.baseMs, id.Seq, fields)

	g.slots++
	g.hi, g.last = g.slots, id
	g.live++
	g.bytes += int64(size)
	s.length++
	s.bytes += int64(size)
	s.nextOrdinal++
	s.counters.LastID = id
	s.counters.Added = min(s.counters.Added, math.MaxInt64-1) + 1 // XSETID can put it at the top
	s.appends++
}

func (t *tail) size() int { return len(t.data) + len(t.offsets) }

func (s *Stream) openSegment() *segment {
	if len(s.tail.offsets) == 0 {
		return nil
	}
	return s.segments[len(s.segments)-1]
}

// reshapeEnd leaves an open segment, owned by s, that can take the entry.
func (s *Stream) reshapeEnd(op *Op, id ID, need int) *endOfStream {
	end := &endOfStream{segments: len(s.segments), tail: s.tail, nextOrdinal: s.nextOrdinal, sealedBytes: s.sealedBytes}
	if end.segments == 0 {
		s.nextOrdinal = 0
	} else {
		end.last = s.segments[end.segments-1]
		// Redis frees a node once it is empty, and starts the next one afresh.
		s.nextOrdinal = min(s.nextOrdinal, nodeEnd(end.last.ordinal+int64(end.last.hi)-1, op.nodeEntries()))
	}
	if s.openSegment() != nil {
		g := s.copySegment(end.segments - 1)
		if slots := int(s.nextOrdinal - g.ordinal); slots < int(g.slots) {
			s.tail.offsets = slices.Clip(s.tail.offsets[:2*slots])
			for slot := slots; slot < int(g.slots); slot++ {
				g.holes[slot>>6] &^= 1 << (slot & 63)
			}
			g.slots = int32(slots)
		}
		// After XSETID a deleted entry may be above the new one.
		b := block{s.tail.data, s.tail.offsets, g.baseMs}
		full := s.tail.size()+need > op.chunkBytes()
		if !full && b.id(int(g.slots)-1).Less(id) {
			return end
		}
		s.seal(op, g)
		if size := op.chunkBytes(); full && need < size {
			if need > size/32 {
				size -= size % need
			}
			s.tail.data = make([]byte, 0, size)
			s.tail.offsets = make([]byte, 0, min(2*int(g.slots), maxBlockBytes/4)+16)
		}
	}
	s.segments = append(s.segments, &segment{owner: s.owner, first: id, baseMs: id.Ms, ordinal: s.nextOrdinal})
	return end
}

// seal turns the tail into the chunk of g, the open segment.
func (s *Stream) seal(op *Op, g *segment) {
	var data []byte
	if size := s.tail.size(); cap(s.tail.data) >= size && cap(s.tail.data)-size <= size/32 {
		data = append(s.tail.data, s.tail.offsets...)
	} else {
		data = slices.Concat(s.tail.data, s.tail.offsets)
	}
	g.chunk = chunk.Seal(data)
	s.sealedBytes += int64(len(data))
	op.keep(g.chunk, data)
	s.tail = tail{}
}

func (s *Stream) unappend(mark appendMark) {
	s.length--
	s.bytes -= int64(mark.size)
	s.counters.LastID, s.counters.Added = mark.lastID, mark.added
	s.voidCounts()
	if end := mark.reshaped; end != nil {
		clear(s.segments[end.segments:])
		s.segments, s.tail, s.nextOrdinal = s.segments[:end.segments], end.tail.clipped(), end.nextOrdinal
		s.sealedBytes = end.sealedBytes
		if end.last != nil {
			s.segments[end.segments-1] = end.last
		}
		return
	}
	g := s.own(&Op{}, len(s.segments)-1)
	g.slots--
	g.hi, g.last = g.slots, mark.topID
	g.live--
	g.bytes -= int64(mark.size)
	s.nextOrdinal--
	s.tail = tail{data: s.tail.data[:mark.dataLen], offsets: s.tail.offsets[:2*g.slots]}.clipped()
}
