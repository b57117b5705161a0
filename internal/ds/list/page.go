package list

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const (
	slotBytes    = 2
	maxPageBytes = 1 << (8 * slotBytes)
)

// A page holds elements end to end, and a table of where each one ends, which
// grows from the back:
//
//	| element 0 | element 1 | ... free ... | slot 1 | slot 0 |
//
// A page longer than maxPageBytes holds one element, and its slot is unused.
type page []byte

// start returns the offset of element i, which is where the one before ends.
func (p page) start(i int) int {
	if i == 0 {
		return 0
	}
	if len(p) > maxPageBytes {
		return len(p) - slotBytes
	}
	return int(binary.LittleEndian.Uint16(p[len(p)-slotBytes*i:]))
}

func (p page) setStart(i, offset int) {
	binary.LittleEndian.PutUint16(p[len(p)-slotBytes*i:], uint16(offset))
}

func (p page) at(i int) []byte {
	end := p.start(i + 1)
	return p[p.start(i):end:end]
}

// holds reports whether the first n slots mark off elements.
func (p page) holds(n int) bool {
	for i := range n {
		if p.start(i) > p.start(i+1) {
			return false
		}
	}
	return p.size(spanOf(0, n)) <= len(p)
}

// size returns the bytes that the elements in s take, with their slots.
func (p page) size(s span) int {
	return p.start(int(s.to)) - p.start(int(s.from)) + slotBytes*s.len()
}

// pageOf returns a page that holds just elem.
func pageOf(elem []byte) page {
	p := page(bytes.Join([][]byte{elem, make([]byte, slotBytes)}, nil))
	p.setStart(1, len(elem))
	return p
}

// A span is the elements of a page that are part of a list.
type span struct {
	from, to uint16
	// reversed means that the list has them last to first. Elements pushed at
	// the head are appended to a page like any others.
	reversed bool
}

func spanOf(from, to int) span { return span{from: uint16(from), to: uint16(to)} }

func (s span) len() int { return int(s.to) - int(s.from) }

// index returns where in the page the span's i-th element is.
func (s span) index(i int) int {
	if s.reversed {
		return int(s.to) - 1 - i
	}
	return int(s.from) + i
}

// slice returns the span's elements i to j.
func (s span) slice(i, j int) span {
	if s.reversed {
		return span{s.to - uint16(j), s.to - uint16(i), true}
	}
	return span{s.from + uint16(i), s.from + uint16(j), false}
}

// A buffer is a page that is still being written.
type buffer struct {
	page page
	span
}

// newBuffer returns an empty buffer with room for at least size bytes.
func newBuffer(size int, reversed bool) buffer {
	p := slices.Grow(page(nil), size)
	return buffer{p[:min(cap(p), maxPageBytes)], span{reversed: reversed}}
}

func (b *buffer) size() int { return b.page.size(b.span) }

func (b *buffer) free() int { return len(b.page) - b.page.start(int(b.to)) - slotBytes*int(b.to) }

// push appends elem, for which there must be room.
func (b *buffer) push(elem []byte) {
	start := b.page.start(int(b.to))
	b.to++
	b.page.setStart(int(b.to), start+copy(b.page[start:], elem))
}

// extend appends the elements of src that are in s, in page order. There must
// be room. src may be b's own page, if they move towards its front.
func (b *buffer) extend(src page, s span) {
	from, to, next := int(s.from), int(s.to), int(b.to)
	start, srcStart := b.page.start(next), src.start(from)
	copy(b.page[start:], src[srcStart:src.start(to)])
	slots := b.page[len(b.page)-slotBytes*(next+to-from) : len(b.page)-slotBytes*next]
	copy(slots, src[len(src)-slotBytes*to:])
	if shift := uint16(start - srcStart); shift != 0 {
		for ; len(slots) >= slotBytes; slots = slots[slotBytes:] {
			binary.LittleEndian.PutUint16(slots, binary.LittleEndian.Uint16(slots)+shift)
		}
	}
	b.to += uint16(to - from)
}

// compact takes back the room of elements dropped from the front of the page.
func (b *buffer) compact() {
	if live := b.span; live.from > 0 {
		b.from, b.to = 0, 0
		b.extend(b.page, live)
	}
}

// copyOf returns a buffer of at least size bytes with the elements in s.
func (b *buffer) copyOf(s span, size int) buffer {
	c := newBuffer(size, b.reversed)
	c.extend(b.page, s)
	return c
}

// take empties the buffer, and returns its elements in a page with no room to
// spare.
func (b *buffer) take() (page, span) {
	b.compact()
	s, n := b.span, b.len()
	b.to = 0
	return bytes.Join([][]byte{b.page[:b.page.start(n)], b.page[len(b.page)-slotBytes*n:]}, nil), s
}
