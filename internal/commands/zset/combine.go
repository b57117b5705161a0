package zset

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/zset"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A combiner is a command that reads several sets.
type combiner string

const (
	zunion      combiner = "zunion"
	zinter      combiner = "zinter"
	zdiff       combiner = "zdiff"
	zunionstore combiner = "zunionstore"
	zinterstore combiner = "zinterstore"
	zdiffstore  combiner = "zdiffstore"
	zintercard  combiner = "zintercard"
)

func (name combiner) algebra() keyspace.Algebra {
	switch name {
	case zunion, zunionstore:
		return keyspace.Union
	case zdiff, zdiffstore:
		return keyspace.Difference
	}
	return keyspace.Intersection
}

// A combination is a combiner with its arguments.
type combination struct {
	keyspace.Combination
	name       combiner
	sources    int
	withScores bool
	limit      int64
}

func (name combiner) reply(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	c := combination{name: name}
	if err := c.parse(tx, args[1:]); err != nil {
		return err
	}
	entries := c.Entries()
	zset.Sorted(entries)(list(w, len(entries), c.withScores).add)
	return nil
}

func (name combiner) store(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	c := combination{name: name}
	if err := c.parse(tx, args[2:]); err != nil {
		return err
	}
	w.Count(tx.StoreCombination(args[1], string(name), &c.Combination))
	return nil
}

func (name combiner) count(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	c := combination{name: name}
	if err := c.parse(tx, args[1:]); err != nil {
		return err
	}
	var n int64
	c.Intersect(func([]byte, float64) bool {
		n++
		return n != c.limit
	})
	w.Int(n)
	return nil
}

// parse opens the keys after their number, and then reads the options.
func (c *combination) parse(tx *keyspace.Tx, args [][]byte) error {
	n, err := command.Int(args[0])
	switch {
	case err != nil:
		return err
	case n < 1:
		return resp.Errorf("ERR at least 1 input key is needed for '%s' command", c.name)
	case n >= int64(len(args)):
		return command.ErrSyntax
	}
	c.sources = int(n)
	if c.Combination, err = tx.Combine(c.name.algebra(), args[1:1+n]); err != nil {
		return err
	}
	for options := args[1+n:]; len(options) > 0; {
		used, err := c.option(options[0], options[1:])
		if err != nil {
			return err
		}
		options = options[1+used:]
	}
	return nil
}

// option reads one option, and returns how many of the values it takes.
func (c *combination) option(name []byte, values [][]byte) (used int, err error) {
	weighs := c.name != zdiff && c.name != zdiffstore && c.name != zintercard
	switch {
	case weighs && len(values) >= c.sources && command.Is(name, "weights"):
		for i := range c.sources {
			weight, ok := resp.ParseDouble(values[i])
			if !ok {
				return 0, resp.Error("ERR weight value is not a float")
			}
			c.Weigh(i, weight)
		}
		return c.sources, nil
	case weighs && len(values) > 0 && command.Is(name, "aggregate"):
		for how, word := range [...]string{keyspace.Sum: "sum", keyspace.Least: "min", keyspace.Greatest: "max", keyspace.Tally: "count"} {
			if command.Is(values[0], word) {
				c.How = keyspace.Aggregate(how)
				return 1, nil
			}
		}
	case (c.name == zunion || c.name == zinter || c.name == zdiff) && command.Is(name, "withscores"):
		c.withScores = true
		return 0, nil
	case c.name == zintercard && len(values) > 0 && command.Is(name, "limit"):
		c.limit, err = command.IntIn(values[0], 0, math.MaxInt64, resp.Error("ERR LIMIT can't be negative"))
		return 1, err
	}
	return 0, command.ErrSyntax
}
