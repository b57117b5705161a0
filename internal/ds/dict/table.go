package dict

import (
	"hash/maphash"
	"slices"
	"unsafe"
)

// maxDepth bounds a prefix. It would take a trillion keys to reach.
const maxDepth = 32

// A table holds the pages of a dict that has more than one.
type table[R comparable] struct {
	directory []uint32  // the page for each prefix of depth bits
	pages     []page[R] // in no order
	depth     uint8
	atDepth   [maxDepth + 1]int32 // how many pages have each depth

	count, expiring, bytes int   // totals over the pages
	deadlineMs             int64 // no page's is earlier
	sweep                  int   // the page at which Expired resumes
}

func (t *table[R]) page(hash uint64) *page[R] {
	return &t.pages[t.directory[hash>>((64-t.depth)&63)]]
}

func (t *table[R]) overhead() int {
	return len(t.directory)*int(unsafe.Sizeof(t.directory[0])) + cap(t.pages)*int(unsafe.Sizeof(t.pages[0]))
}

func (t *table[R]) include(p *page[R]) {
	t.count += int(p.count)
	t.expiring += int(p.expiring)
	t.bytes += p.bytes()
	t.deadlineMs = earlier(t.deadlineMs, p.deadlineMs)
}

func (t *table[R]) exclude(p *page[R]) {
	t.count -= int(p.count)
	t.expiring -= int(p.expiring)
	t.bytes -= p.bytes()
}

// span returns the part of the directory that a prefix of depth bits covers.
func (t *table[R]) span(prefix uint32, depth uint8) []uint32 {
	spare := t.depth - depth
	return t.directory[int(prefix)<<spare:][:1<<spare]
}

// place stores p as page number n and points the directory at it.
func (t *table[R]) place(n uint32, p *page[R]) {
	t.pages[n] = *p
	span := t.span(p.prefix, p.depth)
	for i := range span {
		span[i] = n
	}
}

func (t *table[R]) setDepth(depth uint8) {
	directory := make([]uint32, 1<<depth)
	for i := range directory {
		directory[i] = t.directory[uint64(i)<<t.depth>>depth]
	}
	t.directory, t.depth = directory, depth
}

// newPage returns an empty page with room for the given entries and bytes, and some more.
func newPage[R comparable](prefix uint32, depth uint8, entries, bytes int) page[R] {
	return page[R]{arena: newArena(withSlack(bytes)), index: newIndex(entries), prefix: prefix, depth: depth}
}

// split divides a page that is being edited by the next bit of its hashes.
func (d *Dict[R]) split(p *page[R]) {
	old := *p
	if d.table == nil {
		d.table = &table[R]{directory: []uint32{0}, pages: make([]page[R], 1, 2)}
		d.table.atDepth[0] = 1
		d.only = page[R]{}
	}
	t := d.table
	if old.depth == t.depth {
		t.setDepth(t.depth + 1)
	}

	var entries, bytes [2]int
	hashes := make([]uint64, 0, maxPageEntries)
	half := func(hash uint64) uint64 { return hash << old.depth >> 63 }
	for at, h := range old.records {
		hash := maphash.Bytes(d.seed, old.key(at))
		hashes = append(hashes, hash)
		entries[half(hash)]++
		bytes[half(hash)] += h.size()
	}
	var halves [2]page[R]
	for i := range halves {
		halves[i] = newPage[R](old.prefix<<1|uint32(i), old.depth+1, entries[i], bytes[i])
		if old.side != nil {
			halves[i].side = old.side.forHalf()
		}
	}
	for at, h := range old.records {
		halves[half(hashes[0])].adopt(&old, at, h, hashes[0])
		hashes = hashes[1:]
	}

	t.pages = append(t.pages, page[R]{})
	for i, n := range [2]uint32{t.span(old.prefix, old.depth)[0], uint32(len(t.pages) - 1)} {
		t.place(n, &halves[i])
		t.include(&halves[i])
	}
	t.atDepth[old.depth]--
	t.atDepth[old.depth+1] += 2
}

// sparse reports whether p should merge with a sibling that is sparse too. The
// result is far enough from full not to split again soon.
func (p *page[R]) sparse() bool {
	return p.count <= maxPageEntries/5 && p.liveBytes() <= maxPageBytes/5
}

// merge joins a sparse page with its sibling, if that is one sparse page.
func (d *Dict[R]) merge(p *page[R]) bool {
	t := d.table
	n, m := t.span(p.prefix, p.depth)[0], t.span(p.prefix^1, p.depth)[0]
	sibling := &t.pages[m]
	if sibling.depth != p.depth || !sibling.sparse() {
		return false
	}
	merged := newPage[R](p.prefix>>1, p.depth-1, int(p.count+sibling.count), p.liveBytes()+sibling.liveBytes())
	for _, from := range [2]*page[R]{p, sibling} {
		t.exclude(from)
		for at, h := range from.records {
			merged.adopt(from, at, h, maphash.Bytes(d.seed, from.key(at)))
		}
	}
	if merged.depth == 0 {
		d.only, d.table = merged, nil
		return true
	}

	t.place(min(n, m), &merged)
	t.include(&merged)
	t.drop(max(n, m))
	t.atDepth[merged.depth]++
	t.atDepth[merged.depth+1] -= 2
	if t.atDepth[t.depth] == 0 {
		t.setDepth(t.depth - 1)
		t.pages = slices.Clone(t.pages)
	}
	return true
}

// drop removes a page that the directory no longer names.
func (t *table[R]) drop(n uint32) {
	last := len(t.pages) - 1
	if int(n) != last {
		t.place(n, &t.pages[last])
	}
	t.pages = slices.Delete(t.pages, last, last+1)
}
