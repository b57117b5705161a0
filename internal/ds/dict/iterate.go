package dict

import (
	"iter"
	"math/rand/v2"
)

// All yields every entry. d must not change meanwhile.
func (d *Dict[R]) All() iter.Seq[Entry[R]] {
	return func(yield func(Entry[R]) bool) {
		for p := range d.pages {
			for at := range p.records {
				if !yield(p.entry(at)) {
					return
				}
			}
		}
	}
}

// Keys is All for the keys alone.
func (d *Dict[R]) Keys(yield func(key []byte) bool) {
	for p := range d.pages {
		for at := range p.records {
			if !yield(p.key(at)) {
				return
			}
		}
	}
}

func (d *Dict[R]) pages(yield func(*page[R]) bool) {
	if d.table == nil {
		yield(&d.only)
		return
	}
	for i := 0; i < len(d.table.pages) && yield(&d.table.pages[i]); {
		i++
	}
}

// A cursor is the leading bits of a hash: enough for any prefix and its tag.
const cursorShift = 64 - maxDepth - tagBits

// Scan visits about count entries and returns the cursor to go on from. A scan
// starts and ends with cursor 0. It visits every entry that is present
// throughout, whatever changes between calls, and may visit some twice. visit
// must not change d.
func (d *Dict[R]) Scan(cursor uint64, count int, visit func(Entry[R])) (next uint64) {
	if cursor == 0 && count >= d.Len() || d.table == nil && d.only.index == nil {
		for e := range d.All() {
			visit(e)
		}
		return 0
	}
	// Entries come in order of hash, which splits and merges do not disturb.
	hash := cursor << cursorShift
	for count = max(count, 1); count > 0; {
		p := d.page(hash)
		from := p.tag(hash)
		width := tagCount * min(count, maxPageEntries) / max(int(p.count), 1)
		to := min(from+uint32(width), tagCount)
		count -= p.scan(from, to, visit)
		if hash = (uint64(p.prefix)<<tagBits + uint64(to)) << (64 - tagBits - p.depth); hash == 0 {
			break
		}
	}
	return hash >> cursorShift
}

// scan visits the entries whose tags are in [from, to), and counts them.
func (p *page[R]) scan(from, to uint32, visit func(Entry[R])) (visited int) {
	i := p.index.home(from)
	homes := p.index.home(to-1) - i
	for step := range p.index {
		s := p.index[i]
		if s == 0 && step >= homes {
			break
		}
		if s != 0 && from <= s.tag() && s.tag() < to {
			visit(p.entry(s.offset()))
			visited++
		}
		i = p.index.next(i)
	}
	return visited
}

// Random returns an entry, each with the same chance, or the zero Entry if d is empty.
func (d *Dict[R]) Random(r *rand.Rand) Entry[R] {
	if d.Len() == 0 {
		return Entry[R]{}
	}
	p := &d.only
	for t := d.table; t != nil; {
		// Accepting a page in proportion to its count evens the chances.
		if p = &t.pages[r.IntN(len(t.pages))]; r.IntN(maxPageEntries) < int(p.count) {
			break
		}
	}
	if p.index == nil {
		at := 0
		for range r.IntN(int(p.count)) {
			at += p.header(at).size()
		}
		return p.entry(at)
	}
	for {
		if s := p.index[r.IntN(len(p.index))]; s != 0 {
			return p.entry(s.offset())
		}
	}
}

// Sample visits count different entries, each with the same chance, or all if
// there are no more. visit must not change d.
func (d *Dict[R]) Sample(r *rand.Rand, count int, visit func(Entry[R])) {
	// A step of a walk costs about this many times less than a draw.
	const drawCost = 8
	if count > d.Len()/drawCost {
		Sift(r, count, d.Len(), d.All(), visit)
		return
	}
	var drawn Dict[struct{}]
	for drawn.Len() < count {
		e := d.Random(r)
		if _, added := drawn.Put(e.Key, 0, 0, struct{}{}); added {
			visit(e)
		}
	}
}

// Sift is Sample for any n items, which it walks.
func Sift[T any](r *rand.Rand, count, n int, items iter.Seq[T], visit func(T)) {
	for item := range items {
		if count <= 0 {
			return
		}
		if count >= n || r.IntN(n) < count {
			visit(item)
			count--
		}
		n--
	}
}

// RandomExpiring returns some entry that has a deadline. There must be one.
func (d *Dict[R]) RandomExpiring(r *rand.Rand) (e Entry[R]) {
	p := &d.only
	if t := d.table; t != nil {
		for i := r.IntN(len(t.pages)); p == &d.only || p.expiring == 0; i = (i + 1) % len(t.pages) {
			p = &t.pages[i]
		}
	}
	skip := r.IntN(int(p.expiring))
	for at, h := range p.records {
		if h.has(hasDeadline) {
			if skip--; skip < 0 {
				p.load(at, &e)
				break
			}
		}
	}
	return e
}
