package zset

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func zcard(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	z, err := tx.ZSet(args[1])
	w.Count(z.Len())
	return err
}

func zscore(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	z, err := tx.ZSet(args[1])
	if err != nil {
		return err
	}
	for _, member := range args[2:] {
		if score, ok := z.Score(member); ok {
			w.Double(score)
		} else {
			w.Null()
		}
	}
	return nil
}

func zmscore(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	w.Array(len(args) - 2)
	return zscore(tx, args, w)
}

func zrank(name string, first end) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		withScore := len(args) == 4
		if len(args) > 4 {
			return command.ErrArity(name)
		}
		if withScore && !command.Is(args[3], "withscore") {
			return command.ErrSyntax
		}
		z, err := tx.ZSet(args[1])
		if err != nil {
			return err
		}
		rank, score, ok := z.Rank(args[2])
		if first == highest {
			rank = z.Len() - 1 - rank
		}
		switch {
		case ok && withScore:
			w.Array(2)
			w.Count(rank)
			w.Double(score)
		case ok:
			w.Count(rank)
		case withScore:
			w.NullArray()
		default:
			w.Null()
		}
		return nil
	}
}

func zscan(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	cursor, err := command.Cursor(args[2])
	if err != nil {
		return err
	}
	z, err := tx.ZSet(args[1])
	if err != nil {
		return err
	}
	var scan command.Scan
	if z.Len() > 0 { // Redis reads the options only then
		if scan, err = command.ParseScan(args[3:], keyspace.KindZSet); err != nil {
			return err
		}
	}
	command.ReplyScan(w, func(items *resp.Writer) (n int, next uint64) {
		next = z.Scan(cursor, scan.Count, func(member []byte, score float64) {
			if scan.Matches(member) {
				var digits [32]byte
				items.Bulk(member)
				items.Bulk(resp.AppendDouble(digits[:0], score)) // a string in RESP3 too
				n += 2
			}
		})
		return n, next
	})
	return nil
}
