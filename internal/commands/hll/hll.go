// Package hll implements the HyperLogLog commands, whose sketches are strings.
package hll

import (
	"errors"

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

// reply words a sketch's fault as Redis does.
func reply(err error) error {
	switch {
	case errors.Is(err, hll.ErrInvalid):
		return resp.Error("WRONGTYPE Key is not a valid HyperLogLog string value.")
	case errors.Is(err, hll.ErrCorrupt):
		return resp.Error("INVALIDOBJ Corrupted HLL object detected")
	}
	return err
}

// open returns a view of the sketch at key, or nil if the key is missing.
func open(tx *keyspace.Tx, key []byte) ([]byte, error) {
	sketch, err := tx.String(key)
	if sketch != nil && !hll.Valid(sketch) {
		return nil, reply(hll.ErrInvalid)
	}
	return sketch, err
}

func apply(tx *keyspace.Tx, key []byte, e hll.Edit) error {
	_, err := tx.SpliceString(key, e.From, e.To, e.With)
	return err
}

func pfadd(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	key, elements := args[1], args[2:]
	sketch, err := open(tx, key)
	if err != nil {
		return err
	}
	if sketch == nil || hll.Dense(sketch) || len(elements) < 2 {
		return add(tx, key, sketch, elements, w)
	}
	// A later element may find a sparse sketch corrupt.
	savepoint := tx.Save()
	if err = add(tx, key, sketch, elements, w); err != nil {
		tx.Rollback(savepoint)
	} else {
		tx.Release(savepoint)
	}
	return err
}

func add(tx *keyspace.Tx, key, sketch []byte, elements [][]byte, w *resp.Writer) error {
	changed := sketch == nil
	if changed {
		sketch = hll.New()
		tx.UpdateString(key, sketch)
	}
	var scratch [hll.ScratchBytes]byte
	for _, element := range elements {
		e, raised, err := hll.Add(sketch, element, tx.Config.HLLSparseBytes, scratch[:])
		if err != nil {
			return reply(err)
		}
		if !raised {
			continue
		}
		if err := apply(tx, key, e); err != nil {
			return err
		}
		if sketch, err = tx.String(key); err != nil {
			return err
		}
		changed = true
	}
	if w.Flag(changed); !changed {
		return nil
	}
	tx.Notify(config.EventString, "pfadd", key)
	if _, cached := hll.Cached(sketch); !cached {
		return nil
	}
	return apply(tx, key, hll.Invalidate(sketch, scratch[:]))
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
			return reply(err)
		}
		var scratch [hll.ScratchBytes]byte
		if !tx.Mode.Paused {
			err = apply(tx, args[1], hll.Cache(count, scratch[:]))
		}
	}
	w.Int(int64(count))
	return err
}

func countUnion(tx *keyspace.Tx, keys [][]byte, w *resp.Writer) error {
	var u hll.Union
	err := tx.UniteSketches(&u, keys...)
	w.Int(int64(u.Count()))
	return reply(err)
}

func pfmerge(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if err := tx.MergeSketches(args[1], args[2:], tx.Config.HLLSparseBytes); err != nil {
		return reply(err)
	}
	tx.Notify(config.EventString, "pfadd", args[1])
	w.OK()
	return nil
}
