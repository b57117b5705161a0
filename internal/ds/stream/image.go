package stream

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// A SegmentImage is a segment as a checkpoint stores it, so that loading a
// stream reads no sealed chunk.
type SegmentImage struct {
	Index []byte
	Chunk *chunk.Chunk // nil for the open segment, whose bytes end Index
}

// indexNumbers is how many uvarints start an index. The words of the holes follow.
const indexNumbers = 12

var errBadImage = errors.New("stream: malformed segment index")

// SegmentImages yields the segments in order. Each Index is valid until the next.
func (s *Stream) SegmentImages() iter.Seq[SegmentImage] {
	return func(yield func(SegmentImage) bool) {
		var index []byte
		for _, g := range s.segments {
			index = index[:0]
			for _, n := range [indexNumbers]uint64{
				g.baseMs, g.first.Ms - g.baseMs, g.first.Seq, g.last.Ms - g.baseMs, g.last.Seq, uint64(g.ordinal), uint64(g.bytes),
				uint64(g.slots), uint64(g.live), uint64(g.lo), uint64(g.hi), uint64(len(g.holes)),
			} {
				index = binary.AppendUvarint(index, n)
			}
			for _, word := range g.holes {
				index = binary.LittleEndian.AppendUint64(index, word)
			}
			if g.chunk == nil {
				index = append(append(index, s.tail.data...), s.tail.offsets...)
			}
			if !yield(SegmentImage{index, g.chunk}) {
				return
			}
		}
	}
}

// RestoreSegment appends a segment to a stream that is being loaded. The
// counters are restored apart. A malformed image is an error or a panic.
func (s *Stream) RestoreSegment(image SegmentImage) error {
	var n [indexNumbers]uint64
	rest := image.Index
	for i := range n {
		n[i], rest = cutUvarint(rest)
	}
	g := &segment{
		owner: s.owner, chunk: image.Chunk, baseMs: n[0], first: ID{n[0] + n[1], n[2]}, last: ID{n[0] + n[3], n[4]},
		ordinal: int64(n[5]), bytes: int64(n[6]), slots: int32(n[7]), live: int32(n[8]), lo: int32(n[9]), hi: int32(n[10]),
	}
	holeWords := n[11]
	if rest == nil || holeWords > uint64(len(rest)/8) || s.openSegment() != nil ||
		g.live <= 0 || g.lo < 0 || g.lo >= g.hi || g.hi > g.slots || !s.TopID().Less(g.first) {
		return errBadImage
	}
	for range holeWords {
		g.holes, rest = append(g.holes, binary.LittleEndian.Uint64(rest)), rest[8:]
	}
	if g.chunk == nil {
		split := len(rest) - 2*int(g.slots)
		if split <= 0 {
			return errBadImage
		}
		s.tail = tail{data: slices.Clone(rest[:split]), offsets: slices.Clone(rest[split:])}
	} else {
		s.sealedBytes += int64(g.chunk.Len())
	}
	// A chunk that is on disk stays there: its checksum vouches for what it holds.
	if b, err := s.block(&Op{Loader: chunk.IfResident{}}, g); err == nil && !g.indexes(&b) {
		return errBadImage
	}
	s.segments = append(s.segments, g)
	s.length += int(g.live)
	s.bytes += g.bytes
	s.nextOrdinal = g.ordinal + int64(g.slots)
	return nil
}

// indexes reports whether b holds the entries that g says. Offsets and lengths
// that lead out of b panic here, while a replay can still refuse them.
func (g *segment) indexes(b *block) bool {
	var e Entry
	live, bytes := g.live, g.bytes
	for slot := range int(g.slots) {
		before := e.ID
		if b.read(slot, &e); !before.Less(e.ID) || e.pairs <= 0 || e.pairs > len(e.values) {
			return false
		}
		if size := e.size(); slot >= int(g.lo) && slot < int(g.hi) && !g.isHole(slot) {
			live, bytes = live-1, bytes-size
		}
	}
	first, last := int(g.lo), int(g.hi)-1
	return live == 0 && bytes == 0 && !g.isHole(first) && !g.isHole(last) && b.id(first) == g.first && b.id(last) == g.last
}

// Chunks yields the sealed chunks in order.
func (s *Stream) Chunks() iter.Seq[*chunk.Chunk] {
	return func(yield func(*chunk.Chunk) bool) {
		for _, g := range s.segments {
			if g.chunk != nil && !yield(g.chunk) {
				return
			}
		}
	}
}
