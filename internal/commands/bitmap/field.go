package bitmap

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	errOffset    = resp.Error("ERR bit offset is not an integer or out of range")
	errFieldType = resp.Error("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
)

// A field is an integer somewhere in a string. Every value fits an int64.
type field struct {
	offset, width int // in bits
	signed        bool
}

// parseOffset parses a number of units of the given width in bits.
func parseOffset(tx *keyspace.Tx, arg []byte, width int) (int, error) {
	n, err := command.IntIn(arg, 0, math.MaxInt64/int64(width), errOffset)
	if offset := int(n) * width; err == nil && offset/8 < tx.Config.BulkBytes {
		return offset, nil
	}
	return 0, errOffset
}

func parseField(tx *keyspace.Tx, kind, offset []byte) (f field, err error) {
	digits, unsigned := bytes.CutPrefix(kind, []byte("u"))
	widest := int64(63)
	if !unsigned {
		if digits, f.signed = bytes.CutPrefix(kind, []byte("i")); !f.signed {
			return f, errFieldType
		}
		widest = 64
	}
	width, err := command.IntIn(digits, 1, widest, errFieldType)
	if err != nil {
		return f, err
	}
	f.width = int(width)
	unit := 1
	if index, ok := bytes.CutPrefix(offset, []byte("#")); ok {
		offset, unit = index, f.width
	}
	f.offset, err = parseOffset(tx, offset, unit)
	return f, err
}

// endByte returns the length of the shortest string that holds the field.
func (f field) endByte() int { return (f.offset + f.width + 7) / 8 }

// window returns the bytes that the field can touch.
func (f field) window(text []byte) (b [9]byte) {
	copy(b[:], text[min(f.offset/8, len(text)):])
	return b
}

// wrap returns the value of v's low bits.
func (f field) wrap(v int64) int64 {
	unused := 64 - f.width
	if f.signed {
		return v << unused >> unused
	}
	return int64(uint64(v) << unused >> unused)
}

func (f field) get(text []byte) int64 {
	b, skip := f.window(text), f.offset%8
	top := binary.BigEndian.Uint64(b[:])<<skip | uint64(b[8])>>(8-skip)
	return f.wrap(int64(top >> (64 - f.width)))
}

// replace changes the field from old to value in text, the string at key.
func (f field) replace(tx *keyspace.Tx, key, text []byte, old, value int64) error {
	b, skip := f.window(text), f.offset%8
	flips := uint64(old^value) << (64 - f.width)
	binary.BigEndian.PutUint64(b[:], binary.BigEndian.Uint64(b[:])^flips>>skip)
	b[8] ^= byte(flips << (8 - skip))
	_, err := tx.PatchString(key, f.offset/8, b[:f.endByte()-f.offset/8])
	return err
}

func (f field) limits() (lowest, highest int64) {
	if f.signed {
		return -1 << (f.width - 1), 1<<(f.width-1) - 1
	}
	return 0, 1<<f.width - 1
}
