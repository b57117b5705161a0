package keyspace

import (
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/dict"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Kind is the type of a key. Its values are part of the file format.
type Kind byte

// The kinds.
const (
	KindNone Kind = iota
	KindString
	KindList
	KindSet
	KindHash
	KindZSet
	KindStream
)

// String returns the name that TYPE gives.
func (k Kind) String() string {
	return [...]string{"none", "string", "list", "set", "hash", "zset", "stream"}[k]
}

// ErrWrongType is returned for a key that holds another kind.
const ErrWrongType = resp.Error("WRONGTYPE Operation against a key holding the wrong kind of value")

// A value is what a key holds, unless that is a short string or a packed hash. Values embed
// [object].
type value interface {
	kind() Kind
	header() *object
	// clone returns a copy that shares memory but no later change. It must be
	// quick, and safe while a snapshot reads the receiver.
	clone() value
	// dump writes effects that build the value under a missing key.
	dump(d *dumper) error
	// bytes estimates the memory that the value holds, without walking it.
	bytes() int
}

// A timed value has timers of its own.
type timed interface {
	// arrive is called when the value has come under key as a whole: renamed,
	// copied, moved or put back by undo. It calls tx.arm, and logs nothing.
	arrive(tx *Tx, key []byte)
	// ring is called, on a value that is safe to change, when the time given
	// to tx.arm has come. It does a bounded amount of work and arms the next.
	ring(tx *Tx, key []byte)
}

// A guarded value carries settings that reach beyond its key.
type guarded interface {
	// checkMove returns an error if the running user may not put it under key.
	checkMove(tx *Tx, key []byte) error
}

type object struct {
	generation uint32 // in which the value was made or cloned
	// What memory.go keeps.
	unmeasured     bool
	retired        bool // counted in Tx.retiredBytes
	measuredBytes  int64
	measuredSealed int64
	home           *database
}

func (o *object) header() *object { return o }

// A record is a key's entry in the table. Its Value starts with a header, which
// the bytes of a short string or a packed hash follow:
//
//	kind (1) | generation of the last change, modulo 256 (1) | usage (3)
type record = dict.Entry[value]

const headerBytes = 5

func kindOf(r *record) Kind {
	if r.Value == nil {
		return KindNone
	}
	return Kind(r.Value[0])
}

func (tx *Tx) isExpired(deadlineMs int64) bool { return deadlineMs != 0 && deadlineMs < tx.nowMs }

// peek returns key's record, or a zero one. It removes the key if it has expired.
func (tx *Tx) peek(key []byte) (r record) {
	tx.peekInto(&r, key)
	return r
}

// peekInto and its kin fill r in place: passing a record up by value through
// each layer would double the cost of a lookup.
func (tx *Tx) peekInto(r *record, key []byte) {
	if tx.db.keys.Load(key, r); tx.isExpired(r.DeadlineMs) {
		tx.expire(key)
		*r = record{}
	}
}

// inspect is peek for a client that reads: it counts hits and misses.
func (tx *Tx) inspect(key []byte) (r record) {
	tx.peekInto(&r, key)
	if !tx.Mode.Write {
		tx.CountRead(key, r.Value != nil)
	}
	return r
}

// CountRead counts a hit or a miss. Lookups do so themselves, except for a
// command that writes; it calls this for a key that it both reads and changes.
func (tx *Tx) CountRead(key []byte, found bool) {
	switch {
	case tx.nowMs == 0: // no client asked
	case found:
		tx.Stats.Hits++
	default:
		tx.Stats.Misses++
		tx.Notify(config.EventMiss, "keymiss", key)
	}
}

// lookup is inspect that also counts as use of the key, and checks its kind.
func (tx *Tx) lookup(key []byte, kind Kind) (r record, err error) {
	err = tx.lookupInto(&r, key, kind)
	return r, err
}

func (tx *Tx) lookupInto(r *record, key []byte, kind Kind) error {
	if tx.peekInto(r, key); !tx.Mode.Write {
		tx.CountRead(key, r.Value != nil)
	}
	if r.Value == nil {
		return nil
	}
	if tx.touch(key, r); kindOf(r) != kind {
		*r = record{}
		return ErrWrongType
	}
	return nil
}

// open returns the value at key, or nil if there is none. For a command that
// writes, the value is safe to change.
func open[V value](tx *Tx, key []byte, kind Kind) (v V, err error) {
	var r record
	if err := tx.lookupInto(&r, key, kind); r.Ref == nil {
		return v, err
	}
	return use(tx, key, r.Ref.(V)), nil
}

func use[V value](tx *Tx, key []byte, v V) V {
	if tx.Mode.Write {
		return own(tx, key, v)
	}
	return v
}

// own returns key's value v in a form that no snapshot shares. A command that
// only reads calls it before it expires part of a value.
func own[V value](tx *Tx, key []byte, v V) V {
	h := v.header()
	if h.generation == tx.generation {
		tx.mayResize(h, v)
		return v
	}
	if tx.snapshots.Load() > 0 {
		v = tx.cloned(v).(V)
	} else {
		h.generation = tx.generation
	}
	r, _ := tx.db.keys.Get(key)
	tx.write(key, r.Ref, v.kind(), usageOf(r.Value), nil, r.DeadlineMs, v)
	return v
}

func (tx *Tx) cloned(v value) value {
	v = v.clone()
	*v.header() = object{generation: tx.generation}
	return v
}

// create puts a new, empty value under a missing key. It logs nothing, since
// replaying the effect that fills the value creates it again.
func (tx *Tx) create(key []byte, v value) {
	v.header().generation = tx.generation
	tx.put(key, &record{}, v.kind(), nil, 0, v)
	tx.announce(key, KindNone, v.kind())
}

// drop removes a key whose value has become empty. It logs nothing, since
// replaying the effect that emptied the value drops it again.
func (tx *Tx) drop(key []byte) {
	r, _ := tx.db.keys.Get(key)
	tx.remove(key, &r)
	tx.notifyEmptied(key)
}

// put replaces old, which may be zero, with undo. text follows the header,
// and must not be a view of the table. It returns the new record's Value.
func (tx *Tx) put(key []byte, old *record, kind Kind, text []byte, deadlineMs int64, v value) []byte {
	tx.remember(key, old)
	if old.Ref != nil && old.Ref != v {
		tx.db.alarms.Delete(key)
	}
	return tx.write(key, old.Ref, kind, tx.usageAfterWrite(old), text, deadlineMs, v)
}

// remove deletes key's record old, with undo.
func (tx *Tx) remove(key []byte, old *record) {
	tx.remember(key, old)
	tx.erase(key, old.Ref)
}

// remember arranges for undo to put key's record back as it is.
func (tx *Tx) remember(key []byte, r *record) {
	if tx.undoable() {
		tx.keyUndo.push(tx, formerKey{tx.DB(), record{Key: tx.keep(key), Value: tx.keep(r.Value), DeadlineMs: r.DeadlineMs, Ref: r.Ref}})
	}
}

// formerKey is a record as it was. Its Value is empty if the key was missing.
type formerKey struct {
	db int
	record
}

func (was formerKey) undo(tx *Tx) {
	tx.Select(was.db)
	now, _ := tx.db.keys.Get(was.Key)
	if len(was.Value) == 0 {
		tx.erase(was.Key, now.Ref)
		return
	}
	tx.write(was.Key, now.Ref, kindOf(&was.record), usageOf(was.Value), was.Value[headerBytes:], was.DeadlineMs, was.Ref)
	tx.settle(was.Key, was.Ref)
}

func (tx *Tx) write(key []byte, old value, kind Kind, u usage, text []byte, deadlineMs int64, v value) []byte {
	tx.account(old, v)
	if old != v {
		tx.db.queues.replace(key, old, v)
	}
	b, _ := tx.db.keys.Put(key, headerBytes+len(text), deadlineMs, v)
	b[0], b[1] = byte(kind), byte(tx.generation)
	u.store(b)
	copy(b[headerBytes:], text)
	tx.dueBy(expiryDue(deadlineMs))
	return b
}

func (tx *Tx) erase(key []byte, old value) {
	tx.account(old, nil)
	tx.db.queues.replace(key, old, nil)
	tx.changes.removed(tx.selected, key)
	if tx.db.alarms.Len() > 0 {
		tx.db.alarms.Delete(key)
	}
	tx.db.keys.Delete(key)
}

// settle tells a value that it has come under key.
func (tx *Tx) settle(key []byte, v value) {
	if t, ok := v.(timed); ok {
		t.arrive(tx, key)
	}
}
