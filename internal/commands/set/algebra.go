package set

import (
	"iter"
	"math"
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// An operation yields the members that result from some sets.
type operation func(sets []keyspace.Set) iter.Seq[[]byte]

func (op operation) collect(sets []keyspace.Set) keyspace.Set { return keyspace.CollectSet(op(sets)) }

func union(sets []keyspace.Set) iter.Seq[[]byte] { return keyspace.Union(sets).Members }

func open(tx *keyspace.Tx, keys [][]byte) (sets []keyspace.Set, err error) {
	sets = make([]keyspace.Set, len(keys))
	for i, key := range keys {
		if tx.AsReader(func() { sets[i], err = tx.Set(key) }); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func replyOf(op operation) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		sets, err := open(tx, args[1:])
		if err != nil {
			return err
		}
		reply, n := w.Begin(), 0
		for member := range op(sets) {
			w.Bulk(member)
			n++
		}
		w.End(reply, resp.TypeSet, n)
		return nil
	}
}

func storeOf(combine func([]keyspace.Set) keyspace.Set, event string) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		sets, err := open(tx, args[2:])
		if err != nil {
			return err
		}
		key, result := args[1], combine(sets)
		if result.Len() > 0 {
			tx.StoreSet(key, result)
			tx.Notify(config.EventSet, event, key)
		} else if tx.Delete(key) {
			tx.Notify(config.EventGeneric, "del", key)
		}
		w.Count(result.Len())
		return nil
	}
}

func sintercard(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	numKeys, err := command.IntIn(args[1], 1, math.MaxInt64, resp.Error("ERR numkeys should be greater than 0"))
	if err != nil {
		return err
	}
	if args = args[2:]; numKeys > int64(len(args)) {
		return resp.Error("ERR Number of keys can't be greater than number of args")
	}
	var n, limit int64
	for option := range slices.Chunk(args[numKeys:], 2) {
		if len(option) < 2 || !command.Is(option[0], "limit") {
			return command.ErrSyntax
		}
		if limit, err = command.IntIn(option[1], 0, math.MaxInt64, resp.Error("ERR LIMIT can't be negative")); err != nil {
			return err
		}
	}
	sets, err := open(tx, args[:numKeys])
	if err != nil {
		return err
	}
	for range keyspace.Intersection(sets) {
		if n++; n == limit {
			break
		}
	}
	w.Int(n)
	return nil
}
