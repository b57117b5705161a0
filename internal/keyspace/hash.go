package keyspace

import (
	"iter"
	"math/rand/v2"

	"github.com/millrace-mq/millrace/internal/ds/dict"
	"github.com/millrace-mq/millrace/internal/effect"
)

const (
	opHashSet      = firstHashOp + iota // field, value, deadline
	opHashDelete                        // field
	opHashDeadline                      // field, deadline
)

// Up to about this size Redis packs a hash, and one scan returns it whole.
const (
	smallHashFields = 512
	smallHashBytes  = 128 << 10
)

type hashValue struct {
	object
	fields dict.Dict[struct{}]
}

func (v *hashValue) kind() Kind   { return KindHash }
func (v *hashValue) clone() value { return &hashValue{fields: *v.fields.Clone()} }
func (v *hashValue) bytes() int   { return v.fields.Bytes() }

func (v *hashValue) dump(d *dumper) error {
	dumpFields(d, v.fields.All())
	return d.err
}

func dumpFields(d *dumper, fields iter.Seq[Field]) {
	for f := range fields {
		if d.effect(opHashSet).Bytes(f.Key).Bytes(f.Value).Int(f.DeadlineMs); d.err != nil {
			break
		}
	}
}

func (v *hashValue) set(field, text []byte, deadlineMs int64) bool {
	place, added := v.fields.Put(field, len(text), deadlineMs, struct{}{})
	copy(place, text)
	return added
}

// Field is a view of a hash's field: its name (Key), Value and DeadlineMs.
type Field = element

// Hash is the hash at a key, until another key is looked up. A missing key is
// an empty hash.
type Hash struct {
	key []byte
	v   *hashValue // nil while empty or packed
	// These are from the key's record, while the hash is packed.
	stored     []byte
	deadlineMs int64
}

// Hash returns the hash at key, without its expired fields. A caller that will
// use only some fields names them, and then waits for no others to be removed.
func (tx *Tx) Hash(key []byte, only ...[]byte) (Hash, error) { return tx.openHash(key, only, 1) }

// HashForPairs is Hash for a caller that will use only the fields of these
// field and value pairs.
func (tx *Tx) HashForPairs(key []byte, pairs [][]byte) (Hash, error) {
	return tx.openHash(key, pairs, 2)
}

func (tx *Tx) openHash(key []byte, only [][]byte, step int) (Hash, error) {
	var r record
	if err := tx.lookupInto(&r, key, KindHash); r.Ref == nil {
		return Hash{key: key, stored: r.Value, deadlineMs: r.DeadlineMs}, err
	}
	h := Hash{key: key, v: use(tx, key, r.Ref.(*hashValue))}
	if tx.opened(key, h.v.fields.Len()); tx.isExpired(h.v.fields.NextDeadline()) {
		tx.expireOnAccess(&h, only, step)
	}
	return h, nil
}

// Len returns the number of fields.
func (h Hash) Len() int {
	if h.v == nil {
		return h.packed().len()
	}
	return h.v.fields.Len()
}

// Expiring returns the number of fields that have a deadline.
func (h Hash) Expiring() int {
	if h.v == nil {
		return 0
	}
	return h.v.fields.Expiring()
}

// Get returns the named field.
func (h Hash) Get(field []byte) (Field, bool) {
	if h.v == nil {
		value, from, to := h.packed().find(field)
		return Field{Key: field, Value: value}, from < to
	}
	return h.v.fields.Get(field)
}

// Has reports whether the named field exists.
func (h Hash) Has(field []byte) bool {
	_, found := h.Get(field)
	return found
}

// Fields yields every field; for a small hash, as they were added.
func (h Hash) Fields(yield func(Field) bool) {
	if h.v == nil {
		h.packed().all(yield)
	} else {
		h.v.fields.All()(yield)
	}
}

// Scan visits about count fields from cursor on, and returns the next cursor,
// 0 at the end.
func (h Hash) Scan(cursor uint64, count int, visit func(Field)) uint64 {
	if h.v == nil {
		for f := range h.Fields {
			visit(f)
		}
		return 0
	}
	if h.Len() <= smallHashFields && h.v.bytes() <= smallHashBytes {
		cursor, count = 0, smallHashFields
	}
	return h.v.fields.Scan(cursor, count, visit)
}

// Random returns any field of h, which must not be empty.
func (h Hash) Random(r *rand.Rand) (f Field) {
	if h.v != nil {
		return h.v.fields.Random(r)
	}
	h.Sample(r, 1, func(drawn Field) { f = drawn })
	return f
}

// Sample visits count different fields, or all if there are no more.
func (h Hash) Sample(r *rand.Rand, count int, visit func(Field)) {
	if h.v == nil {
		dict.Sift(r, count, h.Len(), h.Fields, visit)
	} else {
		h.v.fields.Sample(r, count, visit)
	}
}

// SetFields stores field and value pairs with a deadline, none (0) or
// KeepDeadline, creating h's key if need be. It returns how many fields were
// new. The pairs must not be views of h.
func (tx *Tx) SetFields(h *Hash, deadlineMs int64, pairs ...[]byte) (added int) {
	if len(pairs) == 0 {
		return 0
	}
	created := h.v == nil // and so undone as a whole
	if created {
		if deadlineMs <= 0 {
			if added, fits := tx.setPacked(h, pairs); fits {
				return added
			}
		}
		tx.unpack(h, pairs)
	}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		field, text, fieldDeadlineMs := pairs[0], pairs[1], deadlineMs
		if deadlineMs == KeepDeadline {
			old, _ := h.Get(field)
			fieldDeadlineMs = old.DeadlineMs
		}
		if !created && tx.undoable() {
			tx.rememberField(h, field)
		}
		tx.change(opHashSet, h.key).Bytes(field).Bytes(text).Int(fieldDeadlineMs)
		if h.v.set(field, text, fieldDeadlineMs) {
			added++
		}
	}
	if deadlineMs > 0 {
		tx.arm(h.key, expiryDue(deadlineMs))
	}
	return added
}

// DeleteField removes a field and reports whether it was there. The key goes
// with the last field.
func (tx *Tx) DeleteField(h *Hash, field []byte) bool {
	if !h.Has(field) {
		return false
	}
	tx.change(opHashDelete, h.key).Bytes(field)
	if h.v == nil {
		tx.deletePacked(h, field)
	} else {
		if tx.undoable() {
			tx.rememberField(h, field)
		}
		h.v.fields.Delete(field)
	}
	if h.Len() == 0 {
		tx.drop(h.key)
		*h = Hash{key: h.key}
	}
	return true
}

// rememberField arranges for undo to put a field back as it is.
func (tx *Tx) rememberField(h *Hash, field []byte) {
	v, name := h.v, tx.keep(field)
	old, existed := h.Get(field)
	if !existed {
		tx.onUndo(func() { v.fields.Delete(name) })
		return
	}
	tx.rememberAlarm(h, old.DeadlineMs)
	text, deadlineMs := tx.keep(old.Value), old.DeadlineMs
	tx.onUndo(func() { v.set(name, text, deadlineMs) })
}

func (tx *Tx) replayHash(op effect.Op, key []byte, r *effect.Reader) error {
	h, err := tx.Hash(key)
	switch field := r.Bytes(); {
	case err != nil:
	case op == opHashSet:
		text := r.Bytes()
		tx.SetFields(&h, r.Int(), field, text)
	case op == opHashDelete:
		tx.DeleteField(&h, field)
	case op == opHashDeadline:
		tx.SetFieldDeadline(&h, field, r.Int())
	default:
		err = effect.ErrMalformed
	}
	return err
}
