package str

import (
	"math"
	"strconv"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/longfloat"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func incr(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error { return add(tx, args[1], 1, w) }
func decr(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error { return add(tx, args[1], -1, w) }

func incrby(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	step, err := command.Int(args[2])
	if err != nil {
		return err
	}
	return add(tx, args[1], step, w)
}

func decrby(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	step, err := command.Int(args[2])
	if err != nil {
		return err
	}
	if step == math.MinInt64 {
		return resp.Error("ERR decrement would overflow")
	}
	return add(tx, args[1], -step, w)
}

func add(tx *keyspace.Tx, key []byte, step int64, w *resp.Writer) error {
	old, err := intAt(tx, key)
	if err != nil {
		return err
	}
	sum := old + step
	if (sum < old) != (step < 0) {
		return command.ErrOverflow
	}
	var digits [20]byte
	tx.UpdateString(key, strconv.AppendInt(digits[:0], sum, 10))
	tx.Notify(config.EventString, "incrby", key)
	w.Int(sum)
	return nil
}

func incrbyfloat(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	old, err := floatAt(tx, args[1])
	if err != nil {
		return err
	}
	step, ok := longfloat.Parse(args[2])
	if !ok {
		return command.ErrNotFloat
	}
	sum := old.Add(step)
	if !sum.IsFinite() {
		return resp.Error("ERR increment would produce NaN or Infinity")
	}
	text := sum.Append(make([]byte, 0, 40))
	tx.UpdateString(args[1], text)
	tx.Notify(config.EventString, "incrbyfloat", args[1])
	w.Bulk(text)
	return nil
}

// intAt returns the counter at key, which is 0 if there is none.
func intAt(tx *keyspace.Tx, key []byte) (int64, error) {
	text, err := tx.String(key)
	if text == nil {
		return 0, err
	}
	return command.Int(text)
}

func floatAt(tx *keyspace.Tx, key []byte) (longfloat.Float, error) {
	text, err := tx.String(key)
	f, ok := longfloat.Parse(text)
	if text != nil && !ok {
		err = command.ErrNotFloat
	}
	return f, err
}
