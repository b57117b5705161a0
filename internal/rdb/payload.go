package rdb

import (
	"bytes"
	"encoding/binary"
	"io"
)

const footerBytes = 2 + 8 // version and checksum

// NewPayloadWriter starts a DUMP payload: one value, then any aux fields.
func NewPayloadWriter(dst io.Writer) *Writer {
	w := &Writer{dst: dst, payload: true}
	w.buf = w.small[:0]
	return w
}

// ReadPayload feeds the value in a DUMP payload to sink.
func ReadPayload(payload []byte, sink Sink) error {
	d := openPayload(payload)
	d.sink = sink
	if enc := d.byte(); d.ok() {
		d.value(enc, Key{})
	}
	for d.ok() && d.pos < len(d.buf) {
		if d.byte() != opAux {
			d.corrupt("something follows the value")
		}
		d.aux()
	}
	return d.err
}

// DumpFunctions returns the reply to FUNCTION DUMP for these libraries.
func DumpFunctions(sources [][]byte) []byte {
	var out bytes.Buffer
	w := NewPayloadWriter(&out)
	for _, source := range sources {
		w.Function(source)
	}
	_ = w.Close() // a bytes.Buffer cannot fail
	return out.Bytes()
}

// ParseFunctions returns the sources of the libraries in a FUNCTION DUMP
// payload. The error is [ErrFooter] or wraps [ErrCorrupt].
func ParseFunctions(payload []byte) ([][]byte, error) {
	var sources [][]byte
	d := openPayload(payload)
	for d.ok() && d.pos < len(d.buf) {
		if d.byte() != opFunction {
			d.corrupt("it holds something other than functions")
		}
		sources = append(sources, d.bytes(nil))
	}
	if !d.ok() {
		return nil, d.err
	}
	return sources, nil
}

func openPayload(payload []byte) *decoder {
	end := len(payload) - footerBytes
	if end < 0 {
		return &decoder{err: ErrFooter}
	}
	d := &decoder{buf: payload[:end], version: int(binary.LittleEndian.Uint16(payload[end:]))}
	if !knownVersion(d.version) || binary.LittleEndian.Uint64(payload[end+2:]) != checksum(0, payload[:end+2]) {
		d.fail(ErrFooter)
	}
	return d
}
