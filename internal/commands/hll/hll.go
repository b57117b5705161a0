// Package hll implements the HyperLogLog commands, whose sketches are strings.
package hll

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/hll"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Commands returns the HyperLogLog family.
func Commands() []command.Spec {
	return []command.Spec{{
		Name: "pfadd", Arity: -2, Flags: command.Write | command.DenyOOM | command.Fast, ACL: command.CatHyperLogLog,
		Keys:   command.Key(command.RW | command.Inserts),
		Syntax: "key [element ...]", Summary: "Count elements in a sketch.", Handler: pfadd,
	}, {
		Name: "pfcount", Arity: -2, Flags: command.ReadOnly | command.MayWrite, ACL: command.CatHyperLogLog,
		Keys:   []command.Keys{command.Range(1, -1, 1, command.RW|command.Reads)},
		Syntax: "key [key ...]", Summary: "Estimate how many distinct elements the sketches hold.", Handler: pfcount,
	}, {
		Name: "pfmerge", Arity: -2, Flags: command.Write | command.DenyOOM, ACL: command.CatHyperLogLog,
		Keys:   []command.Keys{command.At(1, command.RW|command.Reads|command.Inserts), command.Range(2, -1, 1, command.RO|command.Reads)},
		Syntax: "destination [source ...]", Summary: "Add the elements of other sketches to a sketch.", Handler: pfmerge,
	}}
}

const (
	errNotSketch = resp.Error("WRONGTYPE Key is not a valid HyperLogLog string value.")
	errCorrupt   = resp.Error("INVALIDOBJ Corrupted HLL object detected")
)

// open returns a view of the sketch at key, or nil if the key is missing.
func open(tx *keyspace.Tx, key []byte) ([]byte, error) {
	sketch, err := tx.String(key)
	if sketch != nil && !hll.Valid(sketch) {
		return nil, errNotSketch
	}
	return sketch, err
}

// patch applies an edit that keeps the sketch's length.
func patch(tx *keyspace.Tx, key []byte, e hll.Edit) error {
	_, err := tx.PatchString(key, e.From, e.With)
	return err
}

// save turns the sketch old, which may be nil, into next. It logs only the bytes
// that differ, unless the sketch shrinks, which is rare.
func save(tx *keyspace.Tx, key, old, next []byte) error {
	if old == nil || len(next) < len(old) {
		tx.UpdateString(key, next)
		return nil
	}
	e := hll.Diff(old, next)
	if len(next) > len(old) {
		e.With = next[e.From:] // all that follows has moved
	}
	return patch(tx, key, e)
}

// finish ends a command that has changed the registers at key.
func finish(tx *keyspace.Tx, key []byte) error {
	tx.Notify(config.EventString, "pfadd", key)
	sketch, err := tx.String(key)
	if _, cached := hll.Cached(sketch); !cached {
		return err
	}
	var scratch [1]byte
	return patch(tx, key, hll.Invalidate(sketch, scratch[:]))
}

func pfadd(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	sketch, err := open(tx, args[1])
	if err != nil {
		return err
	}
	add := addSparse
	if sketch != nil && hll.Dense(sketch) {
		add = addDense
	}
	changed, err := add(tx, args[1], sketch, args[2:])
	if w.Flag(changed); err != nil || !changed {
		return err
	}
	return finish(tx, args[1])
}

// addDense patches each register in place.
func addDense(tx *keyspace.Tx, key, sketch []byte, elements [][]byte) (changed bool, err error) {
	var scratch [hll.ScratchBytes]byte
	for _, element := range elements {
		// Only a sparse sketch can be corrupt.
		if e, raised, _ := hll.Add(sketch, element, 0, scratch[:]); raised {
			if err := patch(tx, key, e); err != nil {
				return false, err
			}
			if sketch, err = tx.String(key); err != nil {
				return false, err
			}
			changed = true
		}
	}
	return changed, nil
}

// addSparse works on a copy, since each edit may move the bytes after it, and a
// later element may find the sketch corrupt.
func addSparse(tx *keyspace.Tx, key, old []byte, elements [][]byte) (changed bool, err error) {
	var scratch [hll.ScratchBytes]byte
	next := old
	if old == nil {
		next, changed = hll.New(), true
	}
	for _, element := range elements {
		e, raised, err := hll.Add(next, element, tx.Config.HLLSparseBytes, scratch[:])
		if err != nil {
			return false, errCorrupt
		}
		if !raised {
			continue
		}
		if !changed {
			const usualBytes = 3 << 10 // stays on the stack
			next, changed = append(make([]byte, 0, usualBytes), old...), true
		}
		next = slices.Replace(next, e.From, e.To, e.With...)
	}
	if !changed {
		return false, nil
	}
	return true, save(tx, key, old, next)
}

func pfcount(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if len(args) > 2 {
		return countUnion(tx, args[1:], w)
	}
	sketch, err := open(tx, args[1])
	if sketch == nil {
		w.Int(0)
		return err
	}
	count, cached := hll.Cached(sketch)
	if !cached {
		if count, err = hll.Count(sketch); err != nil {
			return errCorrupt
		}
		var scratch [hll.ScratchBytes]byte
		err = patch(tx, args[1], hll.Cache(count, scratch[:]))
	}
	w.Int(int64(count))
	return err
}

func countUnion(tx *keyspace.Tx, keys [][]byte, w *resp.Writer) error {
	var u hll.Union
	err := unite(tx, &u, keys)
	w.Int(int64(u.Count()))
	return err
}

func pfmerge(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var u hll.Union
	if err := unite(tx, &u, args[1:]); err != nil {
		return err
	}
	old, err := open(tx, args[1])
	if err != nil {
		return err
	}
	if err := save(tx, args[1], old, u.Encode(old, tx.Config.HLLSparseBytes)); err != nil {
		return err
	}
	w.OK()
	return finish(tx, args[1])
}

func unite(tx *keyspace.Tx, u *hll.Union, keys [][]byte) error {
	for _, key := range keys {
		sketch, err := open(tx, key)
		if err != nil {
			return err
		}
		if sketch != nil && u.Merge(sketch) != nil {
			return errCorrupt
		}
	}
	return nil
}
