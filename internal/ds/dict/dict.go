// Package dict is the hash table behind the keyspace, sets, hashes and sorted
// sets.
//
// It uses extendible hashing. The leading bits of a key's hash choose a page
// through a directory, and the next 16, the tag, choose a slot in that page's
// index. A slot points into the page's arena of packed records:
//
//	directory -> page -> slot (tag, offset) -> record (key, value, deadline)
//
// Invariants:
//   - A page is bounded, and a change rebuilds only pages on its key's path, so
//     there is no long pause.
//   - Only refs and long keys and values cost the garbage collector a pointer.
//   - A dict that has never held more than 128 entries iterates in insertion
//     order; an update keeps the entry's place.
//   - Reads write nothing, and memory shared with a clone is never written.
package dict

import (
	"hash/maphash"
	"slices"
)

// Dict maps byte strings to entries. The zero value is empty and ready to use.
// Copy it with Clone.
type Dict[R comparable] struct {
	only  page[R]   // the one page of a small dict; unused while there is a table
	table *table[R] // nil until that page splits
	// The seed is chosen when the first index is built. Each dict has its own,
	// or filling one in another's order would crowd one end of the directory.
	seed maphash.Seed
}

// Entry is a view into a Dict, valid until the next change.
type Entry[R comparable] struct {
	Key, Value []byte
	DeadlineMs int64 // 0: none, and takes no space
	Ref        R     // zero: none, and takes no space
}

// Len returns the number of entries.
func (d *Dict[R]) Len() int {
	if d.table != nil {
		return d.table.count
	}
	return int(d.only.count)
}

// Bytes returns the memory held, apart from the Dict itself and what refs point to.
func (d *Dict[R]) Bytes() int {
	if d.table != nil {
		return d.table.bytes + d.table.overhead()
	}
	return d.only.bytes()
}

// Get returns the entry for key, whatever its deadline.
func (d *Dict[R]) Get(key []byte) (e Entry[R], ok bool) {
	ok = d.Load(key, &e)
	return e, ok
}

// Load is Get for hot paths: it spares copying the entry.
func (d *Dict[R]) Load(key []byte, e *Entry[R]) bool {
	p, hash := d.locate(key)
	*e = Entry[R]{}
	_, at := p.find(key, hash)
	if at >= 0 {
		p.load(at, e)
	}
	return at >= 0
}

// Has reports whether there is an entry for key, whatever its deadline.
func (d *Dict[R]) Has(key []byte) bool {
	p, hash := d.locate(key)
	_, at := p.find(key, hash)
	return at >= 0
}

// Put inserts or replaces the entry for key and returns its value, of size
// bytes, for the caller to fill. If an existing value keeps its size, it also
// keeps its bytes; otherwise they are arbitrary. key may be a view into d.
func (d *Dict[R]) Put(key []byte, size int, deadlineMs int64, ref R) (value []byte, added bool) {
	p, at, added := d.put(key, size, deadlineMs, ref)
	return p.writableValue(at), added
}

func (d *Dict[R]) put(key []byte, size int, deadlineMs int64, ref R) (p *page[R], at int, added bool) {
	var none R
	head := newHeader(len(key), size, deadlineMs != 0, ref != none)
	for {
		p, hash := d.locate(key)
		slot, at := p.find(key, hash)
		added = at < 0
		if !added && head.flags == 0 && head == p.header(at) && !p.shared {
			return p, at, false
		}
		resized := !added && p.header(at).size() != head.size()
		d.beginEdit(p)
		if (added || resized) && !p.hasRoom(head.size(), added) {
			d.makeRoom(p, head.size(), added)
			continue
		}
		if added {
			at = p.add(key, hash, slot, head)
		} else {
			at = p.reshape(slot, at, head, size)
		}
		p.fill(at, size, deadlineMs, ref)
		d.endEdit(p)
		return p, at, added
	}
}

// makeRoom grows or splits p, and ends the edit.
func (d *Dict[R]) makeRoom(p *page[R], recordSize int, adding bool) {
	if adding && p.count == maxPageEntries || p.liveBytes()+recordSize > maxPageBytes {
		d.split(p)
		return
	}
	if adding && p.indexFull() {
		if d.seed == (maphash.Seed{}) {
			d.seed = maphash.MakeSeed()
		}
		p.growIndex(d.seed)
	}
	if len(p.arena)+recordSize > cap(p.arena) {
		p.repack(recordSize)
	}
	d.endEdit(p)
}

// Reserve prepares an empty dict for entries whose keys and values have the
// given lengths in total, so that a small one is allocated once.
func (d *Dict[R]) Reserve(entries, bytes int) {
	if d.table == nil && d.only.arena == nil {
		d.only.arena = newArena(min(entries*headerSize+bytes, entries*maxInline, maxPageBytes/8))
	}
}

// Expect prepares an empty dict for at least so many entries, with keys and
// values of about the given lengths in total. Filling it then splits few pages.
func (d *Dict[R]) Expect(entries, bytes int) {
	if entries <= maxUnindexed {
		d.Reserve(entries, bytes)
		return
	}
	bytes = entries*headerSize + min(bytes, entries*maxInline)
	var depth uint8
	for entries>>depth > maxPageEntries*7/8 || bytes>>depth > maxPageBytes*3/4 {
		depth++
	}
	if d.seed = maphash.MakeSeed(); depth == 0 {
		d.only = newPage[R](0, 0, entries, bytes)
		return
	}
	d.table = &table[R]{directory: make([]uint32, 1<<depth), pages: make([]page[R], 1<<depth), depth: depth}
	d.table.atDepth[depth] = 1 << depth
	for prefix := range uint32(1) << depth {
		p := newPage[R](prefix, depth, entries>>depth, bytes>>depth)
		d.table.place(prefix, &p)
		d.table.include(&p)
	}
}

// Delete removes key and reports whether it was there. key may be a view into d.
func (d *Dict[R]) Delete(key []byte) bool {
	p, hash := d.locate(key)
	slot, at := p.find(key, hash)
	if at < 0 {
		return false
	}
	d.beginEdit(p)
	p.remove(slot, at)
	d.endEdit(p)
	for d.table != nil && p.sparse() && d.merge(p) {
		p = d.page(hash)
	}
	return true
}

// Clone returns a copy that shares pages with d until either changes them.
// Either copy may then be changed while another goroutine reads the other.
// Clone may run while d is being read, but not beside another Clone of d.
func (d *Dict[R]) Clone() *Dict[R] {
	d.only.shared = true
	c := *d
	if d.table != nil {
		for i := range d.table.pages {
			d.table.pages[i].shared = true
		}
		t := *d.table
		t.directory, t.pages = slices.Clone(t.directory), slices.Clone(t.pages)
		c.table = &t
	}
	return &c
}

// locate returns the page for key, and key's hash if that page has an index.
func (d *Dict[R]) locate(key []byte) (*page[R], uint64) {
	if d.table == nil && d.only.index == nil {
		return &d.only, 0
	}
	hash := maphash.Bytes(d.seed, key)
	return d.page(hash), hash
}

func (d *Dict[R]) page(hash uint64) *page[R] {
	if d.table == nil {
		return &d.only
	}
	return d.table.page(hash)
}

// beginEdit makes p writable and takes it out of the totals until endEdit.
func (d *Dict[R]) beginEdit(p *page[R]) {
	if d.table != nil {
		d.table.exclude(p)
	}
	if p.shared {
		p.unshare()
	}
}

func (d *Dict[R]) endEdit(p *page[R]) {
	if d.table != nil {
		d.table.include(p)
	}
}
