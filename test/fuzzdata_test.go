package test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
	"github.com/millrace-mq/millrace/internal/transfer"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

func tinyKeyspace(cfg *config.Config) *keyspace.Tx {
	cfg.ChunkBytes, cfg.Databases, cfg.ProcessBytes = 64, 3, 64<<20
	tx := keyspace.New(cfg, 1)
	tx.Mode.Write = true
	tx.SetNow(5000)
	return tx
}

func dumpOf(t testing.TB, tx *keyspace.Tx) (all []byte) {
	snapshot := tx.Snapshot()
	defer snapshot.Release()
	if err := snapshot.Dump(func(effects []byte) error { all = append(all, effects...); return nil }); err != nil {
		t.Fatal(err)
	}
	return all
}

// FuzzEffects replays what a log record or a checkpoint holds inside its
// checksum. Whatever is there, the outcome is data or an error, and a piece of
// the real thing is data.
func FuzzEffects(f *testing.F) {
	table, cfg := node.Table(), config.Default()
	for _, family := range gen.Families() {
		tx, g := tinyKeyspace(cfg), gen.New(family, 1, gen.MillraceOnly)
		for range 80 {
			for _, call := range g.Next().Commands {
				var args [][]byte
				for _, arg := range call {
					args = append(args, []byte(arg))
				}
				if spec, err := table.Find(args); err == nil && spec.Flags.Has(command.Write) && spec.Keys != nil {
					_ = spec.Handler(tx, args, new(resp.Writer)) // many calls are wrong on purpose
					tx.EndCommand()
				}
			}
		}
		for _, effects := range [][]byte{bytes.Clone(tx.TakeEffects()), dumpOf(f, tx)} {
			if err := tinyKeyspace(cfg).Replay(effects); err != nil {
				f.Fatal(err)
			}
			f.Add(effects)
		}
	}
	f.Fuzz(func(t *testing.T, effects []byte) {
		a, b := tinyKeyspace(cfg), tinyKeyspace(cfg)
		if errA, errB := a.Replay(effects), b.Replay(effects); (errA == nil) != (errB == nil) {
			t.Fatalf("one replay gave %v, and another %v", errA, errB)
		} else if errA == nil && a.Size().Sealed != b.Size().Sealed {
			t.Fatalf("one replay gave %+v, and another %+v", a.Size(), b.Size())
		}
	})
}

// FuzzChunks packs any elements into a list's and a stream's chunks, and patches
// the file that they spill to. They read back whole, or as an error.
func FuzzChunks(f *testing.F) {
	f.Add([]byte("a,,12,-7,a longer element that fills most of a tiny chunk all by itself,f,v"), uint16(0), []byte{})
	f.Add(bytes.Repeat([]byte("field,\x00\xff,"), 40), uint16(70), []byte{0x80})
	cfg := config.Default()
	f.Fuzz(func(t *testing.T, text []byte, at uint16, patch []byte) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		disk := memfs.New(1)
		open := func() (*keyspace.Tx, *chunk.Cache) {
			tx, cache := tinyKeyspace(cfg), chunk.NewCache(disk, ".")
			tx.SpillTo(cache)
			return tx, cache
		}
		tx, cache := open()
		l, errList := tx.List([]byte("l"))
		s, errStream := tx.Stream([]byte("s"))
		check(errors.Join(errList, errStream))
		s.Create()
		elements := bytes.Split(text, []byte(","))
		for i, element := range elements {
			l.Push(list.End(len(element)%2), element)
			s.Append(stream.ID{Ms: uint64(1 + i*i)}, [][]byte{elements[i/4], element})
		}
		tx.EndCommand()
		wants := map[string][]byte{}
		for _, key := range []string{"l", "s"} {
			want, err := transfer.Dump(tx, []byte(key), nil)
			check(err)
			wants[key] = want
		}

		var pieces [][]byte
		spill := cache.Spill(1<<20, func(int) error { return nil })
		_, err := tx.Snapshot().Checkpoint(false, spill, func(effects []byte) error {
			pieces = append(pieces, slices.Clone(effects))
			return nil
		})
		files, err := spill.Finish(err)
		check(err)
		names, err := disk.List(".")
		check(err)
		for _, name := range names {
			data, err := vfs.ReadFile(disk, name)
			check(err)
			copy(data[int(at)%len(data):], patch)
			check(vfs.WriteFile(disk, name, data))
		}
		loaded, loadedCache := open()
		for _, piece := range pieces {
			check(loaded.Replay(piece))
		}
		check(loadedCache.Restored(files))
		for key, want := range wants {
			if got, err := transfer.Dump(loaded, []byte(key), nil); err == nil && !bytes.Equal(got, want) || err != nil && len(patch) == 0 {
				t.Errorf("%s reads back as %q, %v; want %q", key, got, err, want)
			}
		}
	})
}
