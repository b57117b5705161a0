package dict

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

type modelEntry struct {
	value      string
	deadlineMs int64
	ref        *int
}

func modelOf(e Entry[*int]) modelEntry { return modelEntry{string(e.Value), e.DeadlineMs, e.Ref} }

// A pair is a dict beside the map that it must equal.
type pair struct {
	dict  *Dict[*int]
	model map[string]modelEntry
}

func newPair() pair { return pair{new(Dict[*int]), map[string]modelEntry{}} }

func (p pair) clone() pair { return pair{p.dict.Clone(), maps.Clone(p.model)} }

func (p pair) check(t *testing.T) {
	t.Helper()
	seen, expiring := map[string]modelEntry{}, 0
	for e := range p.dict.All() {
		seen[string(e.Key)] = modelOf(e)
		if got, ok := p.dict.Get(e.Key); !ok || modelOf(got) != modelOf(e) {
			t.Errorf("Get(%q) = %v, %v; All gave %v", e.Key, got, ok, e)
		}
		if e.DeadlineMs != 0 {
			expiring++
			if next := p.dict.NextDeadline(); next == 0 || next > e.DeadlineMs {
				t.Errorf("NextDeadline = %d with an entry due at %d", next, e.DeadlineMs)
			}
		}
	}
	if !maps.Equal(seen, p.model) || p.dict.Len() != len(p.model) || p.dict.Expiring() != expiring {
		t.Errorf("dict differs from model: %d seen, Len %d, want %d; Expiring %d, want %d",
			len(seen), p.dict.Len(), len(p.model), p.dict.Expiring(), expiring)
	}
	if table := p.dict.table; table != nil {
		total := 0
		for i := range table.pages {
			total += table.pages[i].bytes()
		}
		if total != table.bytes {
			t.Errorf("pages hold %d bytes, counted %d", total, table.bytes)
		}
	}
}

func testKey(n int) []byte {
	if n == 0 {
		return nil
	}
	return fmt.Appendf(nil, "%d%s", n, strings.Repeat("k", []int{0, 0, 0, 9, 30, maxInline - 3, 300}[n%7]))
}

func (p pair) put(t *testing.T, r *rand.Rand, key []byte) {
	t.Helper()
	name := string(key)
	old, existed := p.model[name]
	size := []int{0, 2, len(old.value), len(old.value), r.IntN(20), maxInline + r.IntN(3), r.IntN(400)}[r.IntN(7)]
	var e modelEntry
	if r.IntN(3) == 0 {
		e.deadlineMs = 1 + r.Int64N(1000)
	}
	if r.IntN(3) == 0 {
		e.ref = new(int)
	}
	value, added := p.dict.Put(key, size, e.deadlineMs, e.ref)
	if added == existed || len(value) != size || existed && size == len(old.value) && string(value) != old.value {
		t.Fatalf("Put(%q, %d) = %q, %v; had %q, %v", name, size, value, added, old.value, existed)
	}
	copy(value, bytes.Repeat([]byte{byte(r.Uint32())}, size))
	e.value = string(value)
	p.model[name] = e
}

func (p pair) expire(t *testing.T, nowMs int64, limit int) {
	t.Helper()
	keys := p.dict.Expired(nowMs, limit)
	for _, key := range keys {
		if due := p.model[string(key)].deadlineMs; due == 0 || due > nowMs || !p.dict.Delete(key) {
			t.Fatalf("Expired(%d) gave %q, due at %d", nowMs, key, due)
		}
		delete(p.model, string(key))
	}
	if next := p.dict.NextDeadline(); len(keys) > limit || len(keys) < limit && next != 0 && next <= nowMs {
		t.Fatalf("Expired(%d, %d) gave %d keys and left NextDeadline at %d", nowMs, limit, len(keys), next)
	}
}

// step makes one random change, which is a Put with the given chance.
func (p pair) step(t *testing.T, r *rand.Rand, keys int, putChance float64) {
	t.Helper()
	key := testKey(r.IntN(keys))
	name := string(key)
	want, existed := p.model[name]
	e, ok := p.dict.Get(key)
	if ok != existed || p.dict.Has(key) != existed || modelOf(e) != want {
		t.Fatalf("Get(%q) = %v, %v; want %v, %v", key, e, ok, want, existed)
	}
	if ok && r.IntN(2) == 0 {
		key = e.Key
	}
	switch {
	case r.Float64() < putChance:
		p.put(t, r, key)
	case r.IntN(200) == 0:
		p.expire(t, r.Int64N(300), 1+r.IntN(40))
	case r.IntN(5) == 0:
		want.deadlineMs = r.Int64N(2) * r.Int64N(1000)
		if p.dict.SetDeadline(key, want.deadlineMs) != existed {
			t.Fatalf("SetDeadline(%q) != %v", name, existed)
		}
		if existed {
			p.model[name] = want
		}
	default:
		if p.dict.Delete(key) != existed {
			t.Fatalf("Delete(%q) != %v", name, existed)
		}
		delete(p.model, name)
	}
}

func TestAgainstModel(t *testing.T) {
	for seed, keys := range []int{3, 12, 100, 700, 5000} {
		t.Run(fmt.Sprintf("seed=%d,keys=%d", seed, keys), func(t *testing.T) {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			live := newPair()
			var readers sync.WaitGroup
			defer readers.Wait()
			for _, putChance := range []float64{0.9, 0.5, 0, 0, 0.7, 0.02} {
				for range 4 {
					frozen := live.clone()
					if r.IntN(2) == 0 {
						live, frozen = frozen, live
					}
					readers.Go(func() { frozen.check(t) })
					for range max(keys, 500) {
						live.step(t, r, keys, putChance)
					}
					live.check(t)
					frozen.clone().check(t)
				}
			}
		})
	}
}

func TestSmallDictKeepsInsertionOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, keys := range []int{maxUnindexed, maxOrdered} {
		p := newPair()
		var want []string
		for range 3000 {
			key := testKey(r.IntN(keys))
			if r.IntN(8) == 0 {
				p.dict.Delete(key)
				delete(p.model, string(key))
				want = slices.DeleteFunc(want, func(k string) bool { return k == string(key) })
			} else if p.put(t, r, key); len(p.model) > len(want) {
				want = append(want, string(key))
			}
			var got []string
			p.dict.Scan(0, keys, func(e Entry[*int]) { got = append(got, string(e.Key)) })
			if !slices.Equal(got, want) {
				t.Fatalf("order is %q, want %q", got, want)
			}
		}
	}
}

func TestScanSeesEntriesPresentThroughout(t *testing.T) {
	for seed, keys := range []int{10, 200, 1500, 6000} {
		for _, putChance := range []float64{0, 1} {
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			p := newPair()
			for n := range keys {
				if putChance == 0 || n%10 == 0 {
					p.put(t, r, testKey(n))
				}
			}
			unseen := maps.Clone(p.model)
			for cursor := uint64(0); ; {
				cursor = p.dict.Scan(cursor, 1+r.IntN(8), func(e Entry[*int]) { delete(unseen, string(e.Key)) })
				if cursor == 0 {
					break
				}
				for range 60 {
					p.step(t, r, keys, putChance)
				}
				maps.DeleteFunc(unseen, func(k string, _ modelEntry) bool { _, ok := p.model[k]; return !ok })
			}
			if len(unseen) != 0 {
				t.Errorf("seed %d: the scan missed %d entries", seed, len(unseen))
			}
		}
	}
}
