package hash

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func hget(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	h, err := tx.Hash(args[1], args[2])
	replyValue(w, h, args[2])
	return err
}

func hmget(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	fields := args[2:]
	h, err := tx.Hash(args[1], fields...)
	w.Array(len(fields))
	for _, field := range fields {
		replyValue(w, h, field)
	}
	return err
}

func replyValue(w *resp.Writer, h keyspace.Hash, field []byte) {
	if f, ok := h.Get(field); ok {
		w.Bulk(f.Value)
	} else {
		w.Null()
	}
}

func hexists(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	h, err := tx.Hash(args[1], args[2])
	w.Flag(h.Has(args[2]))
	return err
}

func hstrlen(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	h, err := tx.Hash(args[1], args[2])
	f, _ := h.Get(args[2])
	w.Count(len(f.Value))
	return err
}

func hlen(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	h, err := tx.Hash(args[1])
	w.Count(h.Len())
	return err
}

func hgetall(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	h, err := tx.Hash(args[1])
	w.Map(h.Len())
	for f := range h.Fields {
		w.Bulk(f.Key)
		w.Bulk(f.Value)
	}
	return err
}

func hkeys(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	h, err := tx.Hash(args[1])
	w.Array(h.Len())
	for f := range h.Fields {
		w.Bulk(f.Key)
	}
	return err
}

func hvals(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	h, err := tx.Hash(args[1])
	w.Array(h.Len())
	for f := range h.Fields {
		w.Bulk(f.Value)
	}
	return err
}

func hscan(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	cursor, err := command.Cursor(args[2])
	if err != nil {
		return err
	}
	h, err := tx.Hash(args[1])
	if err != nil {
		return err
	}
	// Redis does not look at the options for a missing key.
	scan, err := command.ParseScan(args[3:], keyspace.KindHash)
	if err != nil && h.Len() > 0 {
		return err
	}
	command.ReplyScan(w, func(items *resp.Writer) (n int, next uint64) {
		next = h.Scan(cursor, scan.Count, func(f keyspace.Field) {
			if !scan.Matches(f.Key) {
				return
			}
			items.Bulk(f.Key)
			if n++; !scan.NoValues {
				items.Bulk(f.Value)
				n++
			}
		})
		return n, next
	})
	return nil
}

func hrandfield(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if len(args) > 2 {
		return randomFields(tx, args, w)
	}
	h, err := tx.Hash(args[1])
	if h.Len() == 0 {
		w.Null()
	} else {
		w.Bulk(h.Random(tx.Rand).Key)
	}
	return err
}

func randomFields(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	count, withValues, err := command.RandomCount(args[2:], "withvalues")
	if err != nil {
		return err
	}
	h, err := tx.Hash(args[1])
	if err != nil {
		return err
	}
	repeats := count < 0 && h.Len() > 0
	if repeats {
		count = -count
	} else {
		count = max(0, min(count, h.Len()))
	}
	if withValues && !w.RESP3 {
		w.Array(2 * count)
	} else {
		w.Array(count)
	}
	reply := func(f keyspace.Field) {
		if withValues && w.RESP3 {
			w.Array(2)
		}
		if w.Bulk(f.Key); withValues {
			w.Bulk(f.Value)
		}
	}
	if repeats {
		return command.Repeat(w, count, func() { reply(h.Random(tx.Rand)) })
	}
	h.Sample(tx.Rand, count, reply)
	return nil
}
