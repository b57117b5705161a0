package list

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func lset(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	l, err := tx.List(args[1])
	if err != nil {
		return err
	}
	if l.Len() == 0 {
		return command.ErrNoSuchKey
	}
	i, err := parseIndex(args[2], l.Len())
	if err != nil {
		return err
	}
	if i < 0 {
		return resp.Error("ERR index out of range")
	}
	if err := l.Set(i, args[3]); err != nil {
		return err
	}
	tx.Notify(config.EventList, "lset", args[1])
	w.OK()
	return nil
}

func linsert(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	after := command.Is(args[2], "after")
	if !after && !command.Is(args[2], "before") {
		return command.ErrSyntax
	}
	l, err := tx.List(args[1])
	if l.Len() == 0 {
		w.Int(0)
		return err
	}
	pivot, err := search{count: 1}.run(&l, args[3], make([]int, 0, 1))
	if len(pivot) == 0 {
		w.Int(-1)
		return err
	}
	if after {
		pivot[0]++
	}
	if err := l.Insert(pivot[0], args[4]); err != nil {
		return err
	}
	tx.Notify(config.EventList, "linsert", args[1])
	w.Count(l.Len())
	return nil
}

func lrem(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	from, count, err := parseDirected(args[2])
	if err != nil {
		return err
	}
	l, err := tx.List(args[1])
	if err != nil {
		return err
	}
	found, err := search{from: from, count: count}.run(&l, args[3], make([]int, 0, 4))
	w.Count(len(found))
	if err != nil || len(found) == 0 {
		return err
	}
	if from == list.Tail {
		slices.Reverse(found)
	}
	if err := l.Remove(found); err != nil {
		return err
	}
	tx.Notify(config.EventList, "lrem", args[1])
	return nil
}

func ltrim(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	bounds, err := command.ParseBounds(args[2], args[3])
	if err != nil {
		return err
	}
	l, err := tx.List(args[1])
	if l.Len() > 0 {
		from, to := bounds.Elements(l.Len())
		l.Drop(list.Tail, l.Len()-to)
		l.Drop(list.Head, from)
		tx.Notify(config.EventList, "ltrim", args[1])
	}
	w.OK()
	return err
}
