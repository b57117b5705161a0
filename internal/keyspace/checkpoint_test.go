package keyspace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// TestDeltasRebuildTheKeyspace chains deltas past the wrap of the stamps, among
// other snapshots, checkpoints that fail, and rollbacks.
func TestDeltasRebuildTheKeyspace(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cfg, disk, random := config.Default(), memfs.New(1), rand.New(rand.NewPCG(1, 1))
	cfg.ChunkBytes, cfg.Databases = 32, 2
	spilling := func() (*Tx, *chunk.Cache) {
		tx, cache := New(cfg, 1), chunk.NewCache(disk, ".")
		tx.SpillTo(cache)
		tx.Mode.Write = true
		return tx, cache
	}
	tx, cache := spilling()
	var chain [][]byte
	deltas := 0
	for round := range 600 {
		for range random.IntN(4) {
			save := tx.Save()
			if changeAtRandom(tx, random); random.IntN(5) == 0 {
				tx.Rollback(save)
			} else {
				tx.Release(save)
			}
		}
		s := tx.Snapshot()
		if random.IntN(4) == 0 {
			s.Release()
			continue
		}
		delta, next := s.HasDelta() && round%300 != 0, slices.Clip(chain)
		if !delta {
			next = nil
		}
		spill := cache.Spill(1<<20, func(int) error { return nil })
		_, err := s.Checkpoint(delta, spill, func(effects []byte) error {
			next = append(next, slices.Clone(effects))
			return nil
		})
		files, err := spill.Finish(err)
		check(err)
		if s.Release(); random.IntN(4) == 0 {
			continue // the manifest could not be written
		}
		s.Saved()
		cache.Published(files)
		if _, err := cache.SweepUntil(func() bool { return false }); err != nil {
			t.Fatal(err)
		}
		if chain = next; delta {
			deltas++
		}
		if round%7 == 0 {
			loaded, loadedCache := spilling()
			for _, effects := range chain {
				check(loaded.Replay(effects))
			}
			check(loadedCache.Restored(files))
			if got, want := describe(t, loaded), describe(t, tx); got != want {
				t.Fatalf("round %d loaded\n%s\nwant\n%s", round, got, want)
			}
		}
	}
	if deltas < 250 {
		t.Errorf("only %d deltas", deltas)
	}
}

func changeAtRandom(tx *Tx, random *rand.Rand) {
	tx.Select(random.IntN(2))
	key, other := []byte{byte('a' + random.IntN(12))}, []byte{byte('a' + random.IntN(12))}
	text := fmt.Append(nil, random.Uint32())
	l, err := tx.List(key)
	switch n := random.IntN(300); {
	case n < 120 && err == nil:
		l.Push(list.Tail, slices.Repeat([][]byte{text}, 9)...)
	case n < 180:
		tx.Delete(key)
	case n < 210:
		tx.SetString(key, text, 0)
	case n < 240:
		tx.SetDeadline(key, random.Int64())
	case n < 270:
		_ = tx.Copy(key, 1-tx.DB(), other) // strings and lists always move
	case n < 299:
		_ = tx.Move(key, 1-tx.DB(), other)
	default:
		tx.Swap(1 - tx.DB())
	}
}

// describe returns each key's dump, with its chunks' bytes, in order.
func describe(t *testing.T, tx *Tx) string {
	var lines []string
	for selected, db := range tx.dbs {
		for r := range db.keys.All() {
			d := &dumper{tx: tx, selected: selected, key: r.Key}
			if err := d.record(&r); err != nil {
				t.Fatal(err)
			}
			lines = append(lines, fmt.Sprintf("%q", d.journal.Buf))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
