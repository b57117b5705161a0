package dict

import (
	"bytes"
	"hash/maphash"
	"slices"
)

const (
	maxPageEntries = 512
	maxPageBytes   = 48 << 10 // of live records; holds maxOrdered of the largest
	maxArenaBytes  = 64 << 10 // what a slot's offset can reach
	maxUnindexed   = 8        // so few are found sooner by a walk than by hashing
	maxOrdered     = 128      // beyond this, a resized record moves to the end
)

// A page holds the entries whose hashes start with its prefix.
type page[R comparable] struct {
	arena      []byte   // records, oldest first
	index      index    // nil in a tiny dict, which has no dead records
	side       *side[R] // nil until needed
	deadlineMs int64    // no entry's deadline is earlier; 0 if none has one
	prefix     uint32
	count      uint16
	expiring   uint16
	deadBytes  uint16
	depth      uint8 // bits in prefix
	shared     bool  // arena, index and side also belong to a clone; reads never look at this
}

// newArena returns an empty arena that uses all of its allocation.
func newArena(size int) []byte { return slices.Grow([]byte(nil), min(size, maxArenaBytes)) }

func (p *page[R]) tag(hash uint64) uint32 { return uint32(hash << (p.depth & 63) >> (64 - tagBits)) }

func (p *page[R]) liveBytes() int { return len(p.arena) - int(p.deadBytes) }

func (p *page[R]) bytes() int {
	n := cap(p.arena) + len(p.index)*slotSize
	if p.side != nil {
		n += p.side.bytes()
	}
	return n
}

// records yields the offset and header of each live record, oldest first.
func (p *page[R]) records(yield func(int, header) bool) {
	for at := 0; at < len(p.arena); {
		h := p.header(at)
		if !h.has(dead) && !yield(at, h) {
			return
		}
		at += h.size()
	}
}

// find returns key's position in the index and the offset of its record. For
// a missing key they are the position that it would take, and -1.
func (p *page[R]) find(key []byte, hash uint64) (position, at int) {
	if p.index == nil {
		for at := 0; at < len(p.arena); at += p.header(at).size() {
			if bytes.Equal(p.key(at), key) {
				return 0, at
			}
		}
		return 0, -1
	}
	tag := p.tag(hash)
	for i := p.index.home(tag); ; i = p.index.next(i) {
		i = p.index.seek(i, tag)
		if at := p.index[i].offset(); at < 0 || bytes.Equal(p.key(at), key) {
			return i, at
		}
	}
}

func (p *page[R]) indexFull() bool {
	if p.index == nil {
		return p.count == maxUnindexed
	}
	return int(p.count)*4 >= len(p.index)*3
}

func (p *page[R]) hasRoom(recordSize int, adding bool) bool {
	return len(p.arena)+recordSize <= cap(p.arena) && (!adding || p.count < maxPageEntries && !p.indexFull())
}

// add appends a record for key, to be completed by fill, and returns its offset.
func (p *page[R]) add(key []byte, hash uint64, position int, h header) int {
	at := len(p.arena)
	p.arena = p.arena[:at+h.size()]
	p.setHeader(at, h)
	if h.has(longKey) {
		p.setHandle(at+headerSize, p.addBlob(blob{bytes: slices.Clip(bytes.Clone(key))}))
	} else {
		copy(p.arena[at+headerSize:], key)
	}
	if h.has(longValue) {
		p.setHandle(at+h.valueAt(), noHandle)
	}
	if p.index != nil {
		p.index[position] = newSlot(p.tag(hash), at)
	}
	p.count++
	return at
}

// reshape gives a record a new header, to be completed by fill, and returns
// its new offset. The key stays, and so does a value whose length is unchanged.
func (p *page[R]) reshape(position, at int, h header, valueLen int) int {
	old := p.header(at)
	keptBlob := p.release(at, old, valueLen)
	switch {
	case h.size() == old.size():
	case p.depth == 0 && p.count <= maxOrdered:
		p.shift(at+old.size(), h.size()-old.size())
	default:
		end := len(p.arena)
		p.arena = p.arena[:end+h.size()]
		copy(p.arena[end:], p.arena[at:at+old.deadlineAt()])
		p.bury(at, old)
		p.index[position], at = newSlot(p.index[position].tag(), end), end
	}
	p.setHeader(at, h)
	if h.has(longValue) && !keptBlob {
		p.setHandle(at+h.valueAt(), noHandle)
	}
	return at
}

// shift moves the records from an offset on by delta bytes.
func (p *page[R]) shift(from, delta int) {
	tail := p.arena[from:]
	p.arena = p.arena[:len(p.arena)+delta]
	if copy(p.arena[from+delta:], tail) == 0 {
		return
	}
	for i, s := range p.index {
		// All ones for the slots to move: a branch here would be a coin toss.
		moved := (from - 1 - s.offset()) >> 63
		p.index[i] = s + slot(delta&moved)
	}
}

func (p *page[R]) bury(at int, h header) {
	p.arena[at] |= dead
	p.deadBytes += uint16(h.size())
}

func (p *page[R]) remove(position, at int) {
	h := p.header(at)
	p.release(at, h, 0)
	if h.has(longKey) {
		p.side.removeBlob(p.handle(at + headerSize))
	}
	p.count--
	if p.index == nil || at+h.size() == len(p.arena) {
		p.shift(at+h.size(), -h.size())
	} else {
		p.bury(at, h)
	}
	if p.index != nil {
		p.index.remove(position)
		if len(p.index) > 6*int(p.count)+16 {
			p.index = p.index.resized(int(p.count))
		}
	}
	if cap(p.arena) > 2*p.liveBytes()+1024 {
		p.repack(0)
	}
}

func (p *page[R]) growIndex(seed maphash.Seed) {
	if p.index != nil {
		p.index = p.index.resized(int(p.count))
		return
	}
	p.index = newIndex(2 * maxUnindexed)
	for at := range p.records {
		p.index.insert(newSlot(p.tag(maphash.Bytes(seed, p.key(at))), at))
	}
}

// withSlack returns the size of arena for n bytes of records. Small arenas
// double; large ones hold most of the memory, so they grow by a quarter.
func withSlack(n int) int { return n + max(n/4, min(n, 256), 16) }

// repack moves the live records to a new arena with room for extra bytes.
func (p *page[R]) repack(extra int) {
	arena := newArena(withSlack(p.liveBytes()) + extra)
	if p.deadBytes == 0 {
		p.arena = append(arena, p.arena...)
		return
	}
	// Each record leaves its new offset in its old header, which spares hashing
	// the keys again and does not disturb a view of one.
	for at, h := range p.records {
		moved := uint16(len(arena))
		arena = append(arena, p.arena[at:at+h.size()]...)
		p.setHandle(at, moved)
	}
	for i, s := range p.index {
		if s != 0 {
			p.index[i] = newSlot(s.tag(), int(p.handle(s.offset())))
		}
	}
	p.arena, p.deadBytes = arena, 0
}

// adopt appends a record of another page. p must have room for it.
func (p *page[R]) adopt(from *page[R], fromAt int, h header, hash uint64) {
	at := len(p.arena)
	p.arena = append(p.arena, from.arena[fromAt:fromAt+h.size()]...)
	p.index.insert(newSlot(p.tag(hash), at))
	p.count++
	if h.has(longKey) {
		p.adoptBlob(from, at+headerSize)
	}
	if h.has(longValue) {
		p.adoptBlob(from, at+h.valueAt())
	}
	if h.has(hasDeadline) {
		p.expiring++
		// An entry ahead of its page's bound was reported by Expired and is about to go.
		if deadlineMs := p.deadline(at, h); from.deadlineMs != 0 && deadlineMs >= from.deadlineMs {
			p.deadlineMs = earlier(p.deadlineMs, deadlineMs)
		}
	}
	if h.has(hasRef) {
		p.setHandle(at+h.refAt(), p.addRef(from.side.refs.items[p.handle(at+h.refAt())]))
	}
}

func (p *page[R]) adoptBlob(from *page[R], handleAt int) {
	b := from.side.blobs.items[p.handle(handleAt)]
	b.shared = b.shared || from.shared
	p.setHandle(handleAt, p.addBlob(b))
}

func (p *page[R]) unshare() {
	p.arena = append(newArena(cap(p.arena)), p.arena...)
	p.index = slices.Clone(p.index)
	if p.side != nil {
		p.side = p.side.clone()
	}
	p.shared = false
}
