package zset

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
)

const slotBytes = scoreBytes + 4

// A page is a sorted run of entries in one pointer-free buffer:
//
//	slot 0 | slot 1 | ... free ... | member 1 | member 0
//
// A slot holds a score and how far from the buffer's end its member begins.
type page struct {
	buf []byte
	n   int32
	// shared is set when another set may reach this page or anything below it.
	// Readers never look at it.
	shared bool
}

func (p *page) len() int { return int(p.n) }

func (p *page) slot(i int) *[slotBytes]byte {
	return (*[slotBytes]byte)(p.buf[i*slotBytes : i*slotBytes+slotBytes])
}

func (p *page) score(i int) float64 { return decodeScore(p.slot(i)[:]) }

// memberBytes returns the total length of the first n members.
func (p *page) memberBytes(n int) int {
	if n == 0 {
		return 0
	}
	return int(binary.LittleEndian.Uint32(p.slot(n - 1)[scoreBytes:]))
}

// members returns the bytes of members [from, to).
func (p *page) members(from, to int) []byte {
	end := len(p.buf) - p.memberBytes(from)
	return p.buf[len(p.buf)-p.memberBytes(to) : end : end]
}

func (p *page) member(i int) []byte { return p.members(i, i+1) }

// used returns how much of the buffer is not free.
func (p *page) used() int { return p.len()*slotBytes + p.memberBytes(p.len()) }

// warm brings a small page into the processor's cache. Go has no prefetch, but
// these loads do not wait for each other, as those of a search and an edit do.
func (p *page) warm() {
	const cacheLine, maxBytes = 64, 2 << 10
	var sum byte
	for buf, i := p.buf[:min(len(p.buf), maxBytes)], 0; i < len(buf); i += cacheLine {
		sum += buf[i]
	}
	runtime.KeepAlive(sum)
}

// countThrough returns how many entries sort at or before the given one.
func (p *page) countThrough(score float64, member []byte) int {
	// A coarse scan and a fine one beat bisection here: their cache misses
	// overlap, they mispredict once each, and new scores tend to be the highest.
	const stride = 8
	high := p.len()
	for high >= stride && p.score(high-stride) > score {
		high -= stride
	}
	for high > 0 && p.score(high-1) > score {
		high--
	}
	if high == 0 || p.score(high-1) < score {
		return high
	}
	low := high - 1
	if low > 0 && p.score(low-1) == score {
		low = 0
	}
	for low < high {
		if mid := (low + high) / 2; p.score(mid) < score || bytes.Compare(p.member(mid), member) <= 0 {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}

// find returns the position of member, or -1.
func (p *page) find(member []byte) int {
	// Members often differ only at the end, so the last byte is tried first.
	buf, before := p.buf, 0
	for i, slots := 0, buf[:p.len()*slotBytes]; len(slots) >= slotBytes; i, slots = i+1, slots[slotBytes:] {
		through := int(binary.LittleEndian.Uint32(slots[scoreBytes:slotBytes]))
		if through-before == len(member) &&
			(len(member) == 0 || buf[len(buf)-before-1] == member[len(member)-1] && bytes.Equal(p.member(i), member)) {
			return i
		}
		before = through
	}
	return -1
}

func (p *page) insert(i int, score float64, member []byte) {
	if need := p.used() + slotBytes + len(member); need > len(p.buf) {
		p.resize(need + min(p.used()/2, maxLeafBytes))
	}
	before := p.memberBytes(i)
	p.shift(i, 1, len(member))
	encodeScore(p.slot(i)[:], score)
	binary.LittleEndian.PutUint32(p.slot(i)[scoreBytes:], uint32(before+len(member)))
	copy(p.buf[len(p.buf)-before-len(member):], member)
}

// remove drops entries [from, to).
func (p *page) remove(from, to int) {
	p.shift(to, from-to, p.memberBytes(from)-p.memberBytes(to))
}

// shift moves the entries from i on by a number of slots and of member bytes.
func (p *page) shift(i, slots, memberBytes int) {
	n := p.len()
	p.n += int32(slots)
	if i == n {
		return
	}
	start, end := len(p.buf)-p.memberBytes(n), len(p.buf)-p.memberBytes(i)
	copy(p.buf[start-memberBytes:], p.buf[start:end])
	moved := p.buf[(i+slots)*slotBytes : (n+slots)*slotBytes]
	copy(moved, p.buf[i*slotBytes:])
	for at := scoreBytes; at <= len(moved)-4; at += slotBytes {
		offset := moved[at : at+4 : at+4]
		binary.LittleEndian.PutUint32(offset, binary.LittleEndian.Uint32(offset)+uint32(memberBytes))
	}
}

// appendFrom appends the entries of src from position from on.
func (p *page) appendFrom(src *page, from int) {
	for i := from; i < src.len(); i++ {
		p.insert(p.len(), src.score(i), src.member(i))
	}
}

// resize moves the entries to a new buffer of at least size bytes.
func (p *page) resize(size int) {
	buf := slices.Grow([]byte(nil), size)
	buf = buf[:cap(buf)] // the allocator's rounding is free room
	members := p.members(0, p.len())
	copy(buf, p.buf[:p.len()*slotBytes])
	copy(buf[len(buf)-len(members):], members)
	p.buf = buf
}
