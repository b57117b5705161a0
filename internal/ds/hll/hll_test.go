package hll

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"
)

const maxSparse = 3000

func (e Edit) apply(s []byte) []byte { return slices.Replace(s, e.From, e.To, e.With...) }

// fill adds elements [from, to) to s.
func fill(t testing.TB, s []byte, from, to int) []byte {
	for i := from; i < to; i++ {
		e, changed, err := Add(s, fmt.Appendf(nil, "element-%d", i), maxSparse, nil)
		if err != nil {
			t.Fatal(err)
		}
		if changed {
			s = e.apply(s)
		}
	}
	return s
}

// The expectations come from PFCOUNT and GET on Redis 8.8.
func TestBytesAndCountsMatchRedis(t *testing.T) {
	s, added := New(), 0
	for _, want := range []struct {
		elements    int
		count       uint64
		size        int
		registerCRC uint32
	}{
		{0, 0, 18, 0xc47c984b},
		{1, 1, 21, 0xd3a5c332},
		{10, 10, 48, 0x57d029b8},
		{500, 492, 1022, 0xbb3819c6},
		{1600, 1599, 2847, 0xe6ecd176},
		{1700, 1697, 2995, 0x545ce482},
		{5000, 4972, 12304, 0x333e6360},
		{200000, 203596, 12304, 0x2e812c5c},
	} {
		s, added = fill(t, s, added, want.elements), want.elements
		count, err := Count(s)
		if crc := crc32.ChecksumIEEE(s[headerBytes:]); err != nil || count != want.count || len(s) != want.size || crc != want.registerCRC {
			t.Errorf("got count %d, size %d, CRC %#x, error %v; want %+v", count, len(s), crc, err, want)
		}
	}
}

func TestUnionEqualsAddingEverything(t *testing.T) {
	for _, sizes := range [][2]int{{0, 0}, {10, 300}, {1200, 1200}, {100, 9000}, {30000, 50000}} {
		a, all := sizes[0], sizes[0]+sizes[1]
		var u Union
		if err := errors.Join(u.Merge(fill(t, New(), 0, a)), u.Merge(fill(t, New(), a/2, all))); err != nil {
			t.Fatal(err)
		}
		want := fill(t, New(), 0, all)
		count, _ := Count(want)
		if !bytes.Equal(u.Encode(New(), maxSparse, allocate), want) || u.Count() != count {
			t.Errorf("sizes %v: the union differs; it counts %d, want %d", sizes, u.Count(), count)
		}
	}
}

func TestCachedCount(t *testing.T) {
	s := Cache(77, nil).apply(New())
	if count, ok := Cached(s); count != 77 || !ok {
		t.Errorf("Cached = %d, %t", count, ok)
	}
	if _, ok := Cached(Invalidate(s, nil).apply(s)); ok {
		t.Error("the count is still cached")
	}
}

func TestDamageIsReportedOrHarmless(t *testing.T) {
	const seed = 1
	rng := rand.New(rand.NewPCG(seed, 0))
	sketches := [][]byte{New(), fill(t, New(), 0, 20), fill(t, New(), 0, 900), fill(t, New(), 0, 4000)}
	for range 4000 {
		s := slices.Clone(sketches[rng.IntN(len(sketches))])
		for range rng.IntN(4) {
			s[rng.IntN(len(s))] = byte(rng.Uint32())
		}
		if s = append(s, 0x7f)[:len(s)+1-rng.IntN(3)]; !Valid(s) {
			continue
		}
		_, countErr := Count(s)
		if mergeErr := new(Union).Merge(s); !errors.Is(mergeErr, countErr) {
			t.Fatalf("seed %d: Count says %v, Merge %v", seed, countErr, mergeErr)
		}
		e, changed, err := Add(s, fmt.Append(nil, rng.Int()), maxSparse, nil)
		if changed {
			_, err = Count(e.apply(s))
		}
		if countErr == nil && err != nil {
			t.Fatalf("seed %d: Add broke a sound sketch: %v", seed, err)
		}
	}
	if _, err := Count(append(New(), "tail"...)); !errors.Is(err, ErrCorrupt) {
		t.Errorf("a sketch with a tail gave %v", err)
	}
}

func TestMergeAndCountSeeEveryRank(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	var a, b registers
	var want [registerCount]uint8
	var ranks histogram
	for i := range want {
		x, y := uint8(rng.IntN(rankMask+1)), uint8(rng.IntN(rankMask+1))
		a.raise(i, x)
		b.raise(i, y)
		want[i] = max(x, y)
		ranks[want[i]]++
	}
	a.merge(&b)
	for i, rank := range want {
		if a.get(i) != rank {
			t.Fatalf("register %d is %d, want %d", i, a.get(i), rank)
		}
	}
	if got, want := a.count(), ranks.estimate(); got != want {
		t.Errorf("count = %d, want %d", got, want)
	}
}
