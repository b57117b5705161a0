package zset

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A selection is the members of ranks [from, to).
type selection struct {
	keyspace.ZSet
	from, to int
}

func (s *selection) len() int { return s.to - s.from }

// narrow skips offset members at one end, and then keeps at most count.
func (s *selection) narrow(first end, offset, count int64) {
	if offset < 0 || offset >= int64(s.len()) {
		s.to = s.from
		return
	}
	kept := s.len() - int(offset)
	if count >= 0 {
		kept = min(kept, int(count))
	}
	if first == highest {
		s.from = s.to - int(offset) - kept
	} else {
		s.from += int(offset)
	}
	s.to = s.from + kept
}

// find selects by the arguments key, min and max.
func (by axis) find(tx *keyspace.Tx, key, low, high []byte, first end) (s selection, err error) {
	var i interval
	if err := i.parse(by, low, high); err != nil {
		return s, err
	}
	s.ZSet, err = tx.ZSet(key)
	s.from, s.to = i.ranks(&s.ZSet, first)
	return s, err
}

func (by axis) count(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := by.find(tx, args[1], args[2], args[3], lowest)
	w.Count(s.len())
	return err
}

func (by axis) remove(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := by.find(tx, args[1], args[2], args[3], lowest)
	if s.len() > 0 {
		tx.ZRemRange(&s.ZSet, s.from, s.to)
		tx.Notify(config.EventZSet, [...]string{"zremrangebyrank", "zremrangebyscore", "zremrangebylex"}[by], args[1])
	}
	w.Count(s.len())
	return err
}

// A query is ZRANGE, or one of the older commands that fix its axis and direction.
type query struct {
	by         axis
	first      end
	open       bool // options may choose those two
	storing    bool
	withScores bool
}

// find selects by the arguments key, start, stop and the options.
func (q *query) find(tx *keyspace.Tx, args [][]byte) (s selection, err error) {
	offset, count := int64(0), int64(-1)
	for options := args[3:]; len(options) > 0; options = options[1:] {
		switch name := options[0]; {
		case !q.storing && command.Is(name, "withscores"):
			q.withScores = true
		case len(options) > 2 && command.Is(name, "limit"):
			if offset, err = command.Int(options[1]); err != nil {
				return s, err
			}
			if count, err = command.Int(options[2]); err != nil {
				return s, err
			}
			options = options[2:]
		case q.open && q.first == lowest && command.Is(name, "rev"):
			q.first = highest
		case q.open && q.by == byRank && command.Is(name, "byscore"):
			q.by = byScore
		case q.open && q.by == byRank && command.Is(name, "bylex"):
			q.by = byLex
		default:
			return s, command.ErrSyntax
		}
	}
	low, high := args[1], args[2]
	switch {
	case q.by == byRank && count != -1:
		return s, resp.Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case q.by == byLex && q.withScores:
		return s, resp.Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
	case q.by == byRank:
		offset = 0
	case q.first == highest:
		low, high = high, low
	}
	s, err = q.by.find(tx, args[0], low, high, q.first)
	s.narrow(q.first, offset, count)
	return s, err
}

func (q query) reply(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := q.find(tx, args[1:])
	s.Walk(s.from, s.to, q.first == highest, list(w, s.len(), q.withScores).add)
	return err
}

func zrangestore(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	q := query{open: true, storing: true}
	var s selection
	if tx.AsReader(func() { s, err = q.find(tx, args[2:]) }); err != nil {
		return err
	}
	w.Count(tx.StoreZRange(args[1], "zrangestore", &s.ZSet, s.from, s.to))
	return nil
}
