// Package effect encodes changes to the keyspace. The log and checkpoints are
// both runs of effects.
//
// An effect is one [Op] byte followed by its operands: unsigned and zigzag
// varints, little-endian floats, and byte strings that a varint length leads.
// Operands are outcomes (the ID chosen, the absolute deadline), so applying an
// effect reads no clock and no setting. One whose result is large may name the
// keys that it is worked out from instead.
package effect

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/millrace-mq/millrace/internal/ds/bulk"
)

// Op says what an effect does. Its values are part of the file format.
type Op byte

// Writer appends effects to a buffer. The zero value is ready.
type Writer struct {
	Buf []byte
}

// Op starts an effect.
func (w *Writer) Op(op Op) *Writer {
	w.Buf = append(w.Buf, byte(op))
	return w
}

// Uint appends an unsigned operand.
func (w *Writer) Uint(n uint64) *Writer {
	w.Buf = binary.AppendUvarint(w.Buf, n)
	return w
}

// Int appends a signed operand.
func (w *Writer) Int(n int64) *Writer {
	w.Buf = binary.AppendVarint(w.Buf, n)
	return w
}

// Count appends a length, position or count, which is not negative.
func (w *Writer) Count(n int) *Writer { return w.Uint(uint64(n)) }

// Bool appends a flag.
func (w *Writer) Bool(v bool) *Writer {
	if v {
		return w.Uint(1)
	}
	return w.Uint(0)
}

// Float appends a float, bit for bit.
func (w *Writer) Float(f float64) *Writer {
	w.Buf = binary.LittleEndian.AppendUint64(w.Buf, math.Float64bits(f))
	return w
}

// Bytes appends a byte string.
func (w *Writer) Bytes(b []byte) *Writer {
	w.Buf = bulk.Append(binary.AppendUvarint(w.Buf, uint64(len(b))), b)
	return w
}

// String appends a byte string.
func (w *Writer) String(s string) *Writer {
	w.Buf = append(binary.AppendUvarint(w.Buf, uint64(len(s))), s...)
	return w
}

// List appends a list of byte strings.
func (w *Writer) List(items [][]byte) *Writer {
	w.Count(len(items))
	for _, item := range items {
		w.Bytes(item)
	}
	return w
}

// ErrMalformed is what a [Reader] reports for bytes that no [Writer] wrote.
var ErrMalformed = errors.New("malformed effect")

// Reader decodes effects. After a failure every operand reads as zero, so a
// caller reads all operands and checks Err once, before it uses them.
type Reader struct {
	rest []byte
	list [][]byte
	err  error
}

// Reset makes r read b.
func (r *Reader) Reset(b []byte) { r.rest, r.err = b, nil }

// More reports whether another effect follows.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Err returns ErrMalformed if a read has failed.
func (r *Reader) Err() error { return r.err }

func (r *Reader) fail() { r.rest, r.err = nil, ErrMalformed }

// Op reads the start of an effect. More must be true.
func (r *Reader) Op() Op {
	op := r.rest[0]
	r.rest = r.rest[1:]
	return Op(op)
}

// Uint reads an unsigned operand.
func (r *Reader) Uint() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Int reads a signed operand.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Count reads a length, position or count.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > math.MaxInt {
		r.fail()
		return 0
	}
	return int(n)
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Float reads a float.
func (r *Reader) Float() float64 {
	b := r.take(8)
	if b == nil {
		return 0
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(b))
}

// Bytes reads a byte string: a view of the input, to be copied if it is kept.
func (r *Reader) Bytes() []byte { return r.take(r.Count()) }

// List reads a list of byte strings. It is valid until the next call.
func (r *Reader) List() [][]byte {
	r.list = r.list[:0]
	for n := r.Count(); n > 0 && r.err == nil; n-- {
		r.list = append(r.list, r.Bytes())
	}
	return r.list
}

func (r *Reader) take(n int) []byte {
	if n > len(r.rest) {
		r.fail()
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}
