package keyspace

import (
	"bytes"

	"github.com/millrace-mq/millrace/internal/effect"
)

// KeyInfo describes a key. Kind is KindNone if it does not exist.
type KeyInfo struct {
	Kind       Kind
	DeadlineMs int64 // 0 for none
}

// Info describes key without counting as use of it.
func (tx *Tx) Info(key []byte) KeyInfo {
	r := tx.inspect(key)
	return KeyInfo{kindOf(&r), r.DeadlineMs}
}

// Peek is Info that leaves no trace in statistics or notifications.
func (tx *Tx) Peek(key []byte) KeyInfo {
	r := tx.peek(key)
	return KeyInfo{kindOf(&r), r.DeadlineMs}
}

// Exists reports whether key exists, without counting as use of it.
func (tx *Tx) Exists(key []byte) bool { return tx.Info(key).Kind != KindNone }

// Footprint is what a key costs and how it is used.
type Footprint struct {
	Bytes int
	// IdleSeconds holds unless the eviction policy is an LFU one, and
	// Frequency only if it is.
	IdleSeconds int64
	Frequency   int
}

// Footprint measures key without counting as use of it.
func (tx *Tx) Footprint(key []byte) (Footprint, bool) {
	const slotBytes = 12
	r := tx.inspect(key)
	if r.Value == nil {
		return Footprint{}, false
	}
	u := usageOf(r.Value)
	f := Footprint{slotBytes + len(key) + len(r.Value), tx.idleSeconds(u), tx.frequency(u)}
	if r.Ref != nil {
		f.Bytes += r.Ref.bytes()
	}
	return f, true
}

// Delete removes key and reports whether it existed.
func (tx *Tx) Delete(key []byte) bool {
	r := tx.peek(key)
	if r.Value != nil {
		tx.delete(key, &r)
	}
	return r.Value != nil
}

func (tx *Tx) delete(key []byte, r *record) {
	tx.change(opDelete, key)
	tx.remove(key, r)
}

// Replace is Delete for a command that goes on to store a result at key, which
// is then announced as overwritten rather than new.
func (tx *Tx) Replace(key []byte) bool {
	tx.replaced = tx.Peek(key).Kind
	return tx.Delete(key)
}

// SetDeadline makes key expire after a Unix time, or never for 0. It reports
// whether the key exists.
func (tx *Tx) SetDeadline(key []byte, deadlineMs int64) bool {
	r := tx.peek(key)
	if r.Value == nil {
		return false
	}
	tx.change(opDeadline, key).Int(deadlineMs)
	tx.put(key, &r, kindOf(&r), tx.keep(r.Value[headerBytes:]), deadlineMs, r.Ref)
	return true
}

// Move puts key's value and deadline under toKey in database toDB, over
// whatever is there, and removes key. The two must differ.
func (tx *Tx) Move(key []byte, toDB int, toKey []byte) error {
	return tx.transfer(opMove, key, toDB, toKey)
}

// Copy is Move that leaves key in place.
func (tx *Tx) Copy(key []byte, toDB int, toKey []byte) error {
	return tx.transfer(opCopy, key, toDB, toKey)
}

func (tx *Tx) transfer(op effect.Op, key []byte, toDB int, toKey []byte) error {
	from := tx.DB()
	defer tx.Select(from)
	tx.Select(toDB)
	tx.peek(toKey) // so that any expiry is logged first
	tx.Select(from)
	r := tx.peek(key)
	if r.Value == nil {
		return nil
	}
	if g, ok := r.Ref.(guarded); ok {
		if err := g.checkMove(tx, toKey); err != nil {
			return err
		}
	}
	kind, text, v := kindOf(&r), tx.keep(r.Value[headerBytes:]), r.Ref
	tx.log(op, key).Count(toDB).Bytes(toKey)
	if op == opMove {
		tx.noteChanged(key)
		tx.remove(key, &r)
	} else if v != nil {
		v = tx.cloned(v)
	}

	tx.Select(toDB)
	old := tx.peek(toKey)
	was := kindOf(&old)
	tx.put(toKey, &old, kind, text, r.DeadlineMs, v)
	tx.settle(toKey, v)
	tx.noteChanged(toKey)
	tx.announce(toKey, was, kind)
	return nil
}

// Flush empties the selected database.
func (tx *Tx) Flush() {
	old := tx.db
	if old.keys.Len() > 0 {
		tx.log(opFlush, nil)
	}
	tx.install(tx.DB(), new(database), old)
}

// Swap exchanges the contents of the selected database and another.
func (tx *Tx) Swap(other int) {
	if other == tx.DB() {
		return
	}
	tx.log(opSwap, nil).Count(other)
	a, b := tx.db, tx.dbs[other+1]
	tx.install(tx.DB(), b, a)
	tx.install(other, a, b)
}

// install puts next in the place of old as database db.
func (tx *Tx) install(db int, next, old *database) {
	tx.changes.rearranged()
	tx.dbs[db+1] = next
	tx.Select(tx.DB())
	if tx.undoable() {
		tx.onUndo(func() { tx.dbs[db+1] = old })
	}
	if tx.Interest.Changes {
		tx.notes.all = append(tx.notes.all, note{kind: noteReplaced, db: db, affected: func(key []byte) bool {
			_, had := old.keys.Get(key)
			_, has := next.keys.Get(key)
			return had || has
		}})
	}
}

// Len returns the number of keys, counting expired ones not yet removed.
func (tx *Tx) Len() int { return tx.db.keys.Len() }

// Expiring returns the number of keys that have a deadline.
func (tx *Tx) Expiring() int { return tx.db.keys.Expiring() }

// Scan visits about count keys from cursor on, and returns the next cursor, 0
// at the end. visit must not use the Tx.
func (tx *Tx) Scan(cursor uint64, count int, visit func(key []byte, info KeyInfo)) uint64 {
	var expired [][]byte
	cursor = tx.db.keys.Scan(cursor, count, func(r record) {
		if tx.isExpired(r.DeadlineMs) {
			expired = append(expired, bytes.Clone(r.Key))
		} else {
			visit(r.Key, KeyInfo{kindOf(&r), r.DeadlineMs})
		}
	})
	// What a client has seen to be gone stays gone, even if the clock steps back.
	for _, key := range expired {
		tx.peek(key)
	}
	return cursor
}

// RandomKey returns a copy of some key, or false if there is none.
func (tx *Tx) RandomKey() ([]byte, bool) {
	const pausedTries = 100 // expired keys stay while writes are paused
	for try := 0; tx.Len() > 0; try++ {
		key := bytes.Clone(tx.db.keys.Random(tx.Rand).Key)
		if tx.peek(key).Value != nil || tx.Mode.Paused && try == pausedTries {
			return key, true
		}
	}
	return nil, false
}

// MeanTTLMs estimates, from a sample, how long the keys that expire have left.
func (tx *Tx) MeanTTLMs() int64 {
	const sample = 1000
	var sum, n float64
	tx.db.keys.Scan(0, sample, func(r record) {
		if r.DeadlineMs > tx.nowMs {
			sum, n = sum+float64(r.DeadlineMs-tx.nowMs), n+1
		}
	})
	return int64(min(sum/max(n, 1), 1<<62))
}
