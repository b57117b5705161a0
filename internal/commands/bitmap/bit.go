package bitmap

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func getbit(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	offset, err := parseOffset(tx, args[2], 1)
	if err != nil {
		return err
	}
	text, err := tx.String(args[1])
	w.Int(field{offset: offset, width: 1}.get(text))
	return err
}

func setbit(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	offset, err := parseOffset(tx, args[2], 1)
	if err != nil {
		return err
	}
	value, err := command.IntIn(args[3], 0, 1, resp.Error("ERR bit is not an integer or out of range"))
	if err != nil {
		return err
	}
	text, err := tx.String(args[1])
	if err != nil {
		return err
	}
	bit := field{offset: offset, width: 1}
	if err := command.CheckPadding(tx, text, bit.endByte()); err != nil {
		return err
	}
	old := bit.get(text)
	w.Int(old)
	if old != value || bit.endByte() > len(text) {
		err = bit.replace(tx, args[1], text, old, value)
		tx.Notify(config.EventString, "setbit", args[1])
	}
	return err
}
