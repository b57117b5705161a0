package list

// Clone returns a copy that shares the sealed chunks.
func (l *List) Clone() *List {
	c := l.slice(0, l.len)
	return &c
}

// slice returns a list of the elements in a range.
func (l *List) slice(from, to int) List {
	l.checkRange(from, to)
	c := List{len: to - from, chunkBytes: l.chunkBytes}
	c.ends[Head].reversed = true
	middleStart, tailStart := l.ends[Head].len(), l.tailStart()
	for e, start := range [...]int{Head: 0, Tail: tailStart} {
		b := &l.ends[e]
		if i, j := max(from-start, 0), min(to-start, b.len()); i < j {
			s := b.slice(i, j)
			c.ends[e] = b.copyOf(s, b.page.size(s))
		}
	}
	if from, to = max(from, middleStart), min(to, tailStart); from < to {
		i, skipped := l.middle.find(from - middleStart)
		j, lastOffset := l.middle.find(to - 1 - middleStart)
		all := append([]run(nil), l.middle.all()[i:j+1]...)
		all[j-i] = all[j-i].part(0, lastOffset+1)
		all[0] = all[0].part(skipped, all[0].len())
		c.middle = runs{buf: all, hi: len(all), bytes: shares(all)}
	}
	return c
}

// Saved is a range of a list as it once was.
type Saved struct {
	before, after int // how many elements lay on either side
	elements      List
}

// Save prepares the inverse of any change that leaves alone the elements
// before position from and those from position to on. The range is empty for a
// push or an insertion.
func (l *List) Save(from, to int) Saved {
	return Saved{before: from, after: l.len - to, elements: l.slice(from, to)}
}

// Restore undoes the change that followed Save, once any later ones are
// undone. It uses up s.
func (l *List) Restore(s *Saved) {
	old, changed := &s.elements, l.len-s.before-s.after
	// Undoing a push or a small pop need not break up the open end.
	if len(old.middle.all()) == 0 && (s.before == 0 || s.after == 0) {
		e := Head
		if s.before > 0 {
			e = Tail
		}
		l.Drop(e, changed)
		for elem := range (Elements{old.ends[:]}).From(e.Opposite()) {
			l.Push(e, elem)
		}
		return
	}
	if s.before < l.ends[Head].len() {
		l.sealEnd(Head)
	}
	if s.after < l.ends[Tail].len() {
		l.sealEnd(Tail)
	}
	old.sealEnd(Head)
	old.sealEnd(Tail)
	from := s.before - l.ends[Head].len()
	i := l.middle.split(from)
	l.middle.replace(i, l.middle.split(from+changed), old.middle.all()...)
	l.len += old.len - changed
}
