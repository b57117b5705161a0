package str

import (
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func bulkOrNull(w *resp.Writer, text []byte) {
	if text == nil {
		w.Null()
	} else {
		w.Bulk(text)
	}
}

// replyString replies as GET does, and reports whether there was a string.
func replyString(tx *keyspace.Tx, key []byte, w *resp.Writer) (bool, error) {
	text, err := tx.ReadString(key)
	bulkOrNull(w, text)
	return text != nil, err
}

func get(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	_, err := replyString(tx, args[1], w)
	return err
}

func mget(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	tx.Warm(args[1:])
	w.Array(len(args) - 1)
	for _, key := range args[1:] {
		text, _ := tx.String(key) // a key of another kind reads as missing
		bulkOrNull(w, text)
	}
	return nil
}

func getdel(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	found, err := replyString(tx, args[1], w)
	if found {
		remove(tx, args[1])
	}
	return err
}

func getex(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	o, err := parseOptions(args[2:], optDeadline|optPersist)
	if err != nil {
		return err
	}
	if found, err := replyString(tx, args[1], w); !found || o.given == 0 {
		return err
	}
	deadlineMs, err := o.deadlineMs(tx, "getex")
	if err == nil {
		changeExpiry(tx, args[1], deadlineMs)
	}
	return err
}
