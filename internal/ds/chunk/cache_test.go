package chunk

import (
	"bytes"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

const testBytes = 1000

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(i int) []byte { return bytes.Repeat([]byte{byte(i), byte(i >> 8)}, testBytes/2) }

func sealed(n int) (chunks []*Chunk) {
	for i := range n {
		chunks = append(chunks, Seal(contents(i)))
	}
	return chunks
}

// checkpoint spills values as a checkpoint that succeeds would.
func checkpoint(t *testing.T, k *Cache, values ...[]*Chunk) {
	spill := k.Spill(1<<30, func(int) error { return nil })
	for _, chunks := range values {
		spill.NextValue()
		for _, c := range chunks {
			_, err := spill.Add(c)
			must(t, err)
		}
	}
	files, err := spill.Finish(nil)
	must(t, err)
	k.Published(files)
}

func wantContents(t *testing.T, k *Cache, c *Chunk, i int) {
	t.Helper()
	if data, err := k.Load(c); err != nil || !bytes.Equal(data, contents(i)) {
		t.Fatalf("chunk %d has other bytes, or %v", i, err)
	}
}

type countingFS struct {
	vfs.FS
	opens atomic.Int64
}

func (c *countingFS) Open(name string, mode vfs.Mode) (vfs.File, error) {
	c.opens.Add(1)
	return c.FS.Open(name, mode)
}

func TestSequentialReadsAreBatchedBothWays(t *testing.T) {
	for _, order := range []func([]*Chunk) func(func(int, *Chunk) bool){
		func(c []*Chunk) func(func(int, *Chunk) bool) { return slices.All(c) },
		func(c []*Chunk) func(func(int, *Chunk) bool) { return slices.Backward(c) },
	} {
		disk := &countingFS{FS: memfs.New(1)}
		k, before, chunks, after := NewCache(disk, "."), sealed(5), sealed(1000), sealed(5)
		checkpoint(t, k, before, chunks, after)
		k.SetBudget(800*testBytes, 0)
		for i, c := range order(chunks) {
			wantContents(t, k, c, i)
		}
		if opens := disk.opens.Load(); opens > 40 || before[4].Resident()+after[0].Resident() != 0 {
			t.Errorf("%d reads, or reads of other values", opens)
		}
	}
}

func TestReadingAheadGoesInStepsAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ahead = maxAheadBytes / testBytes
		disk := &countingFS{FS: memfs.New(1)}
		k, chunks := NewCache(disk, "."), sealed(3*ahead)
		checkpoint(t, k, chunks)
		k.SetBudget(1<<30, 0)
		for i, c := range chunks[:ahead] {
			k.admit(c, &resident{data: contents(i)})
		}
		disk.opens.Store(0)
		k.Prefetch(chunks[ahead])
		synctest.Wait()
		if opens, read := disk.opens.Load(), k.Stats().CachedBytes/testBytes-ahead; opens < maxAheadBytes/stepBytes || read != ahead {
			t.Errorf("%d reads gave %d chunks", opens, read)
		}
		for i, c := range chunks {
			wantContents(t, k, c, i)
		}
	})
}

func TestReplayingHistoryLeavesTheNewestInMemory(t *testing.T) {
	const budget = 100 * testBytes
	k, chunks := NewCache(memfs.New(1), "."), sealed(1000)
	k.SetBudget(budget, 0)
	checkpoint(t, k, chunks)
	for i, c := range chunks[:800] {
		wantContents(t, k, c, i)
	}
	if cached := k.Stats().CachedBytes; cached > budget || chunks[930].Resident() == 0 {
		t.Errorf("%d bytes cached; a recent chunk has %d in memory", cached, chunks[930].Resident())
	}
}

func TestFailedSpillKeepsChunksInMemory(t *testing.T) {
	disk := memfs.New(1)
	k, chunks := NewCache(disk, "."), sealed(1)
	spill := k.Spill(0, func(int) error { return nil })
	_, err := spill.Add(chunks[0])
	must(t, err)
	disk.FailAt(3) // the sync
	if _, err := spill.Finish(nil); err == nil || chunks[0].Spilled() || chunks[0].Resident() == 0 {
		t.Fatalf("Finish = %v, and the chunk left memory", err)
	}
	checkpoint(t, k, chunks)
	wantContents(t, k, chunks[0], 0)
}

func TestMovedChunkMakesEveryHolderDumpAgain(t *testing.T) {
	k, chunks := NewCache(memfs.New(1), "."), sealed(10)
	checkpoint(t, k, chunks)
	live := chunks[:2]
	checkpoint(t, k, live)

	// This pass moves the chunks, but its checkpoint is never published.
	spill := k.Spill(1, func(int) error { return nil })
	for _, c := range live {
		_, err := spill.Add(c)
		must(t, err)
	}
	_, err := spill.Finish(nil)
	must(t, err)
	if k.Spill(0, nil).Keep(slices.Values(live)) {
		t.Error("a value whose chunks have moved passed as saved")
	}

	checkpoint(t, k, live)
	wantContents(t, k, chunks[9], 9) // an old snapshot can read until the sweep
	if _, err := k.SweepUntil(func() bool { return false }); err != nil {
		t.Fatal(err)
	}
	wantContents(t, k, live[1], 1)
	if _, err := k.Load(chunks[5]); !errors.As(err, new(*vfs.DamageError)) || k.Stats().FileBytes != 2*testBytes {
		t.Errorf("Load of a dead chunk = %v, with %+v", err, k.Stats())
	}
}

func TestAHurriedSweepMakesProgressAndLeavesTheRest(t *testing.T) {
	const dead = 50
	disk := memfs.New(1)
	k := NewCache(disk, "/")
	for range dead + 1 {
		checkpoint(t, k, sealed(1))
	}
	for _, wantLeft := range []bool{true, false} {
		left, err := k.SweepUntil(func() bool { return true })
		must(t, err)
		onDisk, err := files.List(disk, "/")
		must(t, err)
		if left != wantLeft || len(onDisk) > dead || (len(onDisk) > 1) != left {
			t.Fatalf("left is %v, with %d files on disk", left, len(onDisk))
		}
	}
}
