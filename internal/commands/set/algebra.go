package set

import (
	"cmp"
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

func intersection(sets []keyspace.Set) iter.Seq[[]byte] {
	slices.SortStableFunc(sets, func(a, b keyspace.Set) int { return cmp.Compare(a.Len(), b.Len()) })
	return filter(sets[0], sets[1:], true)
}

func difference(sets []keyspace.Set) iter.Seq[[]byte] {
	// Against many small sets, merging them is less work than asking each.
	const insertCost = 4 // in lookups
	first, others, total := sets[0], sets[1:], 0
	for _, s := range others {
		total += s.Len()
	}
	if first.Len()*(len(others)-1) > insertCost*total {
		others = []keyspace.Set{keyspace.CollectSet(concatenation(others))}
	}
	return filter(first, others, false)
}

// filter yields the members of s that are in all of the others, or in none.
func filter(s keyspace.Set, others []keyspace.Set, inAll bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for member := range s.Members {
			fails := func(other keyspace.Set) bool { return other.Has(member) != inAll }
			if !slices.ContainsFunc(others, fails) && !yield(member) {
				return
			}
		}
	}
}

func union(sets []keyspace.Set) iter.Seq[[]byte] {
	return keyspace.CollectSet(concatenation(sets)).Members
}

// concatenation is union with repeats, which storing drops anyway.
func concatenation(sets []keyspace.Set) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, s := range sets {
			for member := range s.Members {
				if !yield(member) {
					return
				}
			}
		}
	}
}

func (op operation) on(tx *keyspace.Tx, keys [][]byte) (_ iter.Seq[[]byte], err error) {
	sets := make([]keyspace.Set, len(keys))
	for i, key := range keys {
		if sets[i], err = tx.Set(key); err != nil {
			return nil, err
		}
	}
	return op(sets), nil
}

func replyOf(op operation) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		members, err := op.on(tx, args[1:])
		if err != nil {
			return err
		}
		reply, n := w.Begin(), 0
		for member := range members {
			w.Bulk(member)
			n++
		}
		w.End(reply, resp.TypeSet, n)
		return nil
	}
}

func storeOf(op operation, event string) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		members, err := op.on(tx, args[2:])
		if err != nil {
			return err
		}
		key, result := args[1], keyspace.CollectSet(members)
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
	members, err := operation(intersection).on(tx, args[:numKeys])
	if err != nil {
		return err
	}
	for range members {
		if n++; n == limit {
			break
		}
	}
	w.Int(n)
	return nil
}
