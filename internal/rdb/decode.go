package rdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// A decoder reads the format's numbers and strings. Its first error sticks:
// from then on every read returns zeros, so loops must also test ok.
type decoder struct {
	src io.Reader // nil if buf holds all of the input
	buf []byte
	pos int // in buf

	dropped int64  // bytes that came before buf
	crc     uint64 // of those bytes
	err     error

	version    int
	sink       Sink
	a, b       []byte // the strings being handed to the sink
	compressed []byte
	pack       pack
	fields     [][]byte
	repeated   int64 // bytes of field names that entries have taken from their nodes
}

func (d *decoder) ok() bool { return d.err == nil }

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoder) corrupt(format string, args ...any) {
	d.fail(fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...)))
}

func (d *decoder) unsupported(what string) { d.fail(fmt.Errorf("%s: %w", what, ErrUnsupported)) }

func (d *decoder) offset() int64 { return d.dropped + int64(d.pos) }

// fill makes n bytes available, where n is far less than the buffer.
func (d *decoder) fill(n int) bool {
	if d.ok() && d.src != nil {
		d.crc = checksum(d.crc, d.buf[:d.pos])
		d.dropped += int64(d.pos)
		kept := copy(d.buf, d.buf[d.pos:])
		got, err := io.ReadAtLeast(d.src, d.buf[kept:cap(d.buf)], n-kept)
		d.buf, d.pos = d.buf[:kept+got], 0
		if err == nil {
			return true
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			d.fail(err)
		}
	}
	d.corrupt("it ends too soon")
	return false
}

// fixed returns the next few bytes, valid until the next read.
func (d *decoder) fixed(n int) []byte {
	if !d.ok() || len(d.buf)-d.pos < n && !d.fill(n) {
		return make([]byte, n)
	}
	d.pos += n
	return d.buf[d.pos-n : d.pos]
}

// raw appends the next n bytes to dst, which grows only as they arrive.
func (d *decoder) raw(dst []byte, n uint64) []byte {
	for n > 0 && d.ok() && (d.pos < len(d.buf) || d.fill(1)) {
		step := int(min(n, uint64(len(d.buf)-d.pos)))
		if cap(dst)-len(dst) < step {
			dst = slices.Grow(dst, int(min(n, uint64(max(step, len(dst))))))
		}
		dst = append(dst, d.buf[d.pos:d.pos+step]...)
		d.pos += step
		n -= uint64(step)
	}
	return dst
}

func (d *decoder) byte() byte     { return d.fixed(1)[0] }
func (d *decoder) uint64() uint64 { return binary.LittleEndian.Uint64(d.fixed(8)) }
func (d *decoder) timeMs() int64  { return int64(d.uint64()) }
func (d *decoder) length() uint64 { return d.lengthAfter(d.byte()) }
func (d *decoder) id() ID         { return ID{d.length(), d.length()} }
func (d *decoder) rawID() ID      { return parseID(d.fixed(idBytes)) }

func parseID(b []byte) ID { return ID{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])} }

func (d *decoder) lengthAfter(first byte) uint64 {
	switch {
	case first < len14:
		return uint64(first)
	case first < len32:
		return uint64(first-len14)<<8 | uint64(d.byte())
	case first == len32:
		return uint64(binary.BigEndian.Uint32(d.fixed(4)))
	case first == len64:
		return binary.BigEndian.Uint64(d.fixed(8))
	}
	d.corrupt("a length starts with 0x%02x", first)
	return 0
}

// repeat reads a count, then yields that many times or until an error.
func (d *decoder) repeat(yield func() bool) {
	for n := d.length(); n > 0 && d.ok() && yield(); n-- {
	}
}

// bytes reads a string into dst's space.
func (d *decoder) bytes(dst []byte) []byte {
	dst = dst[:0]
	switch first := d.byte(); first {
	case strInt8, strInt16, strInt32:
		return strconv.AppendInt(dst, signed(d.fixed(1<<(first-strInt8))), 10)
	case strLZF:
		stored, size := d.length(), d.length()
		if d.compressed = d.raw(d.compressed[:0], stored); !d.ok() {
			return dst
		}
		dst, ok := expandLZF(dst, d.compressed, size)
		if !ok {
			d.corrupt("a compressed string does not expand to its stated size")
		}
		return dst
	default:
		return d.raw(dst, d.lengthAfter(first))
	}
}

func (d *decoder) string() string {
	d.a = d.bytes(d.a)
	return string(d.a)
}

// signed reads a little-endian integer of one to eight bytes.
func signed(b []byte) int64 {
	var n uint64
	for _, c := range b {
		n = n>>8 | uint64(c)<<56
	}
	return int64(n) >> (64 - 8*len(b))
}
