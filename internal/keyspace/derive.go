package keyspace

import (
	"github.com/millrace-mq/millrace/internal/ds/bitwise"
	"github.com/millrace-mq/millrace/internal/effect"
)

// A command that works out one key from others logs their names in place of
// its result, which may be far larger, and a replay works it out again. So
// the result's contents must follow from those of the sources alone, and these
// must be wholly in memory: a replay cannot wait for a chunk, or do without one.

type derivation struct {
	bytes    int64 // see Size.Derived
	combiner *bitwise.Combiner
}

// memberBytes is how many bytes of a string take as long as a set's member.
const memberBytes = 256

// derive starts such an effect, whose replay costs about as much as reading so
// many bytes. key and every source must have been looked up, so that any expiry
// is logged first.
func (tx *Tx) derive(op effect.Op, key []byte, sources [][]byte, bytes int) *effect.Writer {
	tx.derivation.bytes += int64(bytes)
	return tx.change(op, key).List(sources)
}

// storeDerived puts v in place of whatever is at key, and starts its effect.
// Making v took a look at so many members.
func (tx *Tx) storeDerived(op effect.Op, key []byte, sources [][]byte, members int, v value) *effect.Writer {
	old := tx.peek(key)
	was, w := kindOf(&old), tx.derive(op, key, sources, members*memberBytes+v.bytes())
	v.header().generation = tx.generation
	tx.put(key, &old, v.kind(), nil, 0, v)
	tx.announce(key, was, v.kind())
	return w
}

// Algebra is a way to combine sets or sorted sets. Its values are part of the
// file format.
type Algebra byte

// The members of a result are in any source, in all, or in the first alone.
const (
	Union Algebra = iota
	Intersection
	Difference
)

// members returns about how many members a looks at in n sources, of the given sizes.
func (a Algebra) members(n int, size func(i int) int) int {
	least, total := size(0), 0
	for i := range n {
		least, total = min(least, size(i)), total+size(i)
	}
	return [...]int{Union: total, Intersection: least * n, Difference: min(total, size(0)*n)}[a]
}
