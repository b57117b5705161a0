package key

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/glob"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func keys(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	pattern, reply, n := args[1], w.Begin(), 0
	all := string(pattern) == "*"
	tx.Scan(0, math.MaxInt, func(key []byte, _ keyspace.KeyInfo) {
		if all || glob.Match(pattern, key) {
			w.Bulk(key)
			n++
		}
	})
	w.End(reply, resp.TypeArray, n)
	return nil
}

func scan(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	cursor, err := command.Cursor(args[1])
	if err != nil {
		return err
	}
	s, err := command.ParseScan(args[2:], keyspace.KindNone)
	if err != nil {
		return err
	}
	command.ReplyScan(w, func(items *resp.Writer) (n int, next uint64) {
		next = tx.Scan(cursor, s.Count, func(key []byte, info keyspace.KeyInfo) {
			if s.Matches(key) && (s.Type == nil || command.Is(s.Type, info.Kind.String())) {
				items.Bulk(key)
				n++
			}
		})
		return n, next
	})
	return nil
}

func randomkey(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	if key, ok := tx.RandomKey(); ok {
		w.Bulk(key)
	} else {
		w.Null()
	}
	return nil
}

func dbsize(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Count(tx.Len())
	return nil
}

func swapdb(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	a, err := command.IntIn(args[1], math.MinInt32, math.MaxInt32, resp.Error("ERR invalid first DB index"))
	if err != nil {
		return err
	}
	b, err := command.IntIn(args[2], math.MinInt32, math.MaxInt32, resp.Error("ERR invalid second DB index"))
	if err != nil {
		return err
	}
	if min(a, b) < 0 || int(max(a, b)) >= tx.Databases() {
		return command.ErrDBIndex
	}
	defer tx.Select(tx.DB())
	tx.Select(int(a))
	tx.Swap(int(b))
	w.OK()
	return nil
}

func flushdb(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	return flush(tx, tx.DB(), tx.DB()+1, args[1:], w)
}

func flushall(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	return flush(tx, 0, tx.Databases(), args[1:], w)
}

func flush(tx *keyspace.Tx, fromDB, toDB int, options [][]byte, w *resp.Writer) error {
	if len(options) > 1 || len(options) == 1 && !command.Is(options[0], "sync") && !command.Is(options[0], "async") {
		return command.ErrSyntax
	}
	defer tx.Select(tx.DB())
	for db := fromDB; db < toDB; db++ {
		tx.Select(db)
		tx.Flush()
	}
	w.OK()
	return nil
}
