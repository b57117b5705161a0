// Package resp parses requests and encodes replies in Redis's protocol.
package resp

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/millrace-mq/millrace/internal/ds/bulk"
)

// Writer appends replies to a buffer. Its methods name RESP3's types; under
// RESP2 each becomes what Redis sends instead. The zero value speaks RESP2.
type Writer struct {
	buf []byte
	// RESP3 selects the protocol version.
	RESP3 bool
	// Tape selects the binary form that [ReadToken] reads, in place of text.
	Tape bool
	// MaxBytes, if not 0, is the size past which replies are dropped and
	// Overflowed is set, so that no reply can exhaust memory.
	MaxBytes   int
	overflowed bool
}

// Reset makes the writer append to buf.
func (w *Writer) Reset(buf []byte) { w.buf, w.overflowed = buf, false }

// Bytes returns what has been written.
func (w *Writer) Bytes() []byte { return w.buf }

// Len returns the number of bytes written.
func (w *Writer) Len() int { return len(w.buf) }

// Truncate takes back everything after the first n bytes.
func (w *Writer) Truncate(n int) { w.buf = w.buf[:n] }

// Overflowed reports that the reply is incomplete and its connection is lost.
// A handler whose loop is bounded only by a client's count stops on it.
func (w *Writer) Overflowed() bool { return w.overflowed }

// framing is the most that a header, a number or a line end takes.
const framing = 32

// room reports whether n more bytes may be written.
func (w *Writer) room(n int) bool { return cap(w.buf)-len(w.buf) >= n || w.grow(n) }

func (w *Writer) header(t Type, n int64) {
	if w.room(framing) {
		w.buf = w.appendHeader(w.buf, t, n)
	}
}

func (w *Writer) appendHeader(b []byte, t Type, n int64) []byte {
	switch {
	case w.Tape:
		return binary.LittleEndian.AppendUint64(append(b, byte(t)), uint64(n))
	case uint64(n) < 10:
		return append(b, byte(t), byte('0'+n), '\r', '\n')
	case n > 0:
		return append(AppendUint(append(b, byte(t)), uint64(n)), '\r', '\n')
	}
	return append(strconv.AppendInt(append(b, byte(t)), n, 10), '\r', '\n')
}

// grow doubles the buffer: append's slower growth would copy a large reply
// many times over.
func (w *Writer) grow(n int) bool {
	size := len(w.buf) + max(n, len(w.buf), 2*framing)
	if w.MaxBytes > 0 {
		if len(w.buf)+n > w.MaxBytes {
			w.overflowed = true
			return false
		}
		size = min(size, w.MaxBytes)
	}
	w.buf = bulk.Append(make([]byte, 0, size+framing), w.buf)
	return true
}

// startBlob writes the header of n bytes, if there is room for them.
func (w *Writer) startBlob(t Type, n int) bool {
	if !w.room(n + framing) {
		return false
	}
	w.buf = w.appendHeader(w.buf, t, int64(n))
	return true
}

func (w *Writer) blob(t Type, s string) {
	if w.startBlob(t, len(s)) {
		w.buf = append(w.buf, s...)
		w.buf = append(w.buf, '\r', '\n')
	}
}

// line writes a type that ends at the first line break. Breaks inside s become
// spaces, or they would let a client's text forge replies.
func (w *Writer) line(t Type, s string) {
	if w.Tape {
		w.blob(t, s)
		return
	}
	if !w.room(len(s) + framing) {
		return
	}
	b := append(append(w.buf, byte(t)), s...)
	for i := len(b) - len(s); i < len(b); i++ {
		if b[i] == '\r' || b[i] == '\n' {
			b[i] = ' '
		}
	}
	w.buf = append(b, '\r', '\n')
}

// Raw appends bytes that are already encoded.
func (w *Writer) Raw(b []byte) {
	if w.room(len(b)) {
		w.buf = append(w.buf, b...)
	}
}

// Status writes a simple string.
func (w *Writer) Status(s string) { w.line(TypeStatus, s) }

// OK writes +OK.
func (w *Writer) OK() { w.Status("OK") }

// Error writes err as [AsError] words it.
func (w *Writer) Error(err error) { w.line(TypeError, string(AsError(err))) }

// Int writes an integer.
func (w *Writer) Int(n int64) { w.header(TypeInt, n) }

// Count writes an integer that counts something.
func (w *Writer) Count(n int) { w.header(TypeInt, int64(n)) }

// Flag writes the integer 1 or 0.
func (w *Writer) Flag(set bool) {
	if set {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Bulk writes a binary string.
func (w *Writer) Bulk(b []byte) {
	if w.startBlob(TypeBulk, len(b)) {
		w.buf = append(w.buf, b...)
		w.buf = append(w.buf, '\r', '\n')
	}
}

// BulkString writes a binary string.
func (w *Writer) BulkString(s string) { w.blob(TypeBulk, s) }

// BulkStrings writes an array of binary strings.
func (w *Writer) BulkStrings(all ...string) {
	w.Array(len(all))
	for _, s := range all {
		w.BulkString(s)
	}
}

// BulkInt writes n in decimal as a string.
func (w *Writer) BulkInt(n int64) {
	var digits [20]byte
	w.Bulk(strconv.AppendInt(digits[:0], n, 10))
}

// Null writes the absence of a string.
func (w *Writer) Null() { w.null(TypeBulk) }

// NullArray writes the absence of an array.
func (w *Writer) NullArray() { w.null(TypeArray) }

func (w *Writer) null(legacy Type) {
	if w.RESP3 {
		w.line(TypeNull, "")
	} else {
		w.header(legacy, -1)
	}
}

// Bool writes a boolean; under RESP2, 1 or 0.
func (w *Writer) Bool(v bool) {
	switch {
	case !w.RESP3:
		w.Flag(v)
	case v:
		w.line(TypeBool, "t")
	default:
		w.line(TypeBool, "f")
	}
}

// Double writes a floating-point number; under RESP2, as a string.
func (w *Writer) Double(f float64) {
	var digits [32]byte
	switch {
	case !w.RESP3:
		w.Bulk(AppendDouble(digits[:0], f))
	case w.Tape:
		w.header(TypeDouble, int64(math.Float64bits(f)))
	case w.room(framing):
		w.buf = append(AppendDouble(append(w.buf, byte(TypeDouble)), f), '\r', '\n')
	}
}

// Decimal writes a number that is more precise than a float64, as Double does.
func (w *Writer) Decimal(text []byte) {
	switch {
	case !w.RESP3:
		w.Bulk(text)
	case w.Tape:
		f, _ := strconv.ParseFloat(string(text), 64) // too large reads as infinite
		w.Double(f)
	default:
		w.line(TypeDouble, string(text))
	}
}

// BigNumber writes an integer of any size; under RESP2, as a string.
func (w *Writer) BigNumber(digits string) {
	if w.RESP3 {
		w.line(TypeBigNumber, digits)
	} else {
		w.BulkString(digits)
	}
}

// Verbatim writes text in a three-letter format such as "txt".
func (w *Writer) Verbatim(format, text string) {
	if w.RESP3 {
		w.blob(TypeVerbatim, format+":"+text)
	} else {
		w.BulkString(text)
	}
}

// Array starts an array of n replies.
func (w *Writer) Array(n int) { w.header(TypeArray, int64(n)) }

// Set starts a set of n replies.
func (w *Writer) Set(n int) { w.header(w.aggregate(TypeSet, n)) }

// Map starts a map of n pairs.
func (w *Writer) Map(n int) { w.header(w.aggregate(TypeMap, n)) }

// Push starts an out-of-band message of n parts.
func (w *Writer) Push(n int) { w.header(w.aggregate(TypePush, n)) }

func (w *Writer) aggregate(t Type, n int) (Type, int64) {
	switch {
	case w.RESP3:
		return t, int64(n)
	case t == TypeMap:
		return TypeArray, 2 * int64(n)
	}
	return TypeArray, int64(n)
}

// MoveBefore moves the few bytes written since offset from so that they start
// at the earlier offset to.
func (w *Writer) MoveBefore(to, from int) {
	var scratch [64]byte
	moved := append(scratch[:0], w.buf[from:]...)
	copy(w.buf[to+len(moved):], w.buf[to:from])
	copy(w.buf[to:], moved)
}

// Pending is an aggregate whose length is not known yet.
type Pending struct{ from, to int }

// Begin starts an aggregate that End completes. Inner ones end first.
func (w *Writer) Begin() Pending {
	from := len(w.buf)
	w.Array(0)
	return Pending{from, len(w.buf)}
}

// End completes p as a TypeArray, TypeSet or TypeMap of n replies or pairs.
func (w *Writer) End(p Pending, t Type, n int) {
	var scratch [24]byte
	t, count := w.aggregate(t, n)
	header := w.appendHeader(scratch[:0], t, count)
	if extra := len(header) - (p.to - p.from); extra > 0 {
		w.buf = append(w.buf, header[:extra]...)
		copy(w.buf[p.to+extra:], w.buf[p.to:])
	}
	copy(w.buf[p.from:], header)
}
