package stream

import "math"

// All is a limit that never binds.
const All = math.MaxInt

// Range appends to dst up to limit entries from from to to, inclusive.
func (s *Stream) Range(op *Op, dst []Entry, from, to ID, limit int) ([]Entry, error) {
	for i := s.segmentFrom(from); i < len(s.segments) && limit > 0; i++ {
		g := s.segments[i]
		if to.Less(g.first) {
			break
		}
		b, err := s.block(op, g)
		if err != nil {
			return dst, err
		}
		lo, hi := g.span(&b, from, to)
		for slot := lo; slot < hi && limit > 0; slot++ {
			if !g.isHole(slot) {
				dst = append(dst, Entry{})
				b.read(slot, &dst[len(dst)-1])
				limit--
			}
		}
	}
	return dst, nil
}

// ReverseRange is Range from the high end down.
func (s *Stream) ReverseRange(op *Op, dst []Entry, from, to ID, limit int) ([]Entry, error) {
	for i := min(s.segmentFrom(to), len(s.segments)-1); i >= 0 && limit > 0; i-- {
		g := s.segments[i]
		if g.last.Less(from) {
			break
		}
		if to.Less(g.first) {
			continue
		}
		b, err := s.block(op, g)
		if err != nil {
			return dst, err
		}
		lo, hi := g.span(&b, from, to)
		for slot := hi - 1; slot >= lo && limit > 0; slot-- {
			if !g.isHole(slot) {
				dst = append(dst, Entry{})
				b.read(slot, &dst[len(dst)-1])
				limit--
			}
		}
	}
	return dst, nil
}

// span returns the slots of g's block whose IDs are from from to to.
func (g *segment) span(b *block, from, to ID) (lo, hi int) {
	lo, hi = int(g.lo), int(g.hi)
	if g.first.Less(from) {
		lo = b.search(lo, hi, from)
	}
	if to.Less(g.last) {
		above, _ := to.Next()
		hi = b.search(lo, hi, above)
	}
	return lo, hi
}

// Get returns the entry with the given ID. It has no fields if there is none.
func (s *Stream) Get(op *Op, id ID) (Entry, error) {
	e := Entry{ID: id}
	var b block
	at, ok, err := s.find(op, id, &b)
	if ok {
		b.read(at.slot, &e)
	}
	return e, err
}

// Pin loads what Get and Delete need for ids.
func (s *Stream) Pin(op *Op, ids []ID) error {
	for _, id := range ids {
		if i, ok := s.segmentOf(op, id); ok && s.segments[i].chunk != nil {
			if _, err := op.load(s.segments[i].chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

// segmentOf returns the segment whose range includes id.
func (s *Stream) segmentOf(op *Op, id ID) (int, bool) {
	i := op.hint.segment
	if i >= len(s.segments) || id.Less(s.segments[i].first) || s.segments[i].last.Less(id) {
		i = s.segmentFrom(id)
		op.hint.segment = i
	}
	return i, i < len(s.segments) && !id.Less(s.segments[i].first)
}

// find locates a live entry and sets b to its block.
func (s *Stream) find(op *Op, id ID, b *block) (at position, ok bool, err error) {
	i, ok := s.segmentOf(op, id)
	if !ok {
		return at, false, nil
	}
	g := s.segments[i]
	if *b, err = s.block(op, g); err != nil {
		return at, false, err
	}
	slot := op.hint.slot
	if slot < int(g.lo) || slot >= int(g.hi) || b.id(slot) != id {
		if slot = b.search(int(g.lo), int(g.hi), id); b.id(slot) != id {
			return at, false, nil
		}
	}
	op.hint.slot = slot + 1
	return position{i, slot}, !g.isHole(slot), nil
}

// countAbove returns the number of entries above id.
func (s *Stream) countAbove(op *Op, id ID) (int, error) {
	from, ok := id.Next()
	if !ok || s.TopID().Less(from) {
		return 0, nil
	}
	i, below := s.segmentFrom(from), 0
	if g := s.segments[i]; g.first.Less(from) {
		b, err := s.block(op, g)
		if err != nil {
			return 0, err
		}
		below = g.countLive(int(g.lo), b.search(int(g.lo), int(g.hi), from))
	}
	for _, g := range s.segments[:i] {
		below += int(g.live)
	}
	return s.length - below, nil
}
