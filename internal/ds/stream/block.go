package stream

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A block holds entries back to back, and for each slot the 16-bit offset of
// its entry. A sealed chunk is the entries followed by the offsets.
//
//	entry  = ms-baseMs seq fields
//	fields = 0 names values | offset-of-earlier-names values
//	names  = pairs size (len name)*
//	values = (len value)*
//
// All numbers but the offsets of slots are uvarints.
type block struct {
	data, offsets []byte
	baseMs        uint64
}

// maxBlockBytes keeps offsets within 16 bits. A larger entry has a block to itself.
const maxBlockBytes = 1 << 16

// Entry is a view of an entry. Its bytes never change.
type Entry struct {
	ID ID
	Fields
}

// Fields reads an entry's names and values in order. The zero value stands
// for an entry that is gone.
type Fields struct {
	names, values []byte
	pairs         int
}

// Pairs returns the number of fields not yet read.
func (f *Fields) Pairs() int { return f.pairs }

// Next returns the next field. Pairs must be positive.
func (f *Fields) Next() (name, value []byte) {
	name, f.names = cutString(f.names)
	value, f.values = cutString(f.values)
	f.pairs--
	return name, value
}

// AppendTo appends the names and values, alternating, to args.
func (f Fields) AppendTo(args [][]byte) [][]byte {
	for f.pairs > 0 {
		name, value := f.Next()
		args = append(args, name, value)
	}
	return args
}

// size returns the total length of the names and values.
func (f Fields) size() int64 {
	n := 0
	for f.pairs > 0 {
		name, value := f.Next()
		n += len(name) + len(value)
	}
	return int64(n)
}

func fieldsSize(fields [][]byte) int {
	n := 0
	for _, f := range fields {
		n += len(f)
	}
	return n
}

// packFields appends fields, given as alternating names and values, with their names.
func packFields(dst []byte, fields [][]byte) []byte {
	size := 0
	for i := 0; i < len(fields); i += 2 {
		size += uvarintLen(len(fields[i])) + len(fields[i])
	}
	dst = binary.AppendUvarint(dst, uint64(len(fields)/2))
	dst = binary.AppendUvarint(dst, uint64(size))
	return appendAlternate(appendAlternate(dst, fields), fields[1:])
}

// unpackFields reads what packFields wrote.
func unpackFields(b []byte) Fields {
	pairs, b := cutUvarint(b)
	names, values := cutString(b)
	return Fields{names, values, int(pairs)}
}

func appendAlternate(dst []byte, items [][]byte) []byte {
	for i := 0; i < len(items); i += 2 {
		dst = append(binary.AppendUvarint(dst, uint64(len(items[i]))), items[i]...)
	}
	return dst
}

func (b *block) head(slot int) (ID, []byte) {
	ms, rest := cutUvarint(b.data[binary.LittleEndian.Uint16(b.offsets[2*slot:]):])
	seq, rest := cutUvarint(rest)
	return ID{b.baseMs + ms, seq}, rest
}

func (b *block) id(slot int) ID {
	id, _ := b.head(slot)
	return id
}

func (b *block) read(slot int, e *Entry) {
	id, rest := b.head(slot)
	namesAt, rest := cutUvarint(rest)
	if namesAt == 0 {
		e.ID, e.Fields = id, unpackFields(rest)
		return
	}
	pairs, names := cutUvarint(b.data[namesAt:])
	_, names = cutUvarint(names)
	e.ID, e.names, e.values, e.pairs = id, names, rest, int(pairs)
}

func (b *block) size(slot int) int64 {
	var e Entry
	b.read(slot, &e)
	return e.size()
}

// search returns the first slot in [lo, hi) whose ID is not below id, or hi.
func (b *block) search(lo, hi int, id ID) int {
	for lo < hi {
		if mid := (lo + hi) / 2; b.id(mid).Less(id) {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// tail is the open block. Bytes within its lengths may be shared.
type tail struct {
	data, offsets []byte
	names         [4]uint16 // where recent lists of names are, newest first; 0: none
}

// clipped returns a tail that will move before it writes.
func (t tail) clipped() tail {
	t.data, t.offsets = slices.Clip(t.data), slices.Clip(t.offsets)
	return t
}

func (t *tail) append(msDelta, seq uint64, fields [][]byte) {
	t.offsets = binary.LittleEndian.AppendUint16(t.offsets, uint16(len(t.data)))
	namesAt := t.findNames(fields)
	data := binary.AppendUvarint(t.data, msDelta)
	data = binary.AppendUvarint(data, seq)
	data = binary.AppendUvarint(data, uint64(namesAt))
	if namesAt != 0 {
		t.data = appendAlternate(data, fields[1:])
		return
	}
	t.names = [4]uint16{uint16(len(data)), t.names[0], t.names[1], t.names[2]}
	t.data = packFields(data, fields)
}

// findNames returns where the names of fields are already stored, or 0.
func (t *tail) findNames(fields [][]byte) uint16 {
	for _, at := range t.names {
		if at != 0 && sameNames(t.data[at:], fields) {
			return at
		}
	}
	return 0
}

func sameNames(packed []byte, fields [][]byte) bool {
	pairs, packed := cutUvarint(packed)
	if int(pairs) != len(fields)/2 {
		return false
	}
	_, packed = cutUvarint(packed)
	for i := 0; i < len(fields); i += 2 {
		var name []byte
		if name, packed = cutString(packed); !bytes.Equal(name, fields[i]) {
			return false
		}
	}
	return true
}

// maxHeadBytes bounds an entry's ID and the mark that its names follow.
const maxHeadBytes = 2*binary.MaxVarintLen64 + 1

// maxEncodedSize bounds the bytes of an entry, its offset included.
func maxEncodedSize(fields [][]byte, size int) int {
	return 2 + maxHeadBytes + (len(fields)+2)*uvarintLen(size+len(fields)) + size
}

func uvarintLen(n int) int {
	size := 1
	for ; n >= 0x80; n >>= 7 {
		size++
	}
	return size
}

// cutUvarint is binary.Uvarint for trusted bytes, small enough to inline.
func cutUvarint(b []byte) (n uint64, rest []byte) {
	for i, c := range b {
		n |= uint64(c&0x7f) << (7 * uint(i) & 63)
		if c < 0x80 {
			return n, b[i+1:]
		}
	}
	return
}

func cutString(b []byte) (s, rest []byte) {
	n, b := cutUvarint(b)
	return b[:n], b[n:]
}
