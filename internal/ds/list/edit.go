package list

import (
	"slices"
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
	w, err := l.rewrite(ld, r, len(elem)+slotBytes, nil)
	if err != nil {
		return err
	}
	before, after := r.around(offset, offset+replaced)
	w.keep(before)
	w.add(elem)
	w.keep(after)
	l.middle.replace(index, index+1, w.finish()...)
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
	var with []run
	for ; len(positions) > 0; to++ {
		r := l.middle.all()[to]
		switch n := sort.SearchInts(positions, first+r.len()); n {
		case 0:
			with = append(with, r)
		case r.len():
			positions = positions[n:]
		default:
			w, err := l.rewrite(ld, r, 0, with)
			if err != nil {
				return err
			}
			r.without(positions[:n], first, w.keep)
			with, positions = w.finish(), positions[n:]
		}
		first += r.len()
	}
	l.middle.replace(from, to, with...)
	return nil
}

// A rewriter builds the runs that replace an edited one, in page order. A
// chunk that is in memory is copied into pieces, which frees what is removed.
// One that is on disk stays there, named by narrower runs: otherwise one LREM
// could pull a whole backlog into memory. Nor is one large element copied.
type rewriter struct {
	old        run
	page       page // nil if the chunk is not copied
	piece      buffer
	pieceBytes int
	out        []run
	firstOut   int
}

// rewrite starts on r, which will gain up to extra bytes. The new runs are
// appended to out.
func (l *List) rewrite(ld chunk.Loader, r run, extra int, out []run) (w rewriter, err error) {
	w = rewriter{old: r, out: out, firstOut: len(out)}
	if r.chunk.Resident() == 0 || r.len() == 1 && r.chunk.Len() > l.chunkBytes/2 {
		return w, nil
	}
	if w.page, err = ld.Load(r.chunk); err != nil {
		return w, err
	}
	if w.pieceBytes = w.page.size(r.span) + extra; !l.editable(w.pieceBytes) {
		w.pieceBytes = l.pieceBytes()
	}
	return w, nil
}

// keep carries over some of the old run's elements.
func (w *rewriter) keep(s span) {
	if w.page == nil {
		if s.len() > 0 {
			w.out = append(w.out, run{chunk: w.old.chunk, span: s})
		}
		return
	}
	for from, to := int(s.from), int(s.to); from < to; {
		elem := w.page.at(from)
		w.add(elem)
		from++
		room := w.piece.free()
		fit := sort.Search(to-from, func(k int) bool { return w.page.size(spanOf(from, from+k+1)) > room })
		if fit > 0 {
			w.piece.extend(w.page, spanOf(from, from+fit))
			from += fit
		}
	}
}

func (w *rewriter) add(elem []byte) {
	if need := len(elem) + slotBytes; need > w.piece.free() {
		w.flush()
		if need > w.pieceBytes {
			w.out = append(w.out, seal(pageOf(elem), spanOf(0, 1)))
			return
		}
		w.piece = newBuffer(w.pieceBytes, w.old.reversed)
	}
	w.piece.push(elem)
}

func (w *rewriter) flush() {
	switch b := &w.piece; {
	case b.len() == 0:
	case b.free() > len(b.page)/4:
		w.out = append(w.out, seal(b.take()))
	default:
		w.out = append(w.out, seal(b.page, b.span))
	}
	w.piece = buffer{}
}

// finish returns the runs, in list order.
func (w *rewriter) finish() []run {
	w.flush()
	if w.old.reversed {
		slices.Reverse(w.out[w.firstOut:])
	}
	return w.out
}
