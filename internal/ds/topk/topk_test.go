package topk

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSmallestEqualsSorting(t *testing.T) {
	const seed = 1
	rng := rand.New(rand.NewPCG(seed, 0))
	for range 2000 {
		s := make([]int, rng.IntN(100))
		for i := range s {
			s[i] = rng.IntN(50)
		}
		k := rng.IntN(60)
		want := slices.Sorted(slices.Values(s))[:min(k, len(s))]
		if got := Smallest(s, k, cmp.Compare); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}
