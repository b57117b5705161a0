package keyspace

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/dict"
	"github.com/millrace-mq/millrace/internal/ds/zset"
	"github.com/millrace-mq/millrace/internal/effect"
)

// An input is a sorted set, or a set whose scores are all 1.
type input struct {
	sorted ZSet
	plain  Set // at least one of the two is empty
	weight float64
}

func (in *input) open(tx *Tx, key []byte) (err error) {
	in.weight = 1
	tx.AsReader(func() {
		if tx.Peek(key).Kind == KindSet {
			in.plain, err = tx.Set(key)
		} else {
			in.sorted, err = tx.ZSet(key)
		}
	})
	return err
}

func (in *input) len() int { return in.sorted.Len() + in.plain.Len() }

func (in *input) score(member []byte) (float64, bool) {
	if in.plain.Has(member) {
		return 1, true
	}
	return in.sorted.Score(member)
}

// each visits the members, which stay valid until the input changes.
func (in *input) each(visit func(member []byte, score float64) bool) {
	in.plain.Members(func(member []byte) bool { return visit(member, 1) })
	in.sorted.Walk(0, in.sorted.Len(), false, visit)
}

// An Aggregate says how a member's scores in several inputs make one. Its
// values are part of the file format.
type Aggregate byte

// The aggregates.
const (
	Sum Aggregate = iota
	Least
	Greatest
	Tally // the sum of the weights alone
)

func (a Aggregate) weigh(in *input, score float64) float64 {
	if a == Tally {
		return in.weight
	}
	return float64(in.weight * score) // rounded, so that no processor fuses it with the sum
}

func (a Aggregate) merge(total, score float64) float64 {
	switch {
	case a == Sum || a == Tally:
		return zeroIfNaN(total + score)
	case a == Least && score < total, a == Greatest && score > total:
		return score
	}
	return total
}

func zeroIfNaN(f float64) float64 {
	if math.IsNaN(f) {
		return 0
	}
	return f
}

// A Combination works out a sorted set from others, once.
type Combination struct {
	How Aggregate

	algebra Algebra
	sources [][]byte
	inputs  []input
}

// Combine opens the sets or sorted sets at sources, of which there are some.
func (tx *Tx) Combine(a Algebra, sources [][]byte) (Combination, error) {
	c := Combination{algebra: a, sources: sources, inputs: make([]input, len(sources))}
	for i, key := range sources {
		if err := c.inputs[i].open(tx, key); err != nil {
			return c, err
		}
	}
	return c, nil
}

// Weigh multiplies the scores of source i.
func (c *Combination) Weigh(i int, weight float64) { c.inputs[i].weight = weight }

// StoreCombination is StoreZSet for the result of c.
func (tx *Tx) StoreCombination(key []byte, event string, c *Combination) int {
	given := slices.Clone(c.inputs) // in the order of their keys
	v := collectZSet(zset.Sorted(c.Entries()))
	if v.set.Len() > 0 {
		members := c.algebra.members(len(given), func(i int) int { return given[i].len() })
		w := tx.storeDerived(opZSetCombine, key, c.sources, members, v).Count(int(c.algebra)).Count(int(c.How))
		for _, in := range given {
			w.Float(in.weight)
		}
	}
	return tx.stored(key, event, v)
}

func (tx *Tx) replayCombination(key []byte, r *effect.Reader) error {
	sources, a, how := r.List(), Algebra(r.Count()), Aggregate(r.Count())
	if len(sources) == 0 || a > Difference || how > Tally {
		return effect.ErrMalformed
	}
	c, err := tx.Combine(a, sources)
	if err != nil {
		return err
	}
	for i := range sources {
		c.Weigh(i, r.Float())
	}
	c.How = how
	tx.StoreCombination(key, "", &c)
	return nil
}

// Entries returns the result, in no order.
func (c *Combination) Entries() (entries []zset.Entry) {
	collect := func(member []byte, score float64) bool {
		if len(entries) == cap(entries) { // append would grow a large result slowly
			entries = slices.Grow(entries, max(len(entries), min(c.inputs[0].len(), 256)))
		}
		entries = append(entries, zset.Entry{Member: member, Score: score})
		return true
	}
	switch c.algebra {
	case Union:
		c.unite(collect)
	case Intersection:
		c.Intersect(collect)
	default:
		c.subtract(collect)
	}
	return entries
}

// smallestFirst also fixes the order in which scores are added, and so their
// rounding, to Redis's.
func (c *Combination) smallestFirst() {
	slices.SortStableFunc(c.inputs, func(a, b input) int { return a.len() - b.len() })
}

// unite visits the members of any input, to the end. The largest input is not copied.
func (c *Combination) unite(visit func([]byte, float64) bool) {
	c.smallestFirst()
	largest := &c.inputs[len(c.inputs)-1]
	totals := c.totals(c.inputs[:len(c.inputs)-1])
	largest.each(func(member []byte, score float64) bool {
		score = zeroIfNaN(c.How.weigh(largest, score))
		if e, ok := totals.Get(member); ok {
			score = c.How.merge(loadTotal(e.Value), score)
			storeTotal(e.Value, math.NaN()) // marks it as visited
		}
		return visit(member, score)
	})
	for e := range totals.All() {
		if total := loadTotal(e.Value); !math.IsNaN(total) {
			visit(e.Key, total)
		}
	}
}

const totalBytes = 8

func loadTotal(b []byte) float64     { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }
func storeTotal(b []byte, f float64) { binary.LittleEndian.PutUint64(b, math.Float64bits(f)) }

// totals maps each member of the inputs to its aggregate score.
func (c *Combination) totals(inputs []input) *dict.Dict[struct{}] {
	totals := new(dict.Dict[struct{}])
	if len(inputs) > 0 {
		const usualMemberBytes = 12
		n := inputs[len(inputs)-1].len()
		totals.Expect(n, n*(usualMemberBytes+totalBytes))
	}
	for i := range inputs {
		inputs[i].each(func(member []byte, score float64) bool {
			score = zeroIfNaN(c.How.weigh(&inputs[i], score))
			total, added := totals.Put(member, totalBytes, 0, struct{}{})
			if !added {
				score = c.How.merge(loadTotal(total), score)
			}
			storeTotal(total, score)
			return true
		})
	}
	return totals
}

// Intersect visits the members of every input.
func (c *Combination) Intersect(visit func([]byte, float64) bool) {
	c.smallestFirst()
	c.inputs[0].each(func(member []byte, score float64) bool {
		total := zeroIfNaN(c.How.weigh(&c.inputs[0], score))
		for i := 1; i < len(c.inputs); i++ {
			score, ok := c.inputs[i].score(member)
			if !ok {
				return true
			}
			total = c.How.merge(total, c.How.weigh(&c.inputs[i], score))
		}
		return visit(member, total)
	})
}

// subtract visits the members that only the first input has.
func (c *Combination) subtract(visit func([]byte, float64) bool) {
	first := &c.inputs[0]
	// Asking an input about each of first's members costs more than listing a
	// much smaller input once.
	var asked, listed []input
	for _, in := range c.inputs[1:] {
		if in.len() < first.len()/4 {
			listed = append(listed, in)
		} else {
			asked = append(asked, in)
		}
	}
	excluded := c.totals(listed)
	first.each(func(member []byte, score float64) bool {
		_, found := excluded.Get(member)
		for i := 0; i < len(asked) && !found; i++ {
			_, found = asked[i].score(member)
		}
		return found || visit(member, score)
	})
}
