package list

import (
	"encoding/binary"
	"iter"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// A view is elements of a page that is in memory. It is never written through.
type view = buffer

// part returns the k-th part of the list: the head, each run, then the tail.
func (l *List) part(ld chunk.Loader, k int) (view, error) {
	all := l.middle.all()
	switch k {
	case 0:
		return l.ends[Head], nil
	case len(all) + 1:
		return l.ends[Tail], nil
	}
	p, err := ld.Load(all[k-1].chunk)
	return view{p, all[k-1].span}, err
}

// locate returns the part that holds position i, and i's place in it.
func (l *List) locate(i int) (k, offset int) {
	if e, offset, ok := l.inEnd(i); ok {
		return int(e) * (len(l.middle.all()) + 1), offset
	}
	k, offset = l.middle.find(i - l.ends[Head].len())
	return k + 1, offset
}

// inEnd returns the open end that holds position i, if any, and i's place in it.
func (l *List) inEnd(i int) (e End, offset int, ok bool) {
	if i < l.ends[Head].len() {
		return Head, i, true
	}
	offset = i - l.tailStart()
	return Tail, offset, offset >= 0
}

// tailStart returns the position of the first element of the open tail.
func (l *List) tailStart() int { return l.len - l.ends[Tail].len() }

// At returns the element at position i.
func (l *List) At(ld chunk.Loader, i int) ([]byte, error) {
	l.checkRange(i, i+1)
	if e, offset, ok := l.inEnd(i); ok {
		b := &l.ends[e]
		return b.page.at(b.index(offset)), nil
	}
	k, offset := l.middle.find(i - l.ends[Head].len())
	r := &l.middle.all()[k]
	p, err := ld.Load(r.chunk)
	if err != nil {
		return nil, err
	}
	return page(p).at(r.index(offset)), nil
}

// Peek returns the element at one end of a list that is not empty.
func (l *List) Peek(ld chunk.Loader, e End) ([]byte, error) {
	if e == Head {
		return l.At(ld, 0)
	}
	return l.At(ld, l.len-1)
}

// Elements is a range of a list with its chunks loaded.
type Elements struct{ views []view }

// Read loads the elements in a range.
func (l *List) Read(ld chunk.Loader, from, to int) (Elements, error) {
	l.checkRange(from, to)
	if from == to {
		return Elements{}, nil
	}
	first, skipped := l.locate(from)
	last, lastOffset := l.locate(to - 1)
	views := make([]view, last-first+1)
	for i := range views {
		// Read-ahead follows the order of loads, which for pops at the tail is backwards.
		if from > 0 && to == l.len {
			i = len(views) - 1 - i
		}
		var err error
		if views[i], err = l.part(ld, first+i); err != nil {
			return Elements{}, err
		}
	}
	views[last-first].span = views[last-first].slice(0, lastOffset+1)
	views[0].span = views[0].slice(skipped, views[0].len())
	return Elements{views}, nil
}

// SpilledBytes returns the size of the chunks on disk that hold a range which
// is not empty. It leaves out the first, without which nothing could be read.
func (l *List) SpilledBytes(from, to int) (bytes int64) {
	first, _ := l.locate(from)
	last, _ := l.locate(to - 1)
	all := l.middle.all()
	for k := max(first, 1); k < min(last, len(all)); k++ {
		if c := all[k].chunk; c != all[k-1].chunk && c.Spilled() {
			bytes += int64(c.Len())
		}
	}
	return bytes
}

// From yields the elements, starting with the one nearest to the given end.
func (es Elements) From(e End) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := range es.views {
			if e == Tail {
				i = len(es.views) - 1 - i
			}
			v := es.views[i]
			v.reversed = v.reversed != (e == Tail)
			for k := range v.len() {
				if !yield(v.page.at(v.index(k))) {
					return
				}
			}
		}
	}
}

// Find calls found with the position of each element that equals elem among
// the n nearest to an end, nearest first, until found returns false. It holds
// one chunk at a time.
func (l *List) Find(ld chunk.Loader, elem []byte, e End, n int, found func(position int) bool) error {
	l.checkRange(0, n)
	k, first, step := 0, 0, 1
	if e == Tail {
		k, first, step = len(l.middle.all())+1, l.len-1, -1
	}
	for seen := 0; seen < n; k += step {
		v, err := l.part(ld, k)
		if err != nil {
			return err
		}
		v.reversed = v.reversed != (e == Tail)
		v.span = v.slice(0, min(v.len(), n-seen))
		for i := v.search(elem, 0); i < v.len(); i = v.search(elem, i+1) {
			if !found(first + step*(seen+i)) {
				return nil
			}
		}
		seen += v.len()
	}
	return nil
}

// search returns the place of the first element from place i on that equals
// elem, or the view's length.
func (b *buffer) search(elem []byte, i int) int {
	// Job IDs share a length and often a prefix. Their last eight bytes tell
	// them apart, and take only one slot to find.
	const word = 8
	var suffix uint64
	for k, c := range elem[max(0, len(elem)-word):] {
		suffix |= uint64(c) << (8 * k)
	}
	unused := 8 * max(0, word-len(elem))

	p, n := b.page, b.len()
	index, step := b.index(i), 1
	if b.reversed {
		step = -1
	}
	for ; i < n; i, index = i+1, index+step {
		if end := p.start(index + 1); end >= word && binary.LittleEndian.Uint64(p[end-word:])>>unused != suffix {
			continue
		}
		if string(p.at(index)) == string(elem) {
			break
		}
	}
	return i
}
