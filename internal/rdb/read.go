package rdb

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strconv"
)

// HasMagic reports whether a file that starts with head is an RDB file.
func HasMagic(head []byte) bool {
	return bytes.HasPrefix(head, []byte(magicRedis)) || bytes.HasPrefix(head, []byte(magicValkey))
}

// Read feeds the RDB file in r to sink and returns the file's length. It may
// read further than that from r.
func Read(r io.Reader, sink Sink) (int64, error) {
	d := &decoder{src: r, buf: make([]byte, 0, bufferBytes), sink: sink}
	d.header()
	d.records()
	if d.version >= versionChecksum {
		want := checksum(d.crc, d.buf[:d.pos])
		// Zero is what `rdbchecksum no` writes.
		if got := d.uint64(); got != want && got != 0 {
			d.corrupt("the checksum is wrong")
		}
	}
	if !d.ok() {
		return 0, fmt.Errorf("at byte %d: %w", d.offset(), d.err)
	}
	return d.offset(), nil
}

func (d *decoder) header() {
	head := d.fixed(headerBytes)
	digits, valkey := bytes.CutPrefix(head, []byte(magicValkey))
	version, err := strconv.Atoi(string(bytes.TrimPrefix(digits, []byte(magicRedis))))
	switch {
	case err != nil || !HasMagic(head):
		d.corrupt("it is not an RDB file")
	case !knownVersion(version) || valkey != (version == versionValkey):
		d.unsupported(fmt.Sprintf("format %s, which is newer than Redis 8.8 and Valkey 9.1", head))
	}
	d.version = version
}

func (d *decoder) records() {
	var key Key
	for {
		op := d.byte()
		if !d.ok() {
			return
		}
		switch op {
		case opEOF:
			return
		case opAux:
			d.aux()
		case opFunction:
			if d.a = d.bytes(d.a); d.ok() {
				d.fail(d.sink.Function(d.a))
			}
		case opSelect:
			key.DB = int(min(d.length(), math.MaxInt32))
		case opExpireMs:
			key.ExpireAtMs = max(d.timeMs(), 1)
		case opExpireSeconds:
			key.ExpireAtMs = max(int64(binary.LittleEndian.Uint32(d.fixed(4)))*1000, 1)
		case opFreq: // this and the next three are hints
			d.byte()
		case opIdle:
			d.length()
		case opResize:
			d.length()
			d.length()
		case opSlotInfo:
			d.length()
			d.length()
			d.length()
		case opModuleAux:
			d.module()
		case opKeyMeta:
			if d.version == versionValkey {
				d.unsupported("a cluster slot migration")
			}
			d.unsupported("a module's metadata on a key")
		default:
			if key.Name = d.bytes(key.Name); !d.ok() {
				return
			}
			if d.value(op, key); !d.ok() {
				d.err = fmt.Errorf("key %.200q in database %d: %w", key.Name, key.DB, d.err)
			}
			key.ExpireAtMs = 0
		}
	}
}

func (d *decoder) aux() {
	if d.a, d.b = d.bytes(d.a), d.bytes(d.b); d.ok() {
		d.fail(d.sink.Aux(d.a, d.b))
	}
}

// module refuses a module's data by the name that its ID spells.
func (d *decoder) module() {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	var name [9]byte
	id := d.length()
	for i := range name {
		name[i] = alphabet[id>>(58-6*i)&63]
	}
	if string(name[:]) == "vectorset" {
		d.unsupported("a vector set")
	}
	d.unsupported(fmt.Sprintf("data of the module type %s", name))
}
