package keyspace

import (
	"github.com/millrace-mq/millrace/internal/ds/bitwise"
	"github.com/millrace-mq/millrace/internal/ds/hll"
)

// CombineStrings stores at key, in place of whatever is there, the result of op
// on the strings at sources. It returns its length; if that is 0 it stores nothing.
func (tx *Tx) CombineStrings(key []byte, op bitwise.Operator, sources [][]byte) (length int, err error) {
	texts := make([][]byte, len(sources))
	for i, source := range sources {
		if texts[i], err = tx.HoldString(source); err != nil {
			return 0, err
		}
		length = max(length, len(texts[i]))
	}
	if length == 0 {
		return 0, nil
	}
	if tx.derivation.combiner == nil {
		tx.derivation.combiner = new(bitwise.Combiner)
	}
	old := tx.peek(key)
	was, result := kindOf(&old), tx.overwritable(&old, length)
	tx.derive(opStringCombine, key, sources, length*len(sources)).Count(int(op))
	tx.derivation.combiner.Combine(op, result, texts)
	tx.adoptString(key, &old, result, 0)
	tx.announce(key, was, KindString)
	return length, nil
}

// overwritable returns room for a string that is to replace old. Fresh memory
// costs more than combining strings does, so it is old's if nothing needs that.
func (tx *Tx) overwritable(old *record, length int) []byte {
	s, ok := old.Ref.(*longString)
	if ok && !s.shared && !tx.undoable() && (s.generation == tx.generation || tx.snapshots.Load() == 0) &&
		length <= cap(s.text) && cap(s.text) <= 2*length {
		return s.text[:length]
	}
	return make([]byte, length)
}

// MergeSketches adds the HyperLogLog sketches at sources to the one at key. The
// result is sparse if they all are and it fits maxSparseBytes.
func (tx *Tx) MergeSketches(key []byte, sources [][]byte, maxSparseBytes int) error {
	var u hll.Union
	if err := tx.UniteSketches(&u, key); err != nil {
		return err
	}
	if err := tx.UniteSketches(&u, sources...); err != nil {
		return err
	}
	old := tx.peek(key)
	tx.derive(opStringMergeSketches, key, sources, hll.DenseBytes*(1+len(sources))).Count(maxSparseBytes)
	result := u.Encode(textOf(&old), maxSparseBytes, func(length int) []byte { return tx.overwritable(&old, length) })
	if tx.adoptString(key, &old, result, old.DeadlineMs); old.Value == nil {
		tx.announce(key, KindNone, KindString)
	}
	return nil
}

// UniteSketches adds the sketches at keys to u. The error may be one of package hll.
func (tx *Tx) UniteSketches(u *hll.Union, keys ...[]byte) error {
	for _, key := range keys {
		sketch, err := tx.ReadString(key)
		if sketch != nil {
			err = u.Merge(sketch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
