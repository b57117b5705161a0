package zset

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// An addition holds the options of ZADD.
type addition struct{ nx, xx, gt, lt, ch, incr bool }

func zadd(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	return addition{}.run(tx, args, w)
}

func zincrby(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	return addition{incr: true}.run(tx, args, w)
}

// parse reads the options, and returns the pairs of score and member after them.
func (a *addition) parse(args [][]byte) (pairs [][]byte, err error) {
	for len(args) > 0 && a.option(args[0]) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		err = command.ErrSyntax
	case a.nx && a.xx:
		err = resp.Error("ERR XX and NX options at the same time are not compatible")
	case a.gt && a.lt || a.nx && (a.gt || a.lt):
		err = resp.Error("ERR GT, LT, and/or NX options at the same time are not compatible")
	case a.incr && len(args) > 2:
		err = resp.Error("ERR INCR option supports a single increment-element pair")
	}
	return args, err
}

func (a *addition) option(arg []byte) bool {
	switch {
	case command.Is(arg, "nx"):
		a.nx = true
	case command.Is(arg, "xx"):
		a.xx = true
	case command.Is(arg, "gt"):
		a.gt = true
	case command.Is(arg, "lt"):
		a.lt = true
	case command.Is(arg, "ch"):
		a.ch = true
	case command.Is(arg, "incr"):
		a.incr = true
	default:
		return false
	}
	return true
}

// decide returns the score that member is to have, if the options let it have one.
func (a addition) decide(z *keyspace.ZSet, member []byte, given float64) (score float64, ok bool) {
	if a == (addition{ch: a.ch}) {
		return given, true // with no need to look
	}
	old, exists := z.Score(member)
	if !exists {
		return given, !a.xx
	}
	if a.incr {
		given += old
	}
	refused := a.nx || a.gt && given <= old || a.lt && given >= old
	return given, !refused
}

func (a addition) run(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	pairs, err := a.parse(args[2:])
	if err != nil {
		return err
	}
	scores := make([]float64, 0, 8)
	for i := 0; i < len(pairs); i += 2 {
		score, err := command.Float(pairs[i])
		if err != nil {
			return err
		}
		scores = append(scores, score)
	}
	z, err := tx.ZSet(args[1])
	if err != nil {
		return err
	}
	var (
		score            float64
		allowed, touched bool
		counted          int
	)
	for i, given := range scores {
		member := pairs[2*i+1]
		if score, allowed = a.decide(&z, member, given); !allowed {
			continue
		}
		if math.IsNaN(score) { // only with INCR, so nothing has changed yet
			return resp.Error("ERR resulting score is not a number (NaN)")
		}
		added, changed := tx.ZAdd(&z, member, score)
		if touched = touched || changed; added || changed && a.ch {
			counted++
		}
	}
	event := "zincr"
	switch {
	case !a.incr:
		event = "zadd"
		w.Count(counted)
	case allowed:
		w.Double(score)
	default:
		w.Null()
	}
	if touched {
		tx.Notify(config.EventZSet, event, args[1])
	}
	return nil
}

func zrem(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	z, err := tx.ZSet(args[1])
	if err != nil {
		return err
	}
	removed := 0
	for _, member := range args[2:] {
		if tx.ZRem(&z, member) {
			removed++
		}
	}
	if removed > 0 {
		tx.Notify(config.EventZSet, "zrem", args[1])
	}
	w.Count(removed)
	return nil
}
