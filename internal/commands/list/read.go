package list

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func llen(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	l, err := tx.List(args[1])
	w.Count(l.Len())
	return err
}

// parseIndex returns the position that arg names, or -1 if it is out of range.
func parseIndex(arg []byte, length int) (int, error) {
	i, err := command.Int(arg)
	if i < 0 {
		i += int64(length)
	}
	if err != nil || i < 0 || i >= int64(length) {
		return -1, err
	}
	return int(i), nil
}

// parseDirected parses a number whose sign says from which end to count.
func parseDirected(arg []byte) (list.End, int64, error) {
	n, err := command.IntIn(arg, -math.MaxInt64, math.MaxInt64, nil)
	if n < 0 {
		return list.Tail, -n, err
	}
	return list.Head, n, err
}

func lindex(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	l, err := tx.List(args[1])
	if l.Len() == 0 {
		w.Null()
		return err
	}
	i, err := parseIndex(args[2], l.Len())
	if i < 0 {
		w.Null()
		return err
	}
	elem, err := l.At(i)
	w.Bulk(elem)
	return err
}

func lrange(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	bounds, err := command.ParseBounds(args[2], args[3])
	if err != nil {
		return err
	}
	l, err := tx.List(args[1])
	if err != nil {
		return err
	}
	from, to := bounds.Elements(l.Len())
	return replyRange(&l, from, to, list.Head, w)
}

func replyRange(l *keyspace.List, from, to int, first list.End, w *resp.Writer) error {
	elems, err := l.Read(from, to)
	if err != nil {
		return err
	}
	w.Array(to - from)
	for elem := range elems.From(first) {
		w.Bulk(elem)
	}
	return nil
}

// A search holds the options of LPOS. For count and maxLength, 0 is no limit.
type search struct {
	from                   list.End
	rank, count, maxLength int64
}

func parseSearch(args [][]byte) (s search, err error) {
	s.rank, s.count = 1, single
	for ; len(args) > 0 && err == nil; args = args[2:] {
		switch {
		case len(args) == 1:
			return s, command.ErrSyntax
		case command.Is(args[0], "rank"):
			if s.from, s.rank, err = parseDirected(args[1]); err == nil && s.rank == 0 {
				err = resp.Error("ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... " +
					"or use negative to start from the end of the list")
			}
		case command.Is(args[0], "count"):
			s.count, err = command.IntIn(args[1], 0, math.MaxInt64, resp.Error("ERR COUNT can't be negative"))
		case command.Is(args[0], "maxlen"):
			s.maxLength, err = command.IntIn(args[1], 0, math.MaxInt64, resp.Error("ERR MAXLEN can't be negative"))
		default:
			err = command.ErrSyntax
		}
	}
	return s, err
}

// run appends the positions of the matches to found, nearest first.
func (s search) run(l *keyspace.List, elem []byte, found []int) ([]int, error) {
	within := l.Len()
	if s.maxLength > 0 {
		within = min(within, int(s.maxLength))
	}
	err := l.Find(elem, s.from, within, func(position int) bool {
		if s.rank > 1 {
			s.rank--
			return true
		}
		found = append(found, position)
		return s.count == 0 || int64(len(found)) < s.count
	})
	return found, err
}

func lpos(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := parseSearch(args[3:])
	if err != nil {
		return err
	}
	l, err := tx.List(args[1])
	if err != nil {
		return err
	}
	found, err := s.run(&l, args[2], make([]int, 0, 4))
	if s.count != single {
		w.Array(len(found))
	} else if len(found) == 0 {
		w.Null()
	}
	for _, position := range found {
		w.Count(position)
	}
	return err
}
