package keyspace

import (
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
	for e := range v.fields.All() {
		if d.effect(opHashSet).Bytes(e.Key).Bytes(e.Value).Int(e.DeadlineMs); d.err != nil {
			break
		}
	}
	return d.err
}

func (v *hashValue) set(field, text []byte, deadlineMs int64) bool {
	place, added := v.fields.Put(field, len(text), deadlineMs, struct{}{})
	copy(place, text)
	return added
}

// Field is a view of a hash's field: its name (Key), Value and DeadlineMs.
type Field = element

// Hash is the hash at a key, for the length of a command. A missing key is an
// empty hash.
type Hash struct {
	key []byte
	v   *hashValue // nil while empty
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
	v, err := open[*hashValue](tx, key, KindHash)
	h := Hash{key, v}
	if v != nil && tx.isExpired(v.fields.NextDeadline()) {
		tx.expireOnAccess(&h, only, step)
	}
	return h, err
}

// Len returns the number of fields.
func (h Hash) Len() int {
	if h.v == nil {
		return 0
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
		return Field{}, false
	}
	return h.v.fields.Get(field)
}

// Has reports whether the named field exists.
func (h Hash) Has(field []byte) bool { return h.v != nil && h.v.fields.Has(field) }

// Fields yields every field; for a small hash, as they were added.
func (h Hash) Fields(yield func(Field) bool) {
	if h.v != nil {
		h.v.fields.All()(yield)
	}
}

// Scan visits about count fields from cursor on, and returns the next cursor,
// 0 at the end.
func (h Hash) Scan(cursor uint64, count int, visit func(Field)) uint64 {
	if h.v == nil {
		return 0
	}
	if h.Len() <= smallHashFields && h.v.bytes() <= smallHashBytes {
		cursor, count = 0, smallHashFields
	}
	return h.v.fields.Scan(cursor, count, visit)
}

// Random returns any field of h, which must not be empty.
func (h Hash) Random(r *rand.Rand) Field { return h.v.fields.Random(r) }

// Sample visits count different fields, or all if there are no more.
func (h Hash) Sample(r *rand.Rand, count int, visit func(Field)) {
	if h.v != nil {
		h.v.fields.Sample(r, count, visit)
	}
}

// SetFields stores field and value pairs with a deadline, none (0) or
// KeepDeadline, creating h's key if need be. It returns how many fields were
// new. The pairs must not be views of h.
func (tx *Tx) SetFields(h *Hash, deadlineMs int64, pairs ...[]byte) (added int) {
	created := h.v == nil && len(pairs) > 0
	if created {
		h.v = new(hashValue)
		h.v.fields.Reserve(len(pairs)/2, totalLen(pairs))
		tx.create(h.key, h.v)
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
	if tx.undoable() {
		tx.rememberField(h, field)
	}
	tx.change(opHashDelete, h.key).Bytes(field)
	if h.v.fields.Delete(field); h.Len() == 0 {
		tx.drop(h.key)
		h.v = nil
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
