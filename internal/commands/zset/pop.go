package zset

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// take moves the count members at this end of z, which has that many, to l.
func (e end) take(tx *keyspace.Tx, key []byte, z *keyspace.ZSet, count int, l listing) {
	from, event := 0, "zpopmin"
	if e == highest {
		from, event = z.Len()-count, "zpopmax"
	}
	z.Walk(from, from+count, e == highest, l.add)
	tx.ZRemRange(z, from, from+count)
	tx.Notify(config.EventZSet, event, key)
}

func (e end) pop(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	wanted := int64(1)
	if len(args) > 3 {
		return command.ErrSyntax
	}
	if len(args) == 3 {
		if wanted, err = command.IntIn(args[2], 0, math.MaxInt64, command.ErrNotPositive); err != nil {
			return err
		}
	}
	z, err := tx.ZSet(args[1])
	switch count := min(int(wanted), z.Len()); {
	case count == 0:
		w.Array(0)
	case len(args) == 3:
		e.take(tx, args[1], &z, count, list(w, count, true))
	default: // flat even in RESP3
		w.Array(2)
		e.take(tx, args[1], &z, 1, listing{w: w, scores: true})
	}
	return err
}

// A multiPop takes from the first of several keys that has members.
type multiPop struct {
	keys      [][]byte
	from      end
	count     int64 // 0 for a single member, in a flat reply
	waits     bool
	timeoutMs int64
}

func (e end) blockingPop(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	p := multiPop{keys: args[1 : len(args)-1], from: e}
	return p.runOrWait(tx, args[len(args)-1], w)
}

func zmpop(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var p multiPop
	if err := p.parse(args[1:]); err != nil {
		return err
	}
	return p.run(tx, w)
}

func bzmpop(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var p multiPop
	if err := p.parse(args[2:]); err != nil {
		return err
	}
	return p.runOrWait(tx, args[1], w)
}

func (p *multiPop) parse(args [][]byte) (err error) {
	p.keys, p.from, p.count, err = command.ParseMultiPop(args, parseEnd)
	return err
}

func parseEnd(arg []byte) (end, error) {
	from := end(command.Is(arg, "max"))
	if from == lowest && !command.Is(arg, "min") {
		return from, command.ErrSyntax
	}
	return from, nil
}

func (p *multiPop) runOrWait(tx *keyspace.Tx, timeout []byte, w *resp.Writer) (err error) {
	if p.timeoutMs, err = command.TimeoutSeconds(timeout, tx.NowMs()); err != nil {
		return err
	}
	p.waits = tx.Mode.CanWait
	return p.run(tx, w)
}

func (p *multiPop) run(tx *keyspace.Tx, w *resp.Writer) error {
	for _, key := range p.keys {
		z, err := tx.ZSet(key)
		switch count := min(int(p.count), z.Len()); {
		case err != nil:
			return err
		case z.Len() == 0:
			continue
		case count == 0:
			w.Array(3)
			w.Bulk(key)
			p.from.take(tx, key, &z, 1, listing{w: w, scores: true})
		default:
			w.Array(2)
			w.Bulk(key)
			w.Array(count)
			p.from.take(tx, key, &z, count, listing{w: w, scores: true, pairs: true})
		}
		return nil
	}
	if p.waits {
		return tx.Block(keyspace.Wait{Keys: p.keys, Kind: keyspace.KindZSet, Rivals: "zpop", TimeoutMs: p.timeoutMs})
	}
	w.NullArray()
	return nil
}
