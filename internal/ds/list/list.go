// Package list is a deque of byte strings, packed into pages.
//
//	head (open) | sealed run | sealed run | ... | tail (open)
//
// Pushes go to the open ends, which grow from small and are sealed into chunks
// when full. A run names some of a chunk's elements by number, so dropping,
// saving and restoring elements never loads a chunk.
//
// Invariants:
//   - A method that takes a [chunk.Loader] and returns an error has changed
//     no element. The others cannot fail.
//   - Reading, saving and cloning write nothing to the list, so any number of
//     goroutines may do so at once.
//   - Lists share nothing but sealed chunks.
//
// Positions count from 0 at the head, and ranges exclude their upper bound.
// Elements passed in are copied. Elements returned are read-only, and valid
// until the list next changes.
package list

import "fmt"

// End is one end of a list.
type End uint8

// The ends, which Redis calls left and right.
const (
	Head End = iota
	Tail
)

// Opposite returns the other end.
func (e End) Opposite() End { return e ^ 1 }

// List is a deque of byte strings.
type List struct {
	ends       [2]buffer // by End; the head is reversed
	middle     runs
	len        int
	chunkBytes int
}

// New returns an empty list that seals chunks of up to chunkBytes, or 64 KiB
// if that is less.
func New(chunkBytes int) *List {
	l := &List{chunkBytes: min(chunkBytes, maxPageBytes)}
	l.ends[Head].reversed = true
	return l
}

// SetChunkBytes changes the size given to New. An open end that has already
// grown far beyond it is let go when it is next sealed.
func (l *List) SetChunkBytes(n int) { l.chunkBytes = min(n, maxPageBytes) }

func (l *List) oversized(b *buffer) bool { return len(b.page) >= 2*l.chunkBytes }

// Len returns the number of elements.
func (l *List) Len() int { return l.len }

// Push adds elem at one end.
func (l *List) Push(e End, elem []byte) {
	l.len++
	b := &l.ends[e]
	if need := len(elem) + slotBytes; need > b.free() {
		if need > l.chunkBytes/2 {
			l.sealEnd(e)
			l.attach(e, seal(pageOf(elem), spanOf(0, 1)))
			return
		}
		l.makeRoom(e, need)
	}
	b.push(elem)
}

// makeRoom frees need bytes in an open end. It compacts only when that frees
// half the page, so that each byte is moved once on average.
func (l *List) makeRoom(e End, need int) {
	b := &l.ends[e]
	want := b.size() + need
	if want <= len(b.page)/2 && !l.oversized(b) {
		b.compact()
		return
	}
	if want > l.chunkBytes || len(b.page) >= l.chunkBytes {
		l.sealEnd(e)
		if want = need; want <= len(b.page) {
			return
		}
	}
	*b = b.copyOf(b.span, min(max(want, 2*len(b.page)), l.chunkBytes))
}

// sealEnd moves the elements of an open end to the middle.
func (l *List) sealEnd(e End) {
	b := &l.ends[e]
	if b.len() > 0 {
		l.attach(e, seal(b.take()))
	}
	if l.oversized(b) {
		*b = buffer{span: span{reversed: b.reversed}}
	}
}

func (l *List) attach(e End, r run) {
	at := 0
	if e == Tail {
		at = len(l.middle.all())
	}
	l.middle.replace(at, at, r)
}

// Drop removes n elements at one end. To pop, read them first.
func (l *List) Drop(e End, n int) {
	l.checkRange(0, n)
	l.len -= n
	near, far := &l.ends[e], &l.ends[e.Opposite()]
	fromNear := min(n, near.len())
	near.to -= uint16(fromNear)
	near.rewindIfEmpty()
	if n -= fromNear; n > 0 {
		far.from += uint16(n - l.middle.drop(e, n))
		far.rewindIfEmpty()
	}
}

func (b *buffer) rewindIfEmpty() {
	if b.from == b.to {
		b.from, b.to = 0, 0
	}
}

// OpenBytes returns the memory that the list holds apart from its chunks.
func (l *List) OpenBytes() int {
	const runBytes = 24
	return len(l.ends[Head].page) + len(l.ends[Tail].page) + runBytes*len(l.middle.buf)
}

// SealedBytes estimates the size of the elements in chunks, in memory or not.
func (l *List) SealedBytes() int { return l.middle.bytes }

func (l *List) checkRange(from, to int) {
	if from < 0 || from > to || to > l.len {
		panic(fmt.Sprintf("list: range %d to %d of %d elements", from, to, l.len))
	}
}
