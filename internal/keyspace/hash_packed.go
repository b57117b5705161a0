package keyspace

import (
	"bytes"
	"encoding/binary"
)

// A small hash with no deadlines on its fields lives in its key's record, as a
// short string does, where it costs the garbage collector nothing. It becomes
// a hashValue, for good, when it outgrows that.
const (
	maxPackedFields = 16
	maxPackedBytes  = 512
)

// packedFields holds fields in the order in which they were added:
//
//	name's length (2) | value's length (2) | name | value
type packedFields []byte

const packedHeaderBytes = 4

// first returns the field that p starts with, and what follows it.
func (p packedFields) first() (name, value []byte, rest packedFields) {
	valueAt := packedHeaderBytes + int(binary.LittleEndian.Uint16(p))
	end := valueAt + int(binary.LittleEndian.Uint16(p[2:]))
	return p[packedHeaderBytes:valueAt:valueAt], p[valueAt:end:end], p[end:]
}

func (p packedFields) all(yield func(Field) bool) {
	for len(p) > 0 {
		var f Field
		if f.Key, f.Value, p = p.first(); !yield(f) {
			return
		}
	}
}

func (p packedFields) len() (n int) {
	for ; len(p) > 0; n++ {
		_, _, p = p.first()
	}
	return n
}

// find returns the value of a field and the bytes [from, to) that the field
// takes. For a missing one they are nil, and none at the end.
func (p packedFields) find(field []byte) (value []byte, from, to int) {
	for rest := p; len(rest) > 0; from = to {
		var name []byte
		name, value, rest = rest.first()
		if to = len(p) - len(rest); bytes.Equal(name, field) {
			return value, from, to
		}
	}
	return nil, len(p), len(p)
}

// with sets a field in place, if p has the capacity.
func (p packedFields) with(field, value []byte) (_ packedFields, added, fits bool) {
	_, from, to := p.find(field)
	end := from + packedHeaderBytes + len(field) + len(value)
	if end+len(p)-to > cap(p) {
		return nil, false, false
	}
	next := p[:end+len(p)-to]
	copy(next[end:], p[to:])
	binary.LittleEndian.PutUint16(next[from:], uint16(len(field)))
	binary.LittleEndian.PutUint16(next[from+2:], uint16(len(value)))
	copy(next[from+packedHeaderBytes:], field)
	copy(next[end-len(value):], value)
	return next, from == to, true
}

func (h Hash) packed() packedFields { return h.stored[min(headerBytes, len(h.stored)):] }

// setPacked is SetFields for a hash that is missing or packed. It does nothing
// unless the result can be packed too.
func (tx *Tx) setPacked(h *Hash, pairs [][]byte) (added int, fits bool) {
	var scratch [maxPackedBytes]byte
	next := append(packedFields(scratch[:0]), h.packed()...)
	for i := 0; i < len(pairs); i += 2 {
		var isNew bool
		if next, isNew, fits = next.with(pairs[i], pairs[i+1]); !fits {
			return 0, false
		} else if isNew {
			added++
		}
	}
	if added > 0 && next.len() > maxPackedFields {
		return 0, false
	}
	for i := 0; i < len(pairs); i += 2 {
		tx.change(opHashSet, h.key).Bytes(pairs[i]).Bytes(pairs[i+1]).Int(0)
	}
	tx.putHash(h, next, nil)
	return added, true
}

func (tx *Tx) deletePacked(h *Hash, field []byte) {
	var scratch [maxPackedBytes]byte
	p := h.packed()
	_, from, to := p.find(field)
	tx.putHash(h, append(append(scratch[:0], p[:from]...), p[to:]...), nil)
}

// unpack gives a hash that is missing or packed a table, with room for pairs.
func (tx *Tx) unpack(h *Hash, pairs [][]byte) {
	v, p := &hashValue{object: object{generation: tx.generation}}, h.packed()
	v.fields.Reserve(p.len()+len(pairs)/2, len(p)+totalLen(pairs))
	for f := range p.all {
		v.set(f.Key, f.Value, 0)
	}
	tx.putHash(h, nil, v)
	h.v, h.stored = v, nil
}

// putHash replaces the record of a hash that is missing or packed.
func (tx *Tx) putHash(h *Hash, packed []byte, v value) {
	created := h.stored == nil
	h.stored = tx.put(h.key, &record{Value: h.stored, DeadlineMs: h.deadlineMs}, KindHash, packed, h.deadlineMs, v)
	if created {
		tx.announce(h.key, KindNone, KindHash)
	}
}
