package bitmap

import (
	"bytes"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/bitwise"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func parseOperator(name []byte, sources int) (bitwise.Operator, error) {
	for i, word := range [...]string{
		bitwise.And: "and", bitwise.Or: "or", bitwise.Xor: "xor", bitwise.One: "one",
		bitwise.Not: "not", bitwise.Diff: "diff", bitwise.Diff1: "diff1", bitwise.AndOr: "andor",
	} {
		switch op := bitwise.Operator(i); {
		case !command.Is(name, word):
		case op == bitwise.Not && sources != 1:
			return 0, resp.Error("ERR BITOP NOT must be called with a single source key.")
		case (op == bitwise.Diff || op == bitwise.Diff1 || op == bitwise.AndOr) && sources < 2:
			return 0, resp.Errorf("ERR BITOP %s must be called with at least two source keys.", bytes.ToUpper(name))
		default:
			return op, nil
		}
	}
	return 0, command.ErrSyntax
}

func bitop(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	destination, sources := args[2], args[3:]
	op, err := parseOperator(args[1], len(sources))
	if err != nil {
		return err
	}
	length, err := tx.CombineStrings(destination, op, sources)
	if err != nil {
		return err
	}
	if length > 0 {
		tx.Notify(config.EventString, "set", destination)
	} else if tx.Delete(destination) {
		tx.Notify(config.EventGeneric, "del", destination)
	}
	w.Count(length)
	return nil
}
