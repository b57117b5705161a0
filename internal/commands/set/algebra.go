package set

import (
	"math"
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func replyOf(a keyspace.Algebra) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		sets, err := tx.Sets(args[1:])
		if err != nil {
			return err
		}
		reply, n := w.Begin(), 0
		for member := range a.Of(sets) {
			w.Bulk(member)
			n++
		}
		w.End(reply, resp.TypeSet, n)
		return nil
	}
}

func storeOf(a keyspace.Algebra, event string) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		key := args[1]
		n, err := tx.CombineSets(key, a, args[2:])
		if err != nil {
			return err
		}
		if n > 0 {
			tx.Notify(config.EventSet, event, key)
		} else if tx.Delete(key) {
			tx.Notify(config.EventGeneric, "del", key)
		}
		w.Count(n)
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
	sets, err := tx.Sets(args[:numKeys])
	if err != nil {
		return err
	}
	for range keyspace.Intersection.Of(sets) {
		if n++; n == limit {
			break
		}
	}
	w.Int(n)
	return nil
}
