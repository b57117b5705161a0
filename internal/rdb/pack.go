package rdb

import (
	"encoding/binary"
	"math"
	"strconv"
)

// Listpacks, and the ziplists that came before them, are runs of strings and
// integers between a header and an end byte.
//
//	listpack = size:4 count:2 (item backLength)* 0xff
//	ziplist  = size:4 tail:4 count:2 (previousLength item)* 0xff
const (
	listpackHeaderBytes = 6
	ziplistHeaderBytes  = 10
	packEnd             = 0xff
	packCountUnknown    = math.MaxUint16
)

// A pack is a listpack or ziplist being read.
type pack struct {
	blob    []byte
	rest    []byte // the items not yet read
	ziplist bool
	count   int    // items read
	stated  int    // the header's count
	digits  []byte // integer items as text, valid until the next pack
}

// item is a string or, if text is nil, a number.
type item struct {
	text   []byte
	number int64
}

// openPack reads a string that holds a pack.
func (d *decoder) openPack(ziplist bool) {
	blob := d.bytes(d.pack.blob)
	d.pack = pack{blob: blob, ziplist: ziplist, digits: d.pack.digits[:0]}
	header := listpackHeaderBytes
	if ziplist {
		header = ziplistHeaderBytes
	}
	if len(blob) <= header || int64(binary.LittleEndian.Uint32(blob)) != int64(len(blob)) || blob[len(blob)-1] != packEnd {
		d.corrupt("a packed value is not of its stated size")
		return
	}
	d.pack.stated = int(binary.LittleEndian.Uint16(blob[header-2:]))
	d.pack.rest = blob[header : len(blob)-1]
}

// more reports whether the pack has another item, and checks its count if not.
func (d *decoder) more() bool {
	p := &d.pack
	if len(p.rest) == 0 && p.stated != p.count && p.stated != packCountUnknown {
		d.corrupt("a packed value states %d items and has %d", p.stated, p.count)
	}
	return d.ok() && len(p.rest) > 0
}

// take returns the pack's next n bytes, or a few zeros if it lacks them.
func (d *decoder) take(n uint32) []byte {
	p := &d.pack
	if uint64(n) > uint64(len(p.rest)) {
		d.corrupt("an item runs past the end of a packed value")
		p.rest = nil
		return make([]byte, min(n, 8))
	}
	b := p.rest[:n:n]
	p.rest = p.rest[n:]
	return b
}

func (d *decoder) item() item {
	d.pack.count++
	if d.pack.ziplist {
		return d.ziplistItem()
	}
	return d.listpackItem()
}

func (d *decoder) listpackItem() (it item) {
	before := len(d.pack.rest)
	switch tag := d.take(1)[0]; {
	case tag < 0x80:
		it.number = int64(tag)
	case tag < 0xc0:
		it.text = d.take(uint32(tag & 0x3f))
	case tag < 0xe0:
		it.number = int64(int16(uint16(tag)<<11|uint16(d.take(1)[0])<<3) >> 3)
	case tag < 0xf0:
		it.text = d.take(uint32(tag&0x0f)<<8 | uint32(d.take(1)[0]))
	case tag == 0xf0:
		it.text = d.take(binary.LittleEndian.Uint32(d.take(4)))
	case tag < 0xf4:
		it.number = signed(d.take(uint32(tag-0xf1) + 2))
	case tag == 0xf4:
		it.number = signed(d.take(8))
	default:
		d.corrupt("a listpack item starts with 0x%02x", tag)
	}
	size := before - len(d.pack.rest)
	// Some servers spend one byte more than is needed where the size is all
	// ones; that byte is zero, as no other first byte is.
	if rest := d.pack.rest; size > 127 && size&(size+1) == 0 && len(rest) > 0 && rest[0] == 0 {
		d.take(1)
	}
	stated := 0
	for _, b := range d.take(uint32(backLengthBytes(size))) {
		stated = stated<<7 | int(b&0x7f)
	}
	if stated != size {
		d.corrupt("a listpack item is not of its stated size")
	}
	return it
}

func (d *decoder) ziplistItem() (it item) {
	if d.take(1)[0] == 0xfe { // the length of the previous item, in its long form
		d.take(4)
	}
	switch tag := d.take(1)[0]; {
	case tag < 0x40:
		it.text = d.take(uint32(tag))
	case tag < 0x80:
		it.text = d.take(uint32(tag&0x3f)<<8 | uint32(d.take(1)[0]))
	case tag == 0x80:
		it.text = d.take(binary.BigEndian.Uint32(d.take(4)))
	case tag == 0xc0, tag == 0xd0, tag == 0xe0:
		it.number = signed(d.take(2 << (tag>>4 - 0xc)))
	case tag == 0xf0:
		it.number = signed(d.take(3))
	case tag == 0xfe:
		it.number = signed(d.take(1))
	case tag > 0xf0 && tag < 0xfe:
		it.number = int64(tag - 0xf1)
	default:
		d.corrupt("a ziplist item starts with 0x%02x", tag)
	}
	return it
}

// text reads an item as a string.
func (d *decoder) text() []byte {
	it := d.item()
	if it.text != nil {
		return it.text
	}
	start := len(d.pack.digits)
	d.pack.digits = strconv.AppendInt(d.pack.digits, it.number, 10)
	return d.pack.digits[start:]
}

// number reads an item that must be an integer.
func (d *decoder) number() int64 {
	it := d.item()
	if it.text != nil {
		d.corrupt("a packed value has text where a number belongs")
	}
	return it.number
}

// backLengthBytes is the room that size takes at seven bits to the byte.
func backLengthBytes(size int) int {
	n := 1
	for ; size > 0x7f; size >>= 7 {
		n++
	}
	return n
}

// EntryFeatures returns HasEdgeItem if a stream entry has an item whose size just
// fills its back length. Servers before Redis 8.8 and Valkey 9.1 expect one more
// byte there, so each kind misreads the other's, and no form suits both.
func EntryFeatures(fields [][]byte) Features {
	const headerBytes = 5 // of a long string
	for _, f := range fields {
		switch len(f) + headerBytes {
		case 1<<14 - 1, 1<<21 - 1, 1<<28 - 1:
			return HasEdgeItem
		}
	}
	return 0
}

// A listpack is the items of one being written.
type listpack struct {
	items []byte
	count int
}

func (l *listpack) reset() { l.items, l.count = l.items[:0], 0 }

func (l *listpack) number(n int64) {
	start := len(l.items)
	switch {
	case n >= 0 && n < 1<<7:
		l.items = append(l.items, byte(n))
	case n >= -1<<12 && n < 1<<12:
		l.items = append(l.items, 0xc0|byte(n>>8)&0x1f, byte(n))
	case n == int64(int32(n)):
		l.items = binary.LittleEndian.AppendUint32(append(l.items, 0xf3), uint32(n))
	default:
		l.items = binary.LittleEndian.AppendUint64(append(l.items, 0xf4), uint64(n))
	}
	l.endItem(start)
}

func (l *listpack) text(s []byte) {
	start, n := len(l.items), len(s)
	switch {
	case n < 1<<6:
		l.items = append(l.items, 0x80|byte(n))
	case n < 1<<12:
		l.items = append(l.items, 0xe0|byte(n>>8), byte(n))
	default:
		l.items = binary.LittleEndian.AppendUint32(append(l.items, 0xf0), uint32(n))
	}
	l.items = append(l.items, s...)
	l.endItem(start)
}

// endItem appends the item's size, in a form that is read backwards.
func (l *listpack) endItem(start int) {
	size := len(l.items) - start
	n := backLengthBytes(size)
	l.items = append(l.items, byte(size>>(7*(n-1))))
	for i := n - 2; i >= 0; i-- {
		l.items = append(l.items, 0x80|byte(size>>(7*i)))
	}
	l.count++
}
