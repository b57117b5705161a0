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

// segmentHeader starts an index. The words of the holes follow.
type segmentHeader struct {
	First, Last         ID
	BaseMs              uint64
	Ordinal, Bytes      int64
	Slots, Live, Lo, Hi int32
	HoleWords           uint32
}

var errBadImage = errors.New("stream: malformed segment index")

// SegmentImages yields the segments in order. Each Index is valid until the next.
func (s *Stream) SegmentImages() iter.Seq[SegmentImage] {
	return func(yield func(SegmentImage) bool) {
		var index []byte
		for _, g := range s.segments {
			h := segmentHeader{g.first, g.last, g.baseMs, g.ordinal, g.bytes, g.slots, g.live, g.lo, g.hi, uint32(len(g.holes))}
			index, _ = binary.Append(index[:0], binary.LittleEndian, &h)
			index, _ = binary.Append(index, binary.LittleEndian, g.holes)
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
// counters are restored apart.
func (s *Stream) RestoreSegment(image SegmentImage) error {
	var h segmentHeader
	n, err := binary.Decode(image.Index, binary.LittleEndian, &h)
	if err != nil || int(h.HoleWords) > (len(image.Index)-n)/8 || s.openSegment() != nil ||
		h.Live <= 0 || h.Lo < 0 || h.Lo >= h.Hi || h.Hi > h.Slots || !s.TopID().Less(h.First) {
		return errBadImage
	}
	g := &segment{s.owner, image.Chunk, h.First, h.Last, h.BaseMs, h.Ordinal, h.Bytes, nil, h.Slots, h.Live, h.Lo, h.Hi}
	rest := image.Index[n:]
	for range h.HoleWords {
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
	s.segments = append(s.segments, g)
	s.length += int(g.live)
	s.bytes += g.bytes
	s.nextOrdinal = g.ordinal + int64(g.slots)
	return nil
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
