package str

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func strlen(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	text, err := tx.String(args[1])
	w.Count(len(text))
	return err
}

func getrange(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	bounds, err := command.ParseBounds(args[2], args[3])
	if err != nil {
		return err
	}
	text, err := tx.String(args[1])
	from, to := bounds.InString(len(text))
	if bounds.Inverted() {
		to = from
	}
	w.Bulk(text[from:to])
	return err
}

func setrange(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	offset, err := command.Int(args[2])
	if err != nil {
		return err
	}
	if offset < 0 {
		return resp.Error("ERR offset is out of range")
	}
	text, err := tx.String(args[1])
	if err != nil || len(args[3]) == 0 {
		w.Count(len(text))
		return err
	}
	if int(offset) <= tx.Config.BulkBytes {
		if err := command.CheckPadding(tx, text, int(offset)); err != nil {
			return err
		}
	}
	return patch(tx, "setrange", args[1], int(offset), args[3], w)
}

func appendTo(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	text, err := tx.String(args[1])
	if err != nil {
		return err
	}
	return patch(tx, "append", args[1], len(text), args[2], w)
}

func patch(tx *keyspace.Tx, event string, key []byte, offset int, text []byte, w *resp.Writer) error {
	if offset > tx.Config.BulkBytes-len(text) {
		return command.ErrTooLong
	}
	length, err := tx.PatchString(key, offset, text)
	if err != nil {
		return err
	}
	tx.Notify(config.EventString, event, key)
	w.Count(length)
	return nil
}
