package zset

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

type entry struct {
	score  float64
	member string
}

// model is the naive sorted set.
type model map[string]float64

func (m model) sorted() []entry {
	entries := make([]entry, 0, len(m))
	for member, score := range m {
		entries = append(entries, entry{score, member})
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.score, b.score), strings.Compare(a.member, b.member))
	})
	return entries
}

func collect(s *Set, from, to int, reverse bool) (entries []entry) {
	s.Walk(from, to, reverse, func(member []byte, score float64) bool {
		entries = append(entries, entry{score, string(member)})
		return true
	})
	return entries
}

// verify compares every read of s with the model.
func verify(t *testing.T, s *Set, m model, rng *rand.Rand) {
	want := m.sorted()
	backward := collect(s, 0, s.Len(), true)
	slices.Reverse(backward)
	if !slices.Equal(collect(s, 0, s.Len(), false), want) || !slices.Equal(backward, want) {
		t.Errorf("the set of %d differs from the model of %d", s.Len(), len(want))
		return
	}
	scanned := model{}
	for cursor, started := uint64(0), false; cursor != 0 || !started; started = true {
		cursor = s.Scan(cursor, 50, func(member []byte, score float64) { scanned[string(member)] = score })
	}
	if !maps.Equal(scanned, m) {
		t.Errorf("a scan found %d members of %d", len(scanned), len(m))
	}
	inByteOrder := slices.IsSortedFunc(want, func(a, b entry) int { return strings.Compare(a.member, b.member) })
	for range min(len(want), 20) {
		i := rng.IntN(len(want))
		e, member := want[i], []byte(want[i].member)
		if rank, score, ok := s.Rank(member); rank != i || score != e.score || !ok {
			t.Errorf("Rank(%.20q) = %d, %g, %t; want %d, %g", member, rank, score, ok, i, e.score)
		}
		below := slices.IndexFunc(want, func(o entry) bool { return o.score >= e.score })
		through := below + slices.IndexFunc(append(want[below:], entry{score: math.NaN()}), func(o entry) bool { return o.score != e.score })
		if s.CountBelow(e.score, false) != below || s.CountBelow(e.score, true) != through {
			t.Errorf("score %g does not span ranks %d to %d", e.score, below, through)
		}
		if inByteOrder && (s.CountBefore(member, false) != i || s.CountBefore(member, true) != i+1 || s.CountBefore(append(member, 0), false) != i+1) {
			t.Errorf("CountBefore does not put %.20q at %d", member, i)
		}
	}
}

func TestAgainstModel(t *testing.T) {
	short := func(id int) string { return fmt.Sprintf("%05d", id) }
	for seed, c := range []struct {
		name   string
		ids    int
		member func(id int) string
		score  func(rng *rand.Rand, id, step int) float64
	}{
		{"small", 140, func(id int) string { return strings.Repeat("a", id) }, func(rng *rand.Rand, _, _ int) float64 {
			return []float64{math.Inf(-1), math.Copysign(0, -1), 0, 1, math.Inf(1)}[rng.IntN(5)]
		}},
		{"random", 9000, short, func(rng *rand.Rand, _, _ int) float64 { return rng.NormFloat64() }},
		{"ties", 9000, short, func(rng *rand.Rand, _, _ int) float64 { return float64(rng.IntN(30)) }},
		{"one score", 9000, short, func(*rand.Rand, int, int) float64 { return 0 }},
		{"byte order", 2000, short, func(_ *rand.Rand, id, _ int) float64 { return float64(id / 3) }},
		{"rising", 16000, short, func(_ *rand.Rand, _, step int) float64 { return float64(step) }},
		{"falling", 9000, short, func(_ *rand.Rand, _, step int) float64 { return float64(-step) }},
		{"large members", 400, func(id int) string { return strings.Repeat("x", id*id%5*id%7*1500) + short(id) },
			func(rng *rand.Rand, _, _ int) float64 { return float64(rng.IntN(3)) }},
	} {
		t.Run(fmt.Sprintf("%s, seed %d", c.name, seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 0))
			s, m := new(Set), model{}
			var readers sync.WaitGroup
			defer readers.Wait()
			steps := max(4*c.ids, 4000)
			for step := range steps {
				id := rng.IntN(c.ids)
				member := c.member(id)
				want, wantExisted := m[member]
				var old float64
				var existed bool
				if growing := step < steps/2; growing == (rng.IntN(10) > 0) {
					score := c.score(rng, id, step)
					old, existed = s.Put([]byte(member), score)
					m[member] = score
				} else {
					old, existed = s.Delete([]byte(member))
					delete(m, member)
				}
				if old != want || existed != wantExisted {
					t.Fatalf("step %d: %.20q had %g, %t; want %g, %t", step, member, old, existed, want, wantExisted)
				}
				if step%(steps/12) != 0 {
					continue
				}
				// Either side of a clone goes on changing while the other is read.
				frozen, frozenModel := new(s.Clone()), maps.Clone(m)
				if rng.IntN(2) == 0 {
					s, frozen = frozen, s
				}
				readers.Go(func() { verify(t, frozen, frozenModel, rand.New(rand.NewPCG(uint64(step), 0))) })
				if rng.IntN(4) == 0 {
					s = new(Collect(s.Ascend(0, s.Len())))
					verify(t, s, m, rng)
				}
				from := rng.IntN(s.Len() + 1)
				to := min(from+rng.IntN(s.Len()/4+1), s.Len())
				for _, e := range m.sorted()[from:to] {
					delete(m, e.member)
				}
				s.DeleteRange(from, to)
			}
			verify(t, s, m, rng)
			s.DeleteRange(0, s.Len())
			verify(t, s, model{}, rng)
			if !s.root.leaf() || s.memberBytes != 0 {
				t.Errorf("the emptied set keeps %d kids and %d member bytes", len(s.root.kids), s.memberBytes)
			}
		})
	}
}

func TestSteadyUseDoesNotAllocate(t *testing.T) {
	s := filled(1000)
	member := []byte("member:7")
	allocs := testing.AllocsPerRun(100, func() {
		s.Put(member, 0.25)
		s.Put(member, 0.75)
		s.Rank(member)
		for range s.Ascend(10, 200) {
			s.Score(member)
		}
	})
	if allocs != 0 {
		t.Errorf("%g allocations", allocs)
	}
}

func filled(n int) *Set {
	s, rng := new(Set), rand.New(rand.NewPCG(1, 0))
	for i := range n {
		s.Put(fmt.Appendf(nil, "member:%d", i), rng.Float64())
	}
	return s
}

func BenchmarkSet(b *testing.B) {
	for _, n := range []int{30, 1_000_000} {
		s, rng := filled(n), rand.New(rand.NewPCG(2, 0))
		member := []byte("member:000000")
		pick := func() []byte { return strconv.AppendInt(member[:7], int64(rng.IntN(n)), 10) }
		run := func(name string, op func()) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					op()
				}
			})
		}
		run("score", func() { s.Score(pick()) })
		run("rank", func() { s.Rank(pick()) })
		run("move", func() { s.Put(pick(), rng.Float64()) })
		next := int64(n)
		run("add and pop", func() {
			next++
			s.Put(strconv.AppendInt(member[:7], next, 10), float64(next))
			s.DeleteRange(0, 1)
		})
	}
}
