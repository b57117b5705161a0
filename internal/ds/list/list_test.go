package list

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

var errCold = errors.New("chunk is not loaded")

// A disk holds chunks that have been spilled, with a cache in front.
type disk struct{ *chunk.Cache }

func newDisk(cacheBytes int64) disk {
	d := disk{chunk.NewCache(memfs.New(1), ".")}
	d.SetBudget(cacheBytes, 0)
	return d
}

func (d disk) Load(c *chunk.Chunk) ([]byte, error) {
	if data, ok := d.Peek(c); ok {
		return data, nil
	}
	return d.Cache.Load(c)
}

func (d disk) spill(t *testing.T, l *List) {
	spill := d.Spill(0, func(int) error { return nil })
	spill.NextValue()
	var err error
	for s := range l.Sealed() {
		_, failed := spill.Add(s.Chunk)
		err = errors.Join(err, failed)
	}
	if _, err := spill.Finish(err); err != nil {
		t.Fatal(err)
	}
}

// flaky is a loader that fails now and then.
type flaky struct {
	chunk.Loader
	rng *rand.Rand
}

func (f flaky) Load(c *chunk.Chunk) ([]byte, error) {
	if f.rng.IntN(30) == 0 {
		return nil, errCold
	}
	return f.Loader.Load(c)
}

func contents(ld chunk.Loader, l *List, from, to int, e End) []string {
	es, _ := l.Read(ld, from, to)
	var got []string
	for elem := range es.From(e) {
		got = append(got, string(elem))
	}
	return got
}

// A trial applies the same random changes to a list and to a slice.
type trial struct {
	*testing.T
	rng      *rand.Rand
	disk     disk
	loader   chunk.Loader
	maxBytes int
	list     *List
	model    []string
	history  []checkpoint
}

type checkpoint struct {
	saved Saved
	model []string
}

func (t *trial) element() string {
	switch n := t.rng.IntN(100); {
	case n < 50:
		return []string{"", "a", "b", "ab"}[n%4]
	case n < 98:
		return strconv.Itoa(t.rng.IntN(1000)) + strings.Repeat("-", t.rng.IntN(t.maxBytes/16+1))
	default:
		return strings.Repeat("x", t.maxBytes-t.rng.IntN(8))
	}
}

// change runs an operation on a range, and if it succeeds makes want the model.
func (t *trial) change(from, to int, want []string, op func() error) {
	saved := t.list.Save(from, to)
	if op() == nil {
		t.history = append(t.history, checkpoint{saved, t.model})
		t.model = want
	}
}

func (t *trial) step() {
	l, n, e, elem := t.list, len(t.model), End(t.rng.IntN(2)), t.element()
	i := t.rng.IntN(n + 1)
	edge := int(e) * n
	switch op := t.rng.IntN(20); {
	case op < 7:
		added := make([]string, 1+t.rng.IntN(8))
		for k := range added {
			added[k] = t.element()
		}
		inOrder := slices.Clone(added)
		if e == Head {
			slices.Reverse(inOrder)
		}
		t.change(edge, edge, slices.Concat(t.model[:edge], inOrder, t.model[edge:]), func() error {
			for _, elem := range added {
				l.Push(e, []byte(elem))
			}
			return nil
		})
	case op < 11:
		count := min(n, t.rng.IntN(4))
		if t.rng.IntN(30) == 0 {
			count = i
		}
		from := int(e) * (n - count)
		t.change(from, from+count, slices.Concat(t.model[:from], t.model[from+count:]), func() error {
			l.Drop(e, count)
			return nil
		})
	case op < 13:
		t.change(i, i, slices.Concat(t.model[:i], []string{elem}, t.model[i:]), func() error {
			return l.Insert(t.loader, i, []byte(elem))
		})
	case op < 15 && i < n:
		t.change(i, i+1, slices.Concat(t.model[:i], []string{elem}, t.model[i+1:]), func() error {
			return l.Set(t.loader, i, []byte(elem))
		})
	case op < 18:
		t.findAndRemove(elem, e, i)
	case op == 18:
		for range min(len(t.history), t.rng.IntN(5)) {
			last := &t.history[len(t.history)-1]
			l.Restore(&last.saved)
			t.model, t.history = last.model, t.history[:len(t.history)-1]
		}
	case i < n:
		if got, err := l.At(t.loader, i); err == nil && string(got) != t.model[i] {
			t.Fatalf("At(%d) = %q, want %q", i, got, t.model[i])
		}
	}
}

func (t *trial) findAndRemove(elem string, e End, within int) {
	var got, want []int
	limit := 1 << t.rng.IntN(6)
	for k := 0; k < within && len(want) < limit; k++ {
		if at := []int{k, len(t.model) - 1 - k}[e]; t.model[at] == elem {
			want = append(want, at)
		}
	}
	if t.list.Find(t.loader, []byte(elem), e, within, func(at int) bool {
		got = append(got, at)
		return len(got) < limit
	}) != nil {
		return
	}
	if !slices.Equal(got, want) {
		t.Fatalf("Find(%q) = %v, want %v", elem, got, want)
	}
	if len(got) > 0 {
		slices.Sort(got)
		rest := slices.Clone(t.model)
		for _, at := range slices.Backward(got) {
			rest = slices.Delete(rest, at, at+1)
		}
		t.change(got[0], got[len(got)-1]+1, rest, func() error { return t.list.Remove(t.loader, got) })
	}
}

func (t *trial) check() {
	n := len(t.model)
	if t.list.Len() != n {
		t.Fatalf("Len = %d, want %d", t.list.Len(), n)
	}
	if got := contents(t.disk, t.list, 0, n, Head); !slices.Equal(got, t.model) {
		t.Fatalf("list = %.20q, want %.20q", got, t.model)
	}
	if got, want := t.list.SealedBytes(), shares(t.list.middle.all()); got != want {
		t.Fatalf("SealedBytes = %d, want %d", got, want)
	}
	from := t.rng.IntN(n + 1)
	to := from + t.rng.IntN(min(n-from, 20)+1)
	got := contents(t.disk, t.list, from, to, Tail)
	if slices.Reverse(got); !slices.Equal(got, t.model[from:to]) {
		t.Fatalf("range %d to %d = %.20q, want %.20q", from, to, got, t.model[from:to])
	}
}

func newTrial(t *testing.T, seed uint64, chunkBytes, maxBytes int) *trial {
	rng := rand.New(rand.NewPCG(seed, 0))
	d := newDisk(int64(seed%2) << 20)
	return &trial{T: t, rng: rng, disk: d, loader: flaky{d, rng}, maxBytes: maxBytes, list: New(chunkBytes)}
}

func TestAgainstModel(t *testing.T) {
	for _, c := range []struct{ chunkBytes, maxBytes, seeds int }{
		{1, 10, 3}, {16, 20, 6}, {64, 40, 12}, {300, 200, 12}, {8 << 10, 2000, 4}, {maxPageBytes, 1<<16 + 3, 2},
	} {
		for seed := range uint64(c.seeds) {
			t.Run(fmt.Sprintf("chunk=%d/seed=%d", c.chunkBytes, seed), func(t *testing.T) {
				trial := newTrial(t, seed, c.chunkBytes, c.maxBytes)
				for step := range 400 {
					if step%100 == 99 {
						trial.disk.spill(t, trial.list)
						trial.list.SetChunkBytes(max(1, c.chunkBytes>>trial.rng.IntN(4)))
					}
					trial.step()
					trial.check()
				}
			})
		}
	}
}

func TestClonesAreIndependent(t *testing.T) {
	trial := newTrial(t, 1, 128, 40)
	var readers sync.WaitGroup
	for round := range 100 {
		frozen, want := trial.list, trial.model
		readers.Go(func() {
			if got := contents(chunk.Memory{}, frozen, 0, frozen.Len(), Head); !slices.Equal(got, want) {
				t.Errorf("round %d: the original changed with its clone", round)
			}
		})
		trial.list = frozen.Clone()
		for range 10 {
			trial.step()
		}
		trial.check()
	}
	readers.Wait()
}

func TestPartsRebuildTheList(t *testing.T) {
	trial := newTrial(t, 2, 128, 40)
	for range 500 {
		trial.step()
		rebuilt := New(64)
		for s := range trial.list.Sealed() {
			if !s.Valid() {
				t.Fatalf("%+v is not valid", s)
			}
			rebuilt.Append(s)
		}
		for _, e := range []End{Head, Tail} {
			for elem := range trial.list.Open(e) {
				rebuilt.Push(e, elem)
			}
		}
		trial.list = rebuilt
		trial.check()
	}
}

func filled(n, elemBytes int) *List {
	l := New(maxPageBytes)
	for i := range n {
		l.Push(Head, jobID(i, elemBytes))
	}
	return l
}

func jobID(i, size int) []byte { return fmt.Appendf(nil, "%0*d", size, i) }

func TestSteadyQueuesDoNotAllocate(t *testing.T) {
	elem := jobID(0, 100)
	for _, c := range []struct {
		name    string
		backlog int
		popAt   End
	}{
		{"emptied each time", 0, Tail},
		{"short backlog", 100, Tail},
		{"stack at a chunk boundary", maxPageBytes / (len(elem) + slotBytes), Head},
	} {
		l := filled(c.backlog, len(elem))
		if allocs := testing.AllocsPerRun(1, func() {
			for range 5000 {
				l.Push(Head, elem)
				l.Drop(c.popAt, 1)
			}
		}); allocs > 0 {
			t.Errorf("%s: %v allocations", c.name, allocs)
		}
	}
}

func TestMemoryFollowsContents(t *testing.T) {
	capped, inserted, thinned := filled(10, 20), filled(5000, 20), filled(50000, 20)
	var positions []int
	for i := range 50000 {
		capped.Push(Head, jobID(i, 20))
		capped.Drop(Tail, 1)
		if i%100 != 0 {
			positions = append(positions, i)
		}
	}
	err := thinned.Remove(chunk.Memory{}, positions)
	for i := range 5000 {
		err = errors.Join(err, inserted.Insert(chunk.Memory{}, 1000, jobID(i, 20)))
	}
	if err != nil {
		t.Fatal(err)
	}
	for name, l := range map[string]*List{"capped": capped, "inserted": inserted, "thinned": thinned} {
		total := l.SealedBytes()
		if name == "capped" {
			total += l.OpenBytes()
		}
		if chunks := len(l.middle.all()); total > 4*22*l.Len() || chunks > l.Len()/20 {
			t.Errorf("%s: %d elements take %d bytes in %d chunks", name, l.Len(), total, chunks)
		}
	}
}

func TestRemovingFromASpilledListCopiesLittle(t *testing.T) {
	l, d := filled(20000, 100), newDisk(1<<30)
	d.spill(t, l)
	before := l.SealedBytes()
	var positions []int
	for i := 50; i < l.Len(); i += 100 {
		positions = append(positions, i)
	}
	if err := l.Remove(d, positions); err != nil {
		t.Fatal(err)
	}
	unspilled := 0
	for s := range l.Sealed() {
		if !s.Chunk.Spilled() {
			unspilled += s.Chunk.Len()
		}
	}
	if unspilled > 4*maxPageBytes || l.SealedBytes()+l.OpenBytes() > before+2*maxPageBytes {
		t.Errorf("%d bytes were copied, and %d sealed bytes became %d", unspilled, before, l.SealedBytes())
	}
}

func TestOpenEndFollowsASmallerChunkSize(t *testing.T) {
	l := filled(1000, 100)
	l.SetChunkBytes(4 << 10)
	for i := range 1000 {
		l.Push(Head, jobID(i, 100))
	}
	if l.OpenBytes() > 8<<10 {
		t.Errorf("the list holds %d bytes outside its chunks", l.OpenBytes())
	}
}

func BenchmarkQueue(b *testing.B) {
	for _, backlog := range []int{0, 100, 100000} {
		b.Run(fmt.Sprint("backlog=", backlog), func(b *testing.B) {
			l, elem := filled(backlog, 100), jobID(0, 100)
			for b.Loop() {
				l.Push(Head, elem)
				_, _ = l.Peek(chunk.Memory{}, Tail)
				l.Drop(Tail, 1)
			}
		})
	}
}

// BenchmarkFinishJob removes a random element by value and pushes it again.
func BenchmarkFinishJob(b *testing.B) {
	for _, n := range []int{20, 3000} {
		b.Run(fmt.Sprint("jobs=", n), func(b *testing.B) {
			l, rng := filled(n, 36), rand.New(rand.NewPCG(1, 1))
			var found [1]int
			for b.Loop() {
				elem := jobID(rng.IntN(n), 36)
				_ = l.Find(chunk.Memory{}, elem, Tail, n, func(at int) bool { found[0] = at; return false })
				_ = l.Remove(chunk.Memory{}, found[:])
				l.Push(Head, elem)
			}
			b.ReportMetric(float64(len(l.middle.all())), "chunks")
		})
	}
}

func BenchmarkSet(b *testing.B) {
	l, elem, rng := filled(1e6, 20), jobID(0, 20), rand.New(rand.NewPCG(1, 1))
	for b.Loop() {
		_ = l.Set(chunk.Memory{}, rng.IntN(l.Len()), elem)
	}
}
