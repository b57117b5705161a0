package list

import (
	"sort"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// pieceBytes is the size of the pieces that a chunk is cut into when it is
// first edited, so that further edits copy little.
func (l *List) pieceBytes() int { return min(l.chunkBytes/2, 2<<10) }

// editable reports whether a page's worth of size bytes is edited as a whole.
// The margin keeps a piece from being cut again at each insertion.
func (l *List) editable(size int) bool { return size <= 2*l.pieceBytes() }

// Set replaces the element at position i.
func (l *List) Set(ld chunk.Loader, i int, elem []byte) error { return l.put(ld, i, 1, elem) }

// Insert adds elem so that it has position i.
func (l *List) Insert(ld chunk.Loader, i int, elem []byte) error {
	switch i {
	case 0:
		l.Push(Head, elem)
	case l.len:
		l.Push(Tail, elem)
	default:
		return l.put(ld, i, 0, elem)
	}
	return nil
}

// put writes elem at position i, in place of 0 or 1 elements.
func (l *List) put(ld chunk.Loader, i, replaced int, elem []byte) error {
	l.checkRange(i, i+1)
	if e, offset, ok := l.inEnd(i); ok {
		b := &l.ends[e]
		if old := b.page.at(b.index(offset)); replaced == 1 && len(old) == len(elem) {
			copy(old, elem)
			return nil
		}
		if size := b.size() + len(elem) + slotBytes; l.editable(size) {
			before, after := b.around(offset, offset+replaced)
			edited := b.copyOf(before, size)
			edited.push(elem)
			edited.extend(b.page, after)
			*b = edited
			l.len += 1 - replaced
			return nil
		}
		l.sealEnd(e)
	}

	index, offset := l.middle.find(i - l.ends[Head].len())
	r := l.middle.all()[index]
	w := l.newRewriter(ld)
	if err := w.begin(r, len(elem)+slotBytes); err != nil {
		return err
	}
	before, after := r.around(offset, offset+replaced)
	w.keep(before)
	w.add(elem)
	w.keep(after)
	w.end()
	l.middle.replace(index, index+1, w.out...)
	l.len += 1 - replaced
	return nil
}

// around returns what the page has of s before and after s's elements i to j.
func (s span) around(i, j int) (before, after span) {
	gap := s.slice(i, j)
	return span{s.from, gap.from, s.reversed}, span{gap.to, s.to, s.reversed}
}

// without calls keep, in page order, with what is left of s between the given
// positions. They ascend, and s's first element has position first.
func (s span) without(positions []int, first int, keep func(span)) {
	for k := range positions {
		if s.reversed {
			k = len(positions) - 1 - k
		}
		at := positions[k] - first
		before, after := s.around(at, at+1)
		keep(before)
		if s = after; !s.reversed {
			first += at + 1
		}
	}
	keep(s)
}

// Remove removes the elements at the given positions, which must ascend.
func (l *List) Remove(ld chunk.Loader, positions []int) error {
	if len(positions) == 0 {
		return nil
	}
	first, last := positions[0], positions[len(positions)-1]
	l.checkRange(first, last+1)
	switch len(positions) {
	case last + 1:
		l.Drop(Head, len(positions))
		return nil
	case l.len - first:
		l.Drop(Tail, len(positions))
		return nil
	}
	head, tail := &l.ends[Head], &l.ends[Tail]
	if first < head.len() && !l.editable(head.size()) {
		l.sealEnd(Head)
	}
	if last >= l.tailStart() && !l.editable(tail.size()) {
		l.sealEnd(Tail)
	}
	tailStart := l.tailStart()
	i, j := sort.SearchInts(positions, head.len()), sort.SearchInts(positions, tailStart)
	if err := l.removeSealed(ld, positions[i:j]); err != nil {
		return err
	}
	head.remove(positions[:i], 0)
	tail.remove(positions[j:], tailStart)
	l.len -= len(positions)
	return nil
}

// remove closes up the page over the elements at the given positions.
func (b *buffer) remove(positions []int, first int) {
	if len(positions) > 0 {
		s := b.span
		b.to = b.from
		s.without(positions, first, func(kept span) { b.extend(b.page, kept) })
	}
}

func (l *List) removeSealed(ld chunk.Loader, positions []int) error {
	if len(positions) == 0 {
		return nil
	}
	from, offset := l.middle.find(positions[0] - l.ends[Head].len())
	first, to := positions[0]-offset, from
	w := l.newRewriter(ld)
	for ; len(positions) > 0; to++ {
		r := l.middle.all()[to]
		switch n := sort.SearchInts(positions, first+r.len()); n {
		case 0:
			w.out = append(w.out, r)
		case r.len():
			positions = positions[n:]
		default:
			if err := w.begin(r, 0); err != nil {
				return err
			}
			r.without(positions[:n], first, w.keep)
			w.end()
			positions = positions[n:]
		}
		first += r.len()
	}
	l.middle.replace(from, to, w.out...)
	return nil
}
