package keyspace

import (
	"cmp"
	"iter"
	"math"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/zset"
	"github.com/millrace-mq/millrace/internal/effect"
)

const (
	opZSetPut       = firstZSetOp + iota // count, then that many of member, score
	opZSetDelete                         // member
	opZSetCut                            // first rank, count
	opZSetCombine                        // sources, algebra, aggregate, then a weight for each source
	opZSetCopyRange                      // one source, first rank, count
)

type zsetValue struct {
	object
	set zset.Set
}

func (v *zsetValue) kind() Kind   { return KindZSet }
func (v *zsetValue) clone() value { return &zsetValue{set: v.set.Clone()} }
func (v *zsetValue) bytes() int   { return v.set.Bytes() }

func (v *zsetValue) dump(d *dumper) error {
	// An effect holds as many members as make a small piece, on average.
	step := max(1, v.set.Len()/(1+v.set.Bytes()/(dumpPieceBytes/16)))
	for from := 0; from < v.set.Len() && d.err == nil; from += step {
		v.encode(d.effect(opZSetPut), from, min(from+step, v.set.Len()))
	}
	return d.err
}

func (v *zsetValue) encode(w *effect.Writer, from, to int) {
	w.Count(to - from)
	for member, score := range v.set.Ascend(from, to) {
		w.Bytes(member).Float(score)
	}
}

// ZSet is the sorted set at a key. It reads as empty if the key is missing.
type ZSet struct {
	*zset.View
	key   []byte
	value *zsetValue
}

func (z *ZSet) hold(v *zsetValue) { z.View, z.value = &v.set.View, v }

// ZSet returns the sorted set at key, which must outlive it.
func (tx *Tx) ZSet(key []byte) (ZSet, error) {
	z := ZSet{key: key}
	v, err := open[*zsetValue](tx, key, KindZSet)
	if v != nil {
		z.hold(v)
		tx.opened(key, v.set.Len())
	}
	return z, err
}

// ZAdd gives member a score, which is not NaN, and creates the key if need be.
func (tx *Tx) ZAdd(z *ZSet, member []byte, score float64) (added, changed bool) {
	if z.value == nil {
		z.hold(new(zsetValue))
		tx.create(z.key, z.value)
	}
	old, existed := z.value.set.Put(member, withoutNegativeZero(score))
	if existed && old == score {
		return false, false
	}
	tx.change(opZSetPut, z.key).Count(1).Bytes(member).Float(score)
	tx.rememberScore(z.value, member, old, existed)
	return !existed, true
}

// Redis's small sets lose the sign of a zero, so clients never expect it back.
func withoutNegativeZero(score float64) float64 {
	if score == 0 {
		return 0
	}
	return score
}

// ZRem removes member and reports whether it was there.
func (tx *Tx) ZRem(z *ZSet, member []byte) bool {
	if z.value == nil {
		return false
	}
	old, existed := z.value.set.Delete(member)
	if !existed {
		return false
	}
	tx.change(opZSetDelete, z.key).Bytes(member)
	tx.rememberScore(z.value, member, old, true)
	if z.Len() == 0 {
		tx.dropZSet(z)
	}
	return true
}

// ZRemRange removes the members of ranks [from, to), of which there are some.
func (tx *Tx) ZRemRange(z *ZSet, from, to int) {
	tx.change(opZSetCut, z.key).Count(from).Count(to - from)
	if to-from == z.Len() {
		tx.dropZSet(z) // undo puts the whole value back
		return
	}
	if tx.undoable() {
		for member, score := range z.Ascend(from, to) {
			tx.rememberScore(z.value, member, score, true)
		}
	}
	z.value.set.DeleteRange(from, to)
}

func (tx *Tx) dropZSet(z *ZSet) {
	tx.drop(z.key)
	z.View, z.value = nil, nil
}

// rememberScore arranges for undo to give member a score again, or remove it.
func (tx *Tx) rememberScore(v *zsetValue, member []byte, score float64, existed bool) {
	if !tx.undoable() {
		return
	}
	kept := tx.keep(member)
	tx.onUndo(func() {
		if existed {
			v.set.Put(kept, score)
		} else {
			v.set.Delete(kept)
		}
	})
}

// StoreZSet puts a command's result, distinct members that may come from the old
// value, in place of whatever is at key, and returns its size. It notifies
// event, or del if the result is empty and the key was there.
func (tx *Tx) StoreZSet(key []byte, event string, result iter.Seq2[[]byte, float64]) int {
	v := collectZSet(result)
	if v.set.Len() > 0 {
		tx.Replace(key)
		tx.create(key, v)
		v.encode(tx.change(opZSetPut, key), 0, v.set.Len())
	}
	return tx.stored(key, event, v)
}

// StoreZRange is StoreZSet for the members of z of ranks [from, to).
func (tx *Tx) StoreZRange(key []byte, event string, z *ZSet, from, to int) int {
	v := new(zsetValue)
	if from < to {
		v.set = z.value.set.Slice(from, to)
		tx.storeDerived(opZSetCopyRange, key, [][]byte{z.key}, to-from, v).Count(from).Count(to - from)
	}
	return tx.stored(key, event, v)
}

func collectZSet(members iter.Seq2[[]byte, float64]) *zsetValue {
	return &zsetValue{set: zset.Collect(func(yield func([]byte, float64) bool) {
		members(func(member []byte, score float64) bool { return yield(member, withoutNegativeZero(score)) })
	})}
}

// stored ends a command whose result v is now at key, unless it is empty.
func (tx *Tx) stored(key []byte, event string, v *zsetValue) int {
	if v.set.Len() > 0 {
		tx.Notify(config.EventZSet, event, key)
	} else if tx.Delete(key) {
		tx.Notify(config.EventGeneric, "del", key)
	}
	return v.set.Len()
}

func (tx *Tx) replayZRange(key []byte, r *effect.Reader) (err error) {
	sources, from, count := r.List(), r.Count(), r.Count()
	if len(sources) != 1 {
		return effect.ErrMalformed
	}
	var z ZSet
	if tx.AsReader(func() { z, err = tx.ZSet(sources[0]) }); err != nil || count > z.Len()-from {
		return cmp.Or(err, effect.ErrMalformed)
	}
	tx.StoreZRange(key, "", &z, from, from+count)
	return nil
}

func (tx *Tx) replayZSet(op effect.Op, key []byte, r *effect.Reader) error {
	switch op { // key may hold another kind
	case opZSetCombine:
		return tx.replayCombination(key, r)
	case opZSetCopyRange:
		return tx.replayZRange(key, r)
	}
	z, err := tx.ZSet(key)
	if err != nil {
		return err
	}
	switch op {
	case opZSetPut:
		for range r.Count() {
			member, score := r.Bytes(), r.Float()
			if r.Err() != nil || math.IsNaN(score) {
				return effect.ErrMalformed
			}
			tx.ZAdd(&z, member, score)
			tx.journal.truncate(0) // a stored result may be huge
		}
	case opZSetDelete:
		if !tx.ZRem(&z, r.Bytes()) {
			return effect.ErrMalformed
		}
	case opZSetCut:
		from, count := r.Count(), r.Count()
		if count == 0 || count > z.Len()-from {
			return effect.ErrMalformed
		}
		tx.ZRemRange(&z, from, from+count)
	default:
		return effect.ErrMalformed
	}
	return nil
}
