package dict

import (
	"math"
	"slices"
	"unsafe"
)

// noHandle marks a long value that has no blob yet.
const noHandle = math.MaxUint16

// side holds what a page's arena cannot: anything with a pointer.
type side[R comparable] struct {
	refs      slab[R]
	blobs     slab[blob]
	blobBytes int
}

// A blob is a long key or value. Copying a page does not copy its blobs.
type blob struct {
	bytes  []byte
	shared bool // with a clone
}

func (b *blob) unshare() {
	if b.shared {
		*b = blob{bytes: slices.Clip(slices.Clone(b.bytes))}
	}
}

func (p *page[R]) needSide() *side[R] {
	if p.side == nil {
		p.side = new(side[R])
	}
	return p.side
}

func (p *page[R]) addRef(ref R) uint16 { return p.needSide().refs.add(ref) }

func (p *page[R]) addBlob(b blob) uint16 {
	p.needSide().blobBytes += len(b.bytes)
	return p.side.blobs.add(b)
}

func (s *side[R]) removeBlob(handle uint16) {
	s.blobBytes -= len(s.blobs.items[handle].bytes)
	s.blobs.remove(handle)
}

func (s *side[R]) bytes() int { return s.refs.bytes() + s.blobs.bytes() + s.blobBytes }

// forHalf returns an empty side with room for a little over half of s's refs.
func (s *side[R]) forHalf() *side[R] {
	refs := len(s.refs.items) - len(s.refs.free)
	return &side[R]{refs: slab[R]{items: slices.Grow([]R(nil), refs*5/8)}}
}

func (s *side[R]) clone() *side[R] {
	c := &side[R]{s.refs.clone(), s.blobs.clone(), s.blobBytes}
	for i := range c.blobs.items {
		c.blobs.items[i].shared = true
	}
	return c
}

// A slab gives each item a small handle, and reuses those of removed items.
type slab[T any] struct {
	items []T
	free  []uint16
}

func (s *slab[T]) add(item T) uint16 {
	if last := len(s.free) - 1; last >= 0 {
		handle := s.free[last]
		s.items[handle], s.free = item, s.free[:last]
		return handle
	}
	s.items = append(s.items, item)
	return uint16(len(s.items) - 1)
}

func (s *slab[T]) remove(handle uint16) {
	var zero T
	s.items[handle] = zero
	s.free = append(s.free, handle)
}

func (s *slab[T]) bytes() int { return cap(s.items) * int(unsafe.Sizeof(s.items[0])) }

func (s *slab[T]) clone() slab[T] { return slab[T]{slices.Clone(s.items), slices.Clone(s.free)} }
