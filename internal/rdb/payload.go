package rdb

import "encoding/binary"

const footerBytes = 2 + 8 // version and checksum

// NewPayloadWriter starts a DUMP payload, in room if it fits: one value, then
// any aux fields.
func NewPayloadWriter(room []byte) *Writer { return &Writer{buf: room[:0], payload: true} }

// Payload ends a payload and returns it.
func (w *Writer) Payload() ([]byte, error) {
	w.endValue()
	w.buf = binary.LittleEndian.AppendUint16(w.buf, uint16(w.dialect.version(w.features)))
	w.uint64(checksum(0, w.buf))
	return w.buf, w.err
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
	w := NewPayloadWriter(nil)
	for _, source := range sources {
		w.Function(source)
	}
	payload, _ := w.Payload() // only a value can fail
	return payload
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
