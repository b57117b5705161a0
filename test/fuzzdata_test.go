package test

import (
	"bufio"
	"bytes"
	"errors"
	"slices"
	"strings"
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

// workedKeyspace returns what random calls of a family leave, and those calls as lines of text.
func workedKeyspace(table *command.Table, cfg *config.Config, family gen.Family) (tx *keyspace.Tx, lines [][]byte) {
	tx = tinyKeyspace(cfg)
	g := gen.New(family, 1, gen.MillraceOnly)
	for range 80 {
		for _, call := range g.Next().Commands {
			var line []byte
			for _, arg := range call {
				line = append(resp.AppendQuoted(line, []byte(arg)), ' ')
			}
			if ran, _ := runOnKeys(table, tx, line, new(resp.Writer)); ran { // many calls are wrong on purpose
				lines = append(lines, line)
			}
		}
	}
	return tx, lines
}

// runOnKeys runs a line with no server around it, if it calls a command that needs only keys.
func runOnKeys(table *command.Table, tx *keyspace.Tx, line []byte, w *resp.Writer) (ran bool, err error) {
	args, _ := resp.SplitWords(line)
	if len(args) == 0 {
		return false, nil
	}
	spec, err := table.Find(args)
	if err != nil || spec.Keys == nil || !spec.Flags.Has(command.Write|command.ReadOnly) || spec.IsScripting() || spec.Family == "server" {
		return false, nil
	}
	tx.Mode.Write = spec.Flags.Has(command.Write)
	defer tx.EndCommand()
	return true, spec.Handler(tx, args, w)
}

// FuzzArguments runs lines of text on a small keyspace, far faster than
// FuzzCommands. Each gets an error or one well-formed reply, and what is logged replays.
func FuzzArguments(f *testing.F) {
	table, cfg := node.Table(), config.Default()
	cfg.BulkBytes = 64 << 10
	var bases [][]byte
	for i, family := range gen.Families() {
		tx, lines := workedKeyspace(table, cfg, family)
		bases = append(bases, dumpOf(f, tx))
		for some := range slices.Chunk(lines, 4) {
			f.Add(uint8(i), bytes.Join(some, []byte("\n")))
		}
	}
	f.Fuzz(func(t *testing.T, base uint8, text []byte) {
		live, replayed := tinyKeyspace(cfg), tinyKeyspace(cfg)
		if effects := bases[int(base)%len(bases)]; errors.Join(live.Replay(effects), replayed.Replay(effects)) != nil {
			t.Fatal("the base does not load")
		}
		for line := range bytes.Lines(text) {
			w := resp.Writer{RESP3: len(line)%2 == 0, MaxBytes: 1 << 20}
			if ran, err := runOnKeys(table, live, line, &w); ran && err == nil && !w.Overflowed() {
				in := bufio.NewReader(bytes.NewReader(w.Bytes()))
				_, err := resp.ReadReply(in)
				if _, end := in.ReadByte(); err != nil || end == nil {
					t.Fatalf("%q got %.300q: %v", line, w.Bytes(), err)
				}
			}
			if err := replayed.Replay(live.TakeEffects()); err != nil || replayed.Len() != live.Len() {
				t.Fatalf("%q left %d keys, and its replay %d: %v", line, live.Len(), replayed.Len(), err)
			}
		}
	})
}

// FuzzEffects replays what a log record or a checkpoint holds inside its
// checksum. Whatever is there, the outcome is data or an error, and a piece of
// the real thing is data.
func FuzzEffects(f *testing.F) {
	table, cfg := node.Table(), config.Default()
	for _, family := range gen.Families() {
		tx, _ := workedKeyspace(table, cfg, family)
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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// packQueues puts the elements in text into the list l and the stream s, and
// returns what readQueues should find.
func packQueues(t *testing.T, tx *keyspace.Tx, text []byte) [][]byte {
	l, errList := tx.List([]byte("l"))
	s, errStream := tx.Stream([]byte("s"))
	must(t, errors.Join(errList, errStream))
	s.Create()
	var pushed [2][][]byte
	var entries [][]byte
	elements := bytes.Split(text, []byte(","))
	for i, element := range elements {
		end, id, fields := list.End(len(element)%2), stream.ID{Ms: uint64(1 + i*i)}, [][]byte{elements[i/4], element}
		l.Push(end, element)
		s.Append(id, fields)
		pushed[end], entries = append(pushed[end], element), append(append(entries, id.Append(nil)), fields...)
	}
	tx.EndCommand()
	slices.Reverse(pushed[list.Head])
	return slices.Concat(pushed[list.Head], pushed[list.Tail], entries)
}

func readQueues(t *testing.T, tx *keyspace.Tx) ([][]byte, error) {
	l, errList := tx.List([]byte("l"))
	s, errStream := tx.Stream([]byte("s"))
	if err := errors.Join(errList, errStream); err != nil {
		return nil, err
	}
	elements, err := l.Read(0, l.Len())
	all := slices.Collect(elements.From(list.Head))
	if err != nil || !s.Exists() {
		return all, err
	}
	entries, err := s.Range(nil, stream.ID{}, stream.MaxID(), stream.All)
	for _, e := range entries {
		if found, err := s.Get(e.ID); err != nil || found.Pairs() != e.Pairs() {
			t.Errorf("%v is in the range, but a search for it finds %d fields, %v", e.ID, found.Pairs(), err)
		}
		all = e.AppendTo(append(all, e.ID.Append(nil)))
	}
	if err == nil && len(entries) != s.View().Len() {
		t.Errorf("the stream yields %d of its %d entries", len(entries), s.View().Len())
	}
	return all, err
}

// FuzzChunks packs any elements into a list's and a stream's chunks, and patches
// those. In a file they read back whole, or as an error. In a leader's snapshot,
// where no checksum of their own stops them, they are refused or safe to use.
func FuzzChunks(f *testing.F) {
	text := []byte("a,,12,-7,a longer element that fills most of a tiny chunk all by itself,f,v" + strings.Repeat(",field,\x00\xff", 12))
	f.Add(text, uint16(0), []byte{})
	for at := uint16(0); at < 900; at += 7 {
		f.Add(text, at, []byte{0x7f})
	}
	cfg := config.Default()
	f.Fuzz(func(t *testing.T, text []byte, at uint16, patch []byte) {
		patched := func(data []byte) []byte {
			copy(data[int(at)%len(data):], patch)
			return data
		}
		disk := memfs.New(1)
		open := func() (*keyspace.Tx, *chunk.Cache) {
			tx, cache := tinyKeyspace(cfg), chunk.NewCache(disk, ".")
			tx.SpillTo(cache)
			return tx, cache
		}
		tx, cache := open()
		want := packQueues(t, tx, text)

		if follower := tinyKeyspace(cfg); follower.Replay(patched(dumpOf(t, tx))) == nil {
			_, _ = readQueues(t, follower) // the patch may have changed a key's type
		} else if len(patch) == 0 {
			t.Error("a sound snapshot is refused")
		}

		var pieces [][]byte
		spill := cache.Spill(1<<20, func(int) error { return nil })
		_, err := tx.Snapshot().Checkpoint(false, spill, func(effects []byte) error {
			pieces = append(pieces, slices.Clone(effects))
			return nil
		})
		files, err := spill.Finish(err)
		must(t, err)
		names, err := disk.List(".")
		must(t, err)
		for _, name := range names {
			data, err := vfs.ReadFile(disk, name)
			must(t, err)
			must(t, vfs.WriteFile(disk, name, patched(data)))
		}
		loaded, loadedCache := open()
		for _, piece := range pieces {
			must(t, loaded.Replay(piece))
		}
		must(t, loadedCache.Restored(files))
		if got, err := readQueues(t, loaded); err == nil && !slices.EqualFunc(got, want, bytes.Equal) || err != nil && len(patch) == 0 {
			t.Errorf("the queues read back as %q, %v; want %q", got, err, want)
		}
	})
}
