package dict

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func numberedKeys(n int) [][]byte {
	keys, packed := make([][]byte, n), make([]byte, 0, 12*n)
	for i := range keys {
		packed = fmt.Appendf(packed, "key:%08d", i)
		keys[i] = packed[len(packed)-12:]
	}
	return keys
}

func filled(keys [][]byte, valueLen int) *Dict[struct{}] {
	d := new(Dict[struct{}])
	for _, key := range keys {
		d.Put(key, valueLen, 0, struct{}{})
	}
	return d
}

func TestMemoryFollowsTheEntries(t *testing.T) {
	keys := numberedKeys(50_000)
	d := new(Dict[struct{}])
	for _, key := range keys {
		if d.Put(key, 17, 0, struct{}{}); d.Len() > 2000 && d.Bytes() >= 50*d.Len() {
			t.Fatalf("%d entries take %d bytes", d.Len(), d.Bytes())
		}
	}
	for _, key := range keys {
		if d.Delete(key); d.Bytes() > 150*d.Len()+4096 {
			t.Fatalf("%d entries left still take %d bytes", d.Len(), d.Bytes())
		}
	}
}

func TestAllocations(t *testing.T) {
	keys := numberedKeys(20_000)
	d := filled(keys, 17)
	if n := testing.AllocsPerRun(100, func() {
		d.Warm(keys[:40])
		d.Get(keys[1])
		d.Put(keys[2], 17, 0, struct{}{})
	}); n != 0 {
		t.Errorf("Warm, Get and Put allocate %v times", n)
	}
}

func TestRandomIsFair(t *testing.T) {
	const draws = 100
	r := rand.New(rand.NewPCG(1, 0))
	// About half the pages have split at 2,048 entries, so their counts differ most.
	for _, n := range []int{5, 100, 2048} {
		keys := numberedKeys(n)
		d, counts := filled(keys, 0), map[string]float64{}
		for range n * draws {
			counts[string(d.Random(r).Key)]++
		}
		var chiSquare float64
		for _, key := range keys {
			off := counts[string(key)] - draws
			chiSquare += off * off / draws
		}
		if chiSquare > 1.3*float64(n)+70 {
			t.Errorf("%d entries: chi-square is %.0f", n, chiSquare)
		}
	}
}

func TestSampleIsDistinctAndReachesEveryEntry(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	d := filled(numberedKeys(64), 0)
	for _, count := range []int{1, 8, 9, 63, 64, 1000} {
		reached := map[string]bool{}
		for range 2000/count + 5 {
			var sample []string
			d.Sample(r, count, func(e Entry[struct{}]) {
				sample, reached[string(e.Key)] = append(sample, string(e.Key)), true
			})
			slices.Sort(sample)
			if want := min(count, d.Len()); len(sample) != want || len(slices.Compact(sample)) != want {
				t.Fatalf("a sample of %d is %q", count, sample)
			}
		}
		if len(reached) != d.Len() {
			t.Errorf("samples of %d reached %d entries", count, len(reached))
		}
	}
}

func TestExpiredGoesInStepsWhenDeadlinesWerePutOff(t *testing.T) {
	d := new(Dict[struct{}])
	for _, key := range numberedKeys(maxSweptPages * maxPageBytes / maxInline) {
		d.Put(key, maxInline, 10, struct{}{})
		d.SetDeadline(key, 30)
	}
	calls := 0
	for ; d.NextDeadline() != 30 && calls < 10; calls++ {
		if keys := d.Expired(20, 1); len(keys) > 0 {
			t.Fatalf("%q expired early", keys)
		}
	}
	if calls < 2 || calls == 10 {
		t.Errorf("sweeping %d pages took %d calls", len(d.table.pages), calls)
	}
}

func TestScanTakesSmallSteps(t *testing.T) {
	d := filled(numberedKeys(10_000), 0)
	total := 0
	for cursor := uint64(0); ; {
		visited := 0
		cursor = d.Scan(cursor, 10, func(Entry[struct{}]) { visited++ })
		if visited > 50 || cursor >= 1<<53 {
			t.Fatalf("a step of 10 visited %d and returned cursor %d", visited, cursor)
		}
		if total += visited; cursor == 0 {
			break
		}
	}
	if total != d.Len() {
		t.Errorf("visited %d of %d", total, d.Len())
	}
}

func benchmarkSizes(b *testing.B, run func(b *testing.B, keys [][]byte)) {
	for _, n := range []int{4, 100, 300_000} {
		keys := numberedKeys(n)
		b.Run(fmt.Sprint(n), func(b *testing.B) { run(b, keys) })
	}
}

func BenchmarkGet(b *testing.B) {
	benchmarkSizes(b, func(b *testing.B, keys [][]byte) {
		d := filled(keys, 100)
		for b.Loop() {
			for batch := range slices.Chunk(keys, 32) {
				d.Warm(batch)
				for _, key := range batch {
					d.Get(key)
				}
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/key")
	})
}

func BenchmarkReplace(b *testing.B) {
	benchmarkSizes(b, func(b *testing.B, keys [][]byte) {
		d := filled(keys, 100)
		for b.Loop() {
			for batch := range slices.Chunk(keys, 32) {
				d.Warm(batch)
				for _, key := range batch {
					d.Put(key, 100, 0, struct{}{})
				}
			}
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/key")
	})
}

func BenchmarkFill(b *testing.B) {
	for _, valueLen := range []int{17, 100} {
		b.Run(fmt.Sprint("value=", valueLen), func(b *testing.B) {
			benchmarkSizes(b, func(b *testing.B, keys [][]byte) {
				for b.Loop() {
					filled(keys, valueLen)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/key")
			})
		})
	}
}

func TestExpectedEntriesComeAndGo(t *testing.T) {
	for _, n := range []int{9, 128, 449, 5000} {
		var d Dict[struct{}]
		d.Expect(n, 4*n)
		for i := range n {
			d.Put(fmt.Append(nil, i), 0, 0, struct{}{})
		}
		seen := 0
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			cursor = d.Scan(cursor, 7, func(Entry[struct{}]) { seen++ })
		}
		for i := range n {
			if !d.Delete(fmt.Append(nil, i)) {
				t.Fatalf("%d of %d is missing", i, n)
			}
		}
		if seen != n || d.Len() != 0 || d.table != nil {
			t.Errorf("of %d, a scan saw %d, and %d are left in %d bytes", n, seen, d.Len(), d.Bytes())
		}
	}
}
