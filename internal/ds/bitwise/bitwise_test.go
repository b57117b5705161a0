package bitwise

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// holds is the definition of op, for one bit.
func holds(op Operator, first bool, set, sources int) bool {
	other := set > 1 || set == 1 && !first
	return [...]bool{
		And: set == sources, Or: set > 0, Xor: set%2 == 1, One: set == 1,
		Not: !first, Diff: first && !other, Diff1: other && !first, AndOr: first && other,
	}[op]
}

func TestAgreesWithDefinitions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var c Combiner
	for round := range 200 {
		op := Operator(round) % operators
		sources, length := make([][]byte, 1+random.IntN(4)), 0
		if op == Not {
			sources = sources[:1]
		}
		for i := range sources {
			sources[i] = make([]byte, 8+random.IntN(1+random.IntN(3*blockBytes)), 4*blockBytes)[random.IntN(8):]
			for j := range sources[i] {
				sources[i][j] = byte(random.Uint32())
			}
			length = max(length, len(sources[i]))
		}
		want, ones := make([]byte, length), 0
		for bit := range 8 * length {
			has := func(source []byte) bool { return bit/8 < len(source) && source[bit/8]>>(bit%8)&1 == 1 }
			set := 0
			for _, source := range sources {
				if has(source) {
					set++
				}
			}
			if holds(op, has(sources[0]), set, len(sources)) {
				want[bit/8] |= 1 << (bit % 8)
				ones++
			}
		}
		got := sources[random.IntN(len(sources))][:length]
		if c.Combine(op, got, sources); !bytes.Equal(got, want) || Count(got) != ones {
			t.Fatalf("round %d: operator %d on %d sources is wrong, or the count %d is not %d", round, op, len(sources), Count(got), ones)
		}
	}
}
