package hash

import (
	"strconv"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/longfloat"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// An event gathers the fields that one notification will name.
type event struct {
	name   string
	count  int
	fields [][]byte // only if anyone listens
}

func (e *event) add(tx *keyspace.Tx, field []byte) {
	if e.count++; tx.Wants(config.EventHash) {
		e.fields = append(e.fields, field)
	}
}

func (e *event) send(tx *keyspace.Tx, key []byte) {
	if e.count > 0 {
		tx.Notify(config.EventHash, e.name, key, e.fields...)
	}
}

func notifyPairs(tx *keyspace.Tx, name string, key []byte, pairs [][]byte) {
	if !tx.Wants(config.EventHash) {
		return
	}
	e := event{name: name}
	for i := 0; i < len(pairs); i += 2 {
		e.add(tx, pairs[i])
	}
	e.send(tx, key)
}

func hset(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	added, err := setPairs(tx, "hset", args[1], args[2:])
	w.Count(added)
	return err
}

func hmset(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	_, err := setPairs(tx, "hmset", args[1], args[2:])
	w.OK()
	return err
}

func setPairs(tx *keyspace.Tx, name string, key []byte, pairs [][]byte) (added int, err error) {
	if len(pairs)%2 != 0 {
		return 0, command.ErrArity(name)
	}
	h, err := tx.HashForPairs(key, pairs)
	if err != nil {
		return 0, err
	}
	added = tx.SetFields(&h, 0, pairs...)
	notifyPairs(tx, "hset", key, pairs)
	return added, nil
}

func hsetnx(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	key, field := args[1], args[2]
	h, err := tx.Hash(key, field)
	if err != nil {
		return err
	}
	missing := !h.Has(field)
	if missing {
		tx.SetFields(&h, 0, field, args[3])
		tx.Notify(config.EventHash, "hset", key, field)
	}
	w.Flag(missing)
	return nil
}

func hincrby(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	key, field := args[1], args[2]
	increment, err := command.Int(args[3])
	if err != nil {
		return err
	}
	h, err := tx.Hash(key, field)
	if err != nil {
		return err
	}
	old, exists := h.Get(field)
	n, ok := resp.ParseInt(old.Value)
	if exists && !ok {
		return resp.Error("ERR hash value is not an integer")
	}
	sum := n + increment
	if (sum < n) != (increment < 0) {
		return command.ErrOverflow
	}
	var digits [20]byte
	tx.SetFields(&h, old.DeadlineMs, field, strconv.AppendInt(digits[:0], sum, 10))
	tx.Notify(config.EventHash, "hincrby", key, field)
	w.Int(sum)
	return nil
}

func hincrbyfloat(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	key, field := args[1], args[2]
	sum, ok := longfloat.Parse(args[3])
	if !ok {
		return command.ErrNotFloat
	}
	if !sum.IsFinite() {
		return resp.Error("ERR value is NaN or Infinity")
	}
	h, err := tx.Hash(key, field)
	if err != nil {
		return err
	}
	old, exists := h.Get(field)
	if exists {
		n, ok := longfloat.Parse(old.Value)
		if !ok {
			return resp.Error("ERR hash value is not a float")
		}
		if sum = sum.Add(n); !sum.IsFinite() {
			return resp.Error("ERR increment would produce NaN or Infinity")
		}
	}
	text := sum.Append(make([]byte, 0, 64))
	tx.SetFields(&h, old.DeadlineMs, field, text)
	tx.Notify(config.EventHash, "hincrbyfloat", key, field)
	w.Bulk(text)
	return nil
}

func hdel(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	key, fields := args[1], args[2:]
	h, err := tx.Hash(key, fields...)
	if err != nil {
		return err
	}
	deleted := event{name: "hdel"}
	for _, field := range fields {
		if tx.DeleteField(&h, field) {
			deleted.add(tx, field)
		}
	}
	deleted.send(tx, key)
	w.Count(deleted.count)
	return nil
}

func hgetdel(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	h, fields, err := openFields(tx, args)
	if err != nil {
		return err
	}
	deleted := event{name: "hdel"}
	w.Array(len(fields))
	for _, field := range fields {
		if replyValue(w, h, field); tx.DeleteField(&h, field) {
			deleted.add(tx, field)
		}
	}
	deleted.send(tx, args[1])
	return nil
}
