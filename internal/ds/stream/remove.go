package stream

// Delete removes an entry, as XDEL does, and reports whether it was there.
func (s *Stream) Delete(op *Op, id ID) (bool, error) {
	ok, err := s.remove(op, id)
	if ok && s.counters.MaxDeletedID.Less(id) {
		set(op.Undo, &s.counters.MaxDeletedID, id)
	}
	return ok, err
}

// A Removal names the entries that a trim takes.
type Removal struct {
	Through ID   // every entry up to here
	IDs     []ID // and these
	Rest    ID   // if not 0-0, the trim has yet to look at the entries from here on
}

// Empty reports whether r names nothing.
func (r *Removal) Empty() bool { return r.Through == ID{} && len(r.IDs) == 0 }

// Remove carries out r and returns the number of entries removed.
func (s *Stream) Remove(op *Op, r *Removal) (int, error) {
	if err := s.Pin(op, r.IDs); err != nil {
		return 0, err
	}
	before := s.length
	if err := s.removeThrough(op, r.Through); err != nil {
		return 0, err
	}
	for _, id := range r.IDs {
		if _, err := s.remove(op, id); err != nil {
			return 0, err
		}
	}
	return before - s.length, nil
}

func (s *Stream) remove(op *Op, id ID) (bool, error) {
	var b block
	at, ok, err := s.find(op, id, &b)
	if !ok {
		return false, err
	}
	if s.settings.MaxBacklog > 0 {
		for _, group := range s.groups {
			if group.lastID.Less(id) {
				group.countRead(1)
			}
		}
	}
	s.saveTotals(op)
	if s.segments[at.segment].live == 1 {
		s.dropSegments(op, at.segment, at.segment+1)
		return true, nil
	}
	g := s.own(op, at.segment)
	s.discount(g, b.size(at.slot))
	if at.slot == int(g.lo) {
		g.advance(&b, at.slot+1)
		return true, nil
	}
	g.punch(at.slot)
	if at.slot == int(g.hi)-1 {
		last := g.liveBefore(at.slot)
		g.hi, g.last = int32(last+1), b.id(last)
	}
	return true, nil
}

// cutAbove returns the first segment that has an entry above id, and its
// block if it also has one that is not.
func (s *Stream) cutAbove(op *Op, id ID) (i int, b block, err error) {
	above, ok := id.Next()
	if !ok {
		return len(s.segments), b, nil
	}
	if i = s.segmentFrom(above); i < len(s.segments) && s.segments[i].first.Less(above) {
		b, err = s.block(op, s.segments[i])
	}
	return i, b, err
}

func (s *Stream) removeThrough(op *Op, id ID) error {
	if s.length == 0 || id.Less(s.FirstID()) {
		return nil
	}
	whole, b, err := s.cutAbove(op, id)
	if err != nil {
		return err
	}
	s.saveTotals(op)
	if whole > 0 {
		s.dropSegments(op, 0, whole)
	}
	if b.data == nil {
		return nil
	}
	g := s.own(op, 0)
	var e Entry
	for slot := int(g.lo); ; slot = g.liveFrom(slot + 1) {
		if b.read(slot, &e); id.Less(e.ID) {
			g.lo, g.first = int32(slot), e.ID
			return nil
		}
		s.discount(g, e.size())
	}
}

func (g *segment) advance(b *block, slot int) {
	slot = g.liveFrom(slot)
	g.lo, g.first = int32(slot), b.id(slot)
}

func (s *Stream) discount(g *segment, bytes int64) {
	g.live--
	g.bytes -= bytes
	s.length--
	s.bytes -= bytes
}

func (s *Stream) saveTotals(op *Op) {
	if op.Undo != nil {
		length, bytes, sealedBytes := s.length, s.bytes, s.sealedBytes
		op.Undo.Push(func() {
			s.length, s.bytes, s.sealedBytes = length, bytes, sealedBytes
			s.voidCounts()
		})
	}
}
