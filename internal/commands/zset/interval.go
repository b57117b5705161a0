package zset

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// An axis is what the ends of a range are measured in.
type axis byte

const (
	byRank axis = iota
	byScore
	byLex
)

// An end is one end of a sorted set.
type end bool

const (
	lowest  end = false
	highest end = true
)

// An interval is a parsed range of ranks, scores or members.
type interval struct {
	by        axis
	low, high bound
}

type bound struct {
	rank      int64
	score     float64
	member    []byte
	infinity  int // of members: -1 is before them all, and 1 after
	exclusive bool
}

func (i *interval) parse(by axis, low, high []byte) error {
	i.by = by
	if err := i.low.parse(by, low); err != nil {
		return err
	}
	return i.high.parse(by, high)
}

func (b *bound) parse(by axis, arg []byte) (err error) {
	if by == byRank {
		b.rank, err = command.Int(arg)
		return err
	}
	arg, b.exclusive = bytes.CutPrefix(arg, []byte("("))
	switch {
	case by == byScore:
		b.score, err = parseScoreBound(arg)
	case b.exclusive:
		b.member = arg
	case bytes.HasPrefix(arg, []byte("[")):
		b.member = arg[1:]
	case string(arg) == "-":
		b.infinity = -1
	case string(arg) == "+":
		b.infinity = 1
	default:
		err = resp.Error("ERR min or max not valid string range item")
	}
	return err
}

// parseScoreBound is looser than a score's parser, as in Redis: it takes nothing
// for zero, leading space, and numbers too large or too small to hold.
func parseScoreBound(arg []byte) (float64, error) {
	if score, ok := resp.ParseDouble(arg); ok || len(arg) == 0 {
		return score, nil
	}
	arg = bytes.TrimLeft(arg, " \t\n\v\f\r")
	if score, ok := resp.ParseDouble(arg); ok {
		return score, nil
	}
	score, err := strconv.ParseFloat(string(arg), 64)
	if errors.Is(err, strconv.ErrRange) || err == nil && score == 0 {
		return score, nil
	}
	return 0, resp.Error("ERR min or max is not a float")
}

// ranks returns the ranks [from, to) of the members of z that lie in i. If i is
// in ranks itself, they count from the given end.
func (i *interval) ranks(z *keyspace.ZSet, first end) (from, to int) {
	switch n := z.Len(); i.by {
	case byScore:
		from, to = z.CountBelow(i.low.score, i.low.exclusive), z.CountBelow(i.high.score, !i.high.exclusive)
	case byLex:
		from, to = i.low.countBefore(z, i.low.exclusive), i.high.countBefore(z, !i.high.exclusive)
	default:
		from, to = max(i.low.position(n), 0), min(i.high.position(n), n-1)+1
		if first == highest && from < to {
			from, to = n-to, n-from
		}
	}
	return from, max(from, to)
}

// position counts a negative rank from the end of n members.
func (b *bound) position(n int) int {
	if b.rank < 0 {
		return int(b.rank) + n
	}
	return int(b.rank)
}

func (b *bound) countBefore(z *keyspace.ZSet, orEqual bool) int {
	switch b.infinity {
	case -1:
		return 0
	case 1:
		return z.Len()
	}
	return z.CountBefore(b.member, orEqual)
}
