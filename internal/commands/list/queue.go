package list

import (
	"bytes"
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// The events are named as the commands are.
func pushEvent(e list.End) string { return [...]string{list.Head: "lpush", list.Tail: "rpush"}[e] }
func popEvent(e list.End) string  { return [...]string{list.Head: "lpop", list.Tail: "rpop"}[e] }

func parseEnd(arg []byte) (list.End, error) {
	switch {
	case command.Is(arg, "left"):
		return list.Head, nil
	case command.Is(arg, "right"):
		return list.Tail, nil
	}
	return 0, command.ErrSyntax
}

func push(e list.End, create bool) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		l, err := tx.List(args[1])
		if err != nil {
			return err
		}
		if create || l.Len() > 0 {
			l.Push(e, args[2:]...)
			tx.Notify(config.EventList, pushEvent(e), args[1])
		}
		w.Count(l.Len())
		return nil
	}
}

// single, as a count, asks for one element that is not in an array.
const single = -1

// take pops count elements, or all there are, from the non-empty list at key.
func take(tx *keyspace.Tx, key []byte, l *keyspace.List, e list.End, count int64, w *resp.Writer) error {
	n := 1
	if count == single {
		elem, err := l.Peek(e)
		if err != nil {
			return err
		}
		w.Bulk(elem)
	} else {
		n = min(int(count), l.Len())
		from := 0
		if e == list.Tail {
			from = l.Len() - n
		}
		if err := replyRange(l, from, from+n, e, w); err != nil || n == 0 {
			return err
		}
	}
	l.Drop(e, n)
	tx.Notify(config.EventList, popEvent(e), key)
	return nil
}

func pop(e list.End) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
		count := int64(single)
		if len(args) > 3 {
			return command.ErrArity(popEvent(e))
		}
		if len(args) == 3 {
			if count, err = command.IntIn(args[2], 0, math.MaxInt64, command.ErrNotPositive); err != nil {
				return err
			}
		}
		l, err := tx.List(args[1])
		switch {
		case l.Len() > 0:
			return take(tx, args[1], &l, e, count, w)
		case count == single:
			w.Null()
		default:
			w.NullArray()
		}
		return err
	}
}

// noWait is the timeout of a command that does not block.
const noWait = -1

// wait blocks the client until one of keys holds a list. It returns nil if the
// command must reply at once instead.
func wait(tx *keyspace.Tx, keys [][]byte, timeoutMs int64) error {
	if timeoutMs == noWait || !tx.Mode.CanWait {
		return nil
	}
	return tx.Block(keyspace.Wait{Keys: keys, Kind: keyspace.KindList, Rivals: "pop", TimeoutMs: timeoutMs})
}

// A multiPop takes from the first of several lists that has elements.
type multiPop struct {
	keys      [][]byte
	end       list.End
	count     int64
	timeoutMs int64
}

func (p *multiPop) run(tx *keyspace.Tx, w *resp.Writer) error {
	for _, key := range p.keys {
		l, err := tx.List(key)
		if err != nil {
			return err
		}
		if l.Len() > 0 {
			w.Array(2)
			w.Bulk(key)
			return take(tx, key, &l, p.end, p.count, w)
		}
	}
	w.NullArray()
	return wait(tx, p.keys, p.timeoutMs)
}

// parse reads the arguments of LMPOP, from numkeys on.
func (p *multiPop) parse(args [][]byte) (err error) {
	p.keys, p.end, p.count, err = command.ParseMultiPop(args, parseEnd)
	return err
}

func blockingPop(e list.End) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		timeoutMs, err := command.TimeoutSeconds(args[len(args)-1], tx.NowMs())
		if err != nil {
			return err
		}
		p := multiPop{keys: args[1 : len(args)-1], end: e, count: single, timeoutMs: timeoutMs}
		return p.run(tx, w)
	}
}

func lmpop(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	p := multiPop{timeoutMs: noWait}
	if err := p.parse(args[1:]); err != nil {
		return err
	}
	return p.run(tx, w)
}

func blmpop(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	var p multiPop
	if err := p.parse(args[2:]); err != nil {
		return err
	}
	if p.timeoutMs, err = command.TimeoutSeconds(args[1], tx.NowMs()); err != nil {
		return err
	}
	return p.run(tx, w)
}

func lmove(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	from, err := parseEnd(args[3])
	if err != nil {
		return err
	}
	to, err := parseEnd(args[4])
	if err != nil {
		return err
	}
	return move(tx, args[1:3], from, to, args[5:], w)
}

func rpoplpush(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	return move(tx, args[1:3], list.Tail, list.Head, args[3:], w)
}

// move takes from keys[0] and adds to keys[1]. It may block if given a timeout.
func move(tx *keyspace.Tx, keys [][]byte, from, to list.End, timeout [][]byte, w *resp.Writer) (err error) {
	timeoutMs := int64(noWait)
	if len(timeout) > 0 {
		if timeoutMs, err = command.TimeoutSeconds(timeout[0], tx.NowMs()); err != nil {
			return err
		}
	}
	source, err := tx.List(keys[0])
	if err != nil {
		return err
	}
	if source.Len() == 0 {
		w.Null()
		return wait(tx, keys[:1], timeoutMs)
	}
	destination, err := tx.List(keys[1])
	if err != nil {
		return err
	}
	elem, err := source.Peek(from)
	if err != nil {
		return err
	}
	if bytes.Equal(keys[0], keys[1]) {
		elem = bytes.Clone(elem)
	}
	w.Bulk(elem)
	// Pushing first keeps a list that rotates its only element, and its expiry.
	destination.Push(to, elem)
	tx.Notify(config.EventList, pushEvent(to), keys[1])
	source.Drop(from, 1)
	tx.Stats.Changes-- // save points count a move once
	tx.Notify(config.EventList, popEvent(from), keys[0])
	return nil
}
