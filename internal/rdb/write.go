package rdb

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
)

// Shape is what the format must say of a value before its contents.
type Shape struct {
	Len      int // of elements or entries; 1 for a string
	Features Features
	// Bytes is about the size of a stream's values, and sets the number of its nodes.
	Bytes int64
}

// A Writer writes an RDB file or a payload. Its first error sticks, and Close or
// Payload returns it. Each value is a call of Key, then one of Element or Entry for
// each that its Shape promised, then, for a stream, one of Stream.
type Writer struct {
	dst io.Writer
	buf []byte
	crc uint64
	err error

	dialect  Dialect
	features Features
	payload  bool
	db       int

	enc  byte // of the value being written
	left int  // its elements or entries yet to come
	node node
}

// NewWriter starts a file whose values use at most the given features.
func NewWriter(dst io.Writer, d Dialect, f Features) *Writer {
	w := &Writer{dst: dst, buf: make([]byte, 0, bufferBytes), dialect: d, features: f, db: -1}
	if v := d.version(f); v == versionValkey {
		w.buf = fmt.Appendf(w.buf, "%s%03d", magicValkey, v)
	} else {
		w.buf = fmt.Appendf(w.buf, "%s%04d", magicRedis, v)
	}
	return w
}

// Err returns the first error, so that a long walk can stop early.
func (w *Writer) Err() error { return w.err }

// Close ends the file. It does not close the destination.
func (w *Writer) Close() error {
	w.endValue()
	w.byte(opEOF)
	w.uint64(checksum(w.crc, w.buf))
	w.flush()
	return w.err
}

// Aux writes a named field between values.
func (w *Writer) Aux(name string, value []byte) {
	w.endValue()
	w.byte(opAux)
	w.string(name)
	w.bytes(value)
}

// Function writes the source of a function library.
func (w *Writer) Function(source []byte) {
	w.endValue()
	w.byte(opFunction)
	w.bytes(source)
}

// Key starts a value.
func (w *Writer) Key(k Key, s Shape) {
	w.endValue()
	w.enc, w.left = w.dialect.encoding(k.Type, s.Features), s.Len
	if w.payload {
		w.features = s.Features
		w.byte(w.enc)
	} else {
		w.expect(s.Features&^w.features == 0, "a value uses a feature that the header leaves out")
		w.place(k)
	}
	switch k.Type {
	case TypeString:
	case TypeStream:
		w.startStream(s)
	default:
		if w.enc == encHashExpiring {
			w.uint64(1) // deadlines count from here, starting at 1, so they stand as they are
		}
		w.length(uint64(s.Len))
	}
}

func (w *Writer) place(k Key) {
	if k.DB != w.db {
		w.db = k.DB
		w.byte(opSelect)
		w.length(uint64(k.DB))
	}
	if k.ExpireAtMs != 0 {
		w.byte(opExpireMs)
		w.uint64(uint64(k.ExpireAtMs))
	}
	w.byte(w.enc)
	w.bytes(k.Name)
}

// Element writes a string, or the next element of a collection.
func (w *Writer) Element(e Element) {
	w.left--
	if w.enc == encHashExpiring {
		w.length(uint64(e.ExpireAtMs))
	}
	w.bytes(e.Data)
	switch w.enc {
	case encZSet:
		w.uint64(math.Float64bits(e.Score))
	case encHash, encHashExpiring:
		w.bytes(e.Value)
	case encHashValkey:
		w.bytes(e.Value)
		if e.ExpireAtMs == 0 {
			e.ExpireAtMs = -1
		}
		w.uint64(uint64(e.ExpireAtMs))
	}
}

func (w *Writer) endValue() { w.expect(w.left == 0, "a value is not of its stated length") }

// expect fails the write unless ok: a backup that cannot load must not pass for one.
func (w *Writer) expect(ok bool, problem string) {
	if !ok && w.err == nil {
		w.err = fmt.Errorf("rdb: %s", problem)
	}
}

func (w *Writer) byte(b byte)     { w.buf = append(w.buf, b) }
func (w *Writer) uint64(n uint64) { w.buf = binary.LittleEndian.AppendUint64(w.buf, n) }

func (w *Writer) length(n uint64) {
	switch {
	case n < 1<<6:
		w.byte(byte(n))
	case n < 1<<14:
		w.buf = append(w.buf, len14|byte(n>>8), byte(n))
	case n < 1<<32:
		w.buf = binary.BigEndian.AppendUint32(append(w.buf, len32), uint32(n))
	default:
		w.buf = binary.BigEndian.AppendUint64(append(w.buf, len64), n)
	}
}

func (w *Writer) string(s string) { w.bytes([]byte(s)) }

// slack lets the numbers around a string be appended without a check.
const slack = 128

func (w *Writer) bytes(p []byte) {
	if len(p) < 1<<6 && cap(w.buf)-len(w.buf) > len(p)+slack {
		w.byte(byte(len(p)))
		w.buf = append(w.buf, p...)
		return
	}
	w.length(uint64(len(p)))
	w.raw(p)
}

func (w *Writer) raw(p []byte) {
	if w.payload && len(w.buf)+len(p) > cap(w.buf)-slack {
		w.buf = slices.Grow(w.buf, len(w.buf)+len(p)+slack) // append would grow a large one slowly
	}
	for !w.payload && len(w.buf)+len(p) > bufferBytes-slack {
		n := max(0, bufferBytes-slack-len(w.buf))
		w.buf, p = append(w.buf, p[:n]...), p[n:]
		w.crc = checksum(w.crc, w.buf)
		w.flush()
	}
	w.buf = append(w.buf, p...)
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.dst.Write(w.buf)
	}
	w.buf = w.buf[:0]
}
