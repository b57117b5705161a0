package key

import (
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func del(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	w.Count(count(tx, args[1:], remove))
	return nil
}

func exists(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	w.Count(count(tx, args[1:], (*keyspace.Tx).Exists))
	return nil
}

func touch(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	w.Count(count(tx, args[1:], (*keyspace.Tx).Touch))
	return nil
}

func typeOf(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	w.Status(tx.Info(args[1]).Kind.String())
	return nil
}

func count(tx *keyspace.Tx, keys [][]byte, found func(*keyspace.Tx, []byte) bool) (n int) {
	if len(keys) > 1 {
		tx.Warm(keys)
	}
	for _, key := range keys {
		if found(tx, key) {
			n++
		}
	}
	return n
}

func remove(tx *keyspace.Tx, key []byte) bool {
	existed := tx.Delete(key)
	if existed {
		tx.Notify(config.EventGeneric, "del", key)
	}
	return existed
}
