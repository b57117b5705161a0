package set

import (
	"bytes"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func sadd(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Set(args[1])
	if err != nil {
		return err
	}
	added := tx.AddMembers(&s, args[2:]...)
	if added > 0 {
		tx.Notify(config.EventSet, "sadd", args[1])
	}
	w.Count(added)
	return nil
}

func srem(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Set(args[1])
	if err != nil {
		return err
	}
	removed := 0
	for _, member := range args[2:] {
		if tx.RemoveMember(&s, member) {
			removed++
		}
	}
	if removed > 0 {
		tx.Notify(config.EventSet, "srem", args[1])
	}
	w.Count(removed)
	return nil
}

func smove(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	from, err := tx.Set(args[1])
	if err != nil {
		return err
	}
	to, err := tx.Set(args[2])
	if err != nil && from.Len() > 0 {
		return err
	}
	member := args[3]
	w.Flag(from.Has(member))
	if !bytes.Equal(args[1], args[2]) && tx.RemoveMember(&from, member) {
		tx.Notify(config.EventSet, "srem", args[1])
		if tx.AddMembers(&to, member) > 0 {
			tx.Notify(config.EventSet, "sadd", args[2])
		}
	}
	return nil
}

func scard(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Set(args[1])
	w.Count(s.Len())
	return err
}

func sismember(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Set(args[1])
	w.Flag(s.Has(args[2]))
	return err
}

func smismember(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Set(args[1])
	w.Array(len(args[2:]))
	for _, member := range args[2:] {
		w.Flag(s.Has(member))
	}
	return err
}

func smembers(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Set(args[1])
	replyMembers(w, s)
	return err
}

func replyMembers(w *resp.Writer, s keyspace.Set) {
	w.Set(s.Len())
	for member := range s.Members {
		w.Bulk(member)
	}
}

func sscan(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	cursor, err := command.Cursor(args[2])
	if err != nil {
		return err
	}
	s, err := tx.Set(args[1])
	if err != nil {
		return err
	}
	// Redis does not look at the options for a missing key.
	scan, err := command.ParseScan(args[3:], keyspace.KindSet)
	if err != nil && s.Len() > 0 {
		return err
	}
	command.ReplyScan(w, func(items *resp.Writer) (n int, next uint64) {
		next = s.Scan(cursor, scan.Count, func(member []byte) {
			if scan.Matches(member) {
				items.Bulk(member)
				n++
			}
		})
		return n, next
	})
	return nil
}
