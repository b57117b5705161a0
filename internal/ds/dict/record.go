package dict

import "encoding/binary"

// A record is laid out as
//
//	flags(1) keyLen(1) valueLen(1) key value [deadline(8)] [ref(2)]
//
// A key or value longer than maxInline is a blob: its place in the record
// holds a handle, as does the ref's.
const (
	headerSize   = 3
	handleSize   = 2
	deadlineSize = 8
	maxInline    = 160
)

// The first two flags equal the sizes of their fields, so that adding up a
// record's size takes no branch.
const (
	hasRef      = handleSize
	hasDeadline = deadlineSize
	longKey     = 1 << 4
	longValue   = 1 << 5
	dead        = 1 << 6
)

// A header starts each record. Its lengths count bytes in the record.
type header struct{ flags, keyLen, valueLen uint8 }

func newHeader(keyLen, valueLen int, deadline, ref bool) header {
	h := header{keyLen: uint8(keyLen), valueLen: uint8(valueLen)}
	if keyLen > maxInline {
		h.flags, h.keyLen = h.flags|longKey, handleSize
	}
	if valueLen > maxInline {
		h.flags, h.valueLen = h.flags|longValue, handleSize
	}
	if deadline {
		h.flags |= hasDeadline
	}
	if ref {
		h.flags |= hasRef
	}
	return h
}

func (h header) has(flags uint8) bool { return h.flags&flags != 0 }

// These are offsets from the start of the record.
func (h header) valueAt() int    { return headerSize + int(h.keyLen) }
func (h header) deadlineAt() int { return h.valueAt() + int(h.valueLen) }
func (h header) refAt() int      { return h.deadlineAt() + int(h.flags&hasDeadline) }
func (h header) size() int       { return h.refAt() + int(h.flags&hasRef) }

func (p *page[R]) header(at int) header {
	b := p.arena[at : at+headerSize]
	return header{b[0], b[1], b[2]}
}

func (p *page[R]) setHeader(at int, h header) {
	b := p.arena[at : at+headerSize]
	b[0], b[1], b[2] = h.flags, h.keyLen, h.valueLen
}

func (p *page[R]) handle(at int) uint16 { return binary.LittleEndian.Uint16(p.arena[at:]) }

func (p *page[R]) setHandle(at int, h uint16) { binary.LittleEndian.PutUint16(p.arena[at:], h) }

// field returns the key or value whose place is arena[from:to].
func (p *page[R]) field(from, to int, long bool) []byte {
	if long {
		return p.side.blobs.items[p.handle(from)].bytes
	}
	return p.arena[from:to:to]
}

// key is written out so that it is inlined into find.
func (p *page[R]) key(at int) []byte {
	record := p.arena[at:]
	if record[0]&longKey != 0 {
		return p.side.blobs.items[binary.LittleEndian.Uint16(record[headerSize:])].bytes
	}
	return record[headerSize:][:record[1]]
}

func (p *page[R]) deadline(at int, h header) int64 {
	if !h.has(hasDeadline) {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(p.arena[at+h.deadlineAt():]))
}

// load fills a zero Entry from the record at the given offset.
func (p *page[R]) load(at int, e *Entry[R]) {
	h := p.header(at)
	e.Key = p.field(at+headerSize, at+h.valueAt(), h.has(longKey))
	e.Value = p.field(at+h.valueAt(), at+h.deadlineAt(), h.has(longValue))
	e.DeadlineMs = p.deadline(at, h)
	if h.has(hasRef) {
		e.Ref = p.side.refs.items[p.handle(at+h.refAt())]
	}
}

func (p *page[R]) entry(at int) (e Entry[R]) {
	p.load(at, &e)
	return e
}

func (p *page[R]) writableValue(at int) []byte {
	h := p.header(at)
	if h.has(longValue) {
		p.side.blobs.items[p.handle(at+h.valueAt())].unshare()
	}
	return p.field(at+h.valueAt(), at+h.deadlineAt(), h.has(longValue))
}

// fill completes a record that add or reshape has prepared.
func (p *page[R]) fill(at, valueLen int, deadlineMs int64, ref R) {
	h := p.header(at)
	if h.has(longValue) && p.handle(at+h.valueAt()) == noHandle {
		p.setHandle(at+h.valueAt(), p.addBlob(blob{bytes: make([]byte, valueLen)}))
	}
	if h.has(hasDeadline) {
		binary.LittleEndian.PutUint64(p.arena[at+h.deadlineAt():], uint64(deadlineMs))
		p.expiring++
		p.deadlineMs = earlier(p.deadlineMs, deadlineMs)
	}
	if h.has(hasRef) {
		p.setHandle(at+h.refAt(), p.addRef(ref))
	}
}

// release lets go of what follows a record's key, except a long value of
// exactly keepLen bytes. It reports whether it kept one.
func (p *page[R]) release(at int, h header, keepLen int) (kept bool) {
	if h.has(hasDeadline) {
		if p.expiring--; p.expiring == 0 {
			p.deadlineMs = 0
		}
	}
	if h.has(hasRef) {
		p.side.refs.remove(p.handle(at + h.refAt()))
	}
	if h.has(longValue) {
		handle := p.handle(at + h.valueAt())
		if len(p.side.blobs.items[handle].bytes) == keepLen {
			return true
		}
		p.side.removeBlob(handle)
	}
	return false
}
