// Package bitwise combines and counts the bits of strings, with the
// processor's vector instructions where it has them.
package bitwise

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/kelindar/bitmap"
)

// An Operator makes one string of several. Its values are part of the file format.
type Operator byte

// The operators, by the bits that they set.
const (
	And   Operator = iota // those of every source
	Or                    // of any
	Xor                   // of an odd number
	One                   // of exactly one
	Not                   // those that the first lacks
	Diff                  // those of the first and no other
	Diff1                 // of another and not the first
	AndOr                 // of the first and another
	operators
)

// Valid reports whether op is one of the operators.
func (op Operator) Valid() bool { return op < operators }

const (
	wordBytes  = 8
	blockBytes = 4 << 10 // a few of these fit the processor's first cache
)

// words is a view of the whole words of b. Copying them would halve the speed,
// and no operation here depends on the order of a word's bytes.
func words(b []byte) bitmap.Bitmap {
	if len(b) < wordBytes { // even an empty view must not point at part of a word
		return nil
	}
	return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/wordBytes)
}

// Count returns how many bits of b are set.
func Count(b []byte) int {
	n := words(b).Count()
	for _, c := range b[len(b)&^(wordBytes-1):] {
		n += bits.OnesCount8(c)
	}
	return n
}

// A Combiner is the room in which strings are combined, a block at a time.
type Combiner struct {
	result, padded, carry, several [blockBytes]byte

	from, size int // of the block, which is whole words
}

// Combine fills result from sources, which count as padded with zeros to its
// length. result may start where a source does.
func (c *Combiner) Combine(op Operator, result []byte, sources [][]byte) {
	if op == One && len(sources) <= 2 {
		op = Xor
	}
	if op == Not {
		ones := words(c.carry[:min(blockBytes, len(result)+wordBytes)])
		for i := range ones {
			ones[i] = math.MaxUint64
		}
	}
	for c.from = 0; c.from < len(result); c.from += blockBytes {
		c.size = min(blockBytes, (len(result)-c.from+wordBytes-1)&^(wordBytes-1))
		c.combineBlock(op, sources)
		copy(result[c.from:], c.result[:c.size])
	}
}

// block returns the current block of source, until the next call.
func (c *Combiner) block(source []byte) bitmap.Bitmap {
	if source = source[min(c.from, len(source)):]; len(source) >= c.size {
		return words(source[:c.size])
	}
	clear(c.padded[copy(c.padded[:], source):c.size])
	return words(c.padded[:c.size])
}

func (c *Combiner) combineBlock(op Operator, sources [][]byte) {
	result, carry, several := words(c.result[:c.size]), words(c.carry[:c.size]), words(c.several[:c.size])
	if op == One {
		clear(several)
	}
	first := sources[0]
	if op == Diff1 || op == AndOr {
		sources = sources[1:]
	}
	if len(sources) == 0 {
		clear(result)
		return
	}
	copy(result, c.block(sources[0]))
	for _, source := range sources[1:] {
		switch next := c.block(source); op {
		case And:
			result.And(next)
		case Diff:
			result.AndNot(next)
		case Xor:
			result.Xor(next)
		case One:
			copy(carry, next)
			carry.And(result)
			several.Or(carry)
			fallthrough
		default:
			result.Or(next)
		}
	}
	switch op {
	case Not:
		result.Xor(carry)
	case One:
		result.AndNot(several)
	case Diff1:
		result.AndNot(c.block(first))
	case AndOr:
		result.And(c.block(first))
	}
}
