package store

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
	"github.com/millrace-mq/millrace/internal/wal"
)

const dir = "data"

func tiny() Options {
	return Options{SegmentBytes: 4 * vfs.BlockBytes, SpareSegments: 2, PreparedBytes: maxDefaultSegmentBytes}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// history is the model: the data is the list of every payload so far.
type history struct {
	rand    *rand.Rand
	written [][]byte
	acked   int
}

func newHistory(seed uint64) *history { return &history{rand: rand.New(rand.NewPCG(seed, 1))} }

func load(disk vfs.FS, o Options) (*Store, [][]byte, error) {
	var got [][]byte
	s, err := Open(disk, dir, o, func(effects []byte) error {
		got = append(got, slices.Clone(effects))
		return nil
	})
	return s, got, err
}

// open recovers, and checks that all that was acknowledged is back and
// nothing is altered. What it returns has been seen, so it counts as acknowledged.
func (h *history) open(disk vfs.FS) (*Store, error) {
	s, got, err := load(disk, tiny())
	if err != nil {
		return nil, err
	}
	if len(got) < h.acked || len(got) > len(h.written) || s.Log().End().Index != uint64(len(got)) ||
		!slices.EqualFunc(got, h.written[:len(got)], bytes.Equal) {
		return nil, fmt.Errorf("%w: %d records, of %d written and %d acknowledged", errWrongData, len(got), len(h.written), h.acked)
	}
	h.written, h.acked = got, len(got)
	return s, nil
}

var errWrongData = errors.New("wrong data")

func (h *history) append(s *Store) error {
	sizes := []int{0, 10, 476, 3976, 3977, 9000, 40000} // around a sector, a block and a segment
	payload := bytes.Repeat([]byte{byte(h.rand.Uint32())}, sizes[h.rand.IntN(len(sizes))])
	h.written = append(h.written, payload)
	return s.Log().Append(wal.Record{Index: uint64(len(h.written)), Payload: payload})
}

func (h *history) sync(s *Store) error {
	err := s.Log().Sync()
	if err == nil {
		h.acked = len(h.written)
	}
	return err
}

func pieces(data ...[]byte) Dump {
	return func(emit func([]byte) error) ([]chunk.File, error) {
		for _, payload := range data {
			if err := emit(payload); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
}

// checkpoint saves data, as a delta if it has an even length.
func checkpoint(s *Store, data [][]byte) error {
	delta, from := len(data)%2 == 0, uint64(0)
	if delta {
		from = s.manifest.Start.Index
	}
	if err := s.Checkpoint(Point{Mark: s.Log().After(uint64(len(data)))}, delta, pieces(data[from:]...)); err != nil {
		return err
	}
	return s.Reclaim(math.MaxUint64)
}

// run is one life of a process, ended early by a failure of the log.
func (h *history) run(disk vfs.FS, steps int) error {
	s, err := h.open(disk)
	for i := 0; i < steps && err == nil; i++ {
		switch h.rand.IntN(7) {
		case 0:
			_ = checkpoint(s, h.written[:h.acked]) // a server carries on, and tries again
		case 1, 2:
			err = h.sync(s)
		default:
			err = h.append(s)
		}
	}
	if err != nil {
		return err
	}
	if err = s.Close(); err == nil {
		h.acked = len(h.written)
	}
	return err
}

// crashEverywhere injects a fault at each write and sync of a first life, and
// at random in the recoveries that follow. wrap can plant a bug in the disk.
func crashEverywhere(seed uint64, wrap func(vfs.FS) vfs.FS) error {
	for n := 1; ; n++ {
		h, disk := newHistory(seed), memfs.New(seed<<16+uint64(n))
		faults := rand.New(rand.NewPCG(seed, uint64(n)))
		for life, at := range []int{n, 1 + faults.IntN(8), 1 + faults.IntN(30)} {
			if seed%2 == 0 {
				disk.CutPowerAt(at)
			} else {
				disk.FailAt(at)
			}
			err := h.run(wrap(disk), 24/(life+1))
			if _, refused := errors.AsType[*vfs.DamageError](err); refused || errors.Is(err, errWrongData) {
				return fmt.Errorf("seed %d, fault %d, life %d: %w", seed, n, life, err)
			}
			if life == 0 && disk.Ops() < n {
				return err
			}
			if faults.IntN(3) == 0 {
				disk = disk.Kill()
			} else {
				disk = disk.PowerLoss()
			}
		}
		if _, err := h.open(disk); err != nil {
			return fmt.Errorf("seed %d, fault %d: %w", seed, n, err)
		}
	}
}

func TestFaultAtEveryWriteAndSync(t *testing.T) {
	for seed := range uint64(4) {
		must(t, crashEverywhere(seed, func(disk vfs.FS) vfs.FS { return disk }))
	}
}

type skipDirSync struct{ vfs.FS }

func (skipDirSync) SyncDir(string) error { return nil }

type skipSync struct {
	vfs.FS
	prefix string
}

func (s skipSync) Open(name string, mode vfs.Mode) (vfs.File, error) {
	f, err := s.FS.Open(name, mode)
	if err == nil && strings.HasPrefix(name, dir+"/"+s.prefix) && (s.prefix != "log" || mode&vfs.Direct != 0) {
		f = unsynced{f}
	}
	return f, err
}

type unsynced struct{ vfs.File }

func (unsynced) Sync() error { return nil }

func TestPlantedBugsAreCaught(t *testing.T) {
	for name, wrap := range map[string]func(vfs.FS) vfs.FS{
		"folder":     func(disk vfs.FS) vfs.FS { return skipDirSync{disk} },
		"log":        func(disk vfs.FS) vfs.FS { return skipSync{disk, "log"} },
		"checkpoint": func(disk vfs.FS) vfs.FS { return skipSync{disk, "checkpoint"} },
		"manifest":   func(disk vfs.FS) vfs.FS { return skipSync{disk, "manifest"} },
	} {
		if crashEverywhere(0, wrap) == nil {
			t.Errorf("skipping the %s sync went unnoticed", name)
		}
	}
}

// snapshot returns the folder's files.
func snapshot(t testing.TB, disk vfs.FS) map[string]string {
	names, err := disk.List(dir)
	must(t, err)
	files := map[string]string{}
	for _, name := range names {
		data, err := vfs.ReadFile(disk, dir+"/"+name)
		must(t, err)
		files[name] = string(data)
	}
	return files
}

func restore(t testing.TB, files map[string]string) *memfs.FS {
	disk := memfs.New(0)
	must(t, disk.MkdirAll(dir))
	for name, data := range files {
		must(t, vfs.WriteFile(disk, dir+"/"+name, []byte(data)))
	}
	return disk
}

// usedFolder has a checkpoint, recycled segments and a spare, and was not closed.
func usedFolder(t testing.TB) (*history, map[string]string) {
	h, disk := newHistory(3), memfs.New(3)
	s, err := h.open(disk)
	must(t, err)
	for i := range 12 {
		must(t, errors.Join(h.append(s), h.sync(s)))
		if i == 8 {
			must(t, checkpoint(s, h.written))
		}
	}
	return h, snapshot(t, disk)
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	h, files := usedFolder(t)
	for name, data := range files {
		harms := []func(vfs.FS, string) error{
			func(disk vfs.FS, path string) error { return disk.Remove(path) },
			func(disk vfs.FS, path string) error { return vfs.WriteFile(disk, path, []byte(data[:len(data)/2])) },
			func(disk vfs.FS, path string) error { return vfs.WriteFile(disk, path, nil) },
		}
		for at := 0; at < len(data); at += 1 + len(data)/130 {
			harms = append(harms, func(disk vfs.FS, path string) error {
				flipped := []byte(data)
				flipped[at] ^= 1 << (at % 8)
				return vfs.WriteFile(disk, path, flipped)
			})
		}
		for i, harm := range harms {
			disk := restore(t, files)
			must(t, harm(disk, dir+"/"+name))
			before := snapshot(t, disk)
			if _, err := h.open(disk); err != nil {
				if !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "\n") {
					t.Fatalf("harm %d to %s: %v", i, name, err)
				}
				for name, data := range snapshot(t, disk) {
					if before[name] != data {
						t.Fatalf("refusing the folder changed %s", name)
					}
				}
			}
		}
	}
}

func TestLostLastRecordIsRefusedAfterCleanStop(t *testing.T) {
	disk := memfs.New(1)
	s, _, err := load(disk, tiny())
	must(t, err)
	must(t, errors.Join(s.Log().Append(wal.Record{Index: 1, Payload: []byte("x")}), s.Close()))
	must(t, vfs.WriteFile(disk, "data/log-000000000000", make([]byte, tiny().SegmentBytes)))
	_, _, err = load(disk, tiny())
	if want := "data/log-000000000000 is damaged at offset 0: synced records are missing"; fmt.Sprint(err) != want {
		t.Errorf("Open = %v", err)
	}
}

func TestFolderIsLockedAndForeignFilesStay(t *testing.T) {
	disk := restore(t, map[string]string{"dump.rdb": "a", "log-1": "b", "checkpoint-000000000001.bak": "c"})
	s, _, err := load(disk, Options{})
	must(t, err)
	if _, _, err := load(disk, Options{}); !errors.Is(err, vfs.ErrLocked) {
		t.Errorf("second Open = %v", err)
	}
	must(t, errors.Join(checkpoint(s, nil), checkpoint(s, nil), s.Close()))
	if used := disk.UsedBytes(); used > 64<<10 {
		t.Errorf("an empty folder takes %d bytes", used)
	}
	if files := snapshot(t, disk); files["dump.rdb"]+files["log-1"]+files["checkpoint-000000000001.bak"] != "abc" {
		t.Error("foreign files were touched")
	}
}

func TestCheckpointsBesideAppendsBoundTheDisk(t *testing.T) {
	disk := memfs.New(1)
	s, _, err := load(disk, tiny())
	must(t, err)
	synced, done := make(chan uint64), make(chan error)
	go func() {
		var err error
		for index := range synced {
			err = errors.Join(err, s.Checkpoint(Point{Mark: s.Log().After(index)}, false, pieces([]byte("state"))), s.Reclaim(math.MaxUint64))
		}
		done <- err
	}()
	for index := uint64(1); index <= 500; index++ {
		must(t, errors.Join(s.Log().Append(wal.Record{Index: index, Payload: make([]byte, 5000)}), s.Log().Sync()))
		if index%10 == 0 {
			synced <- index
		}
	}
	close(synced)
	must(t, <-done)
	if s.LogBytes() != 0 || s.Chain().Bytes() != 17 || disk.UsedBytes() > 10*tiny().SegmentBytes {
		t.Errorf("log %d, checkpoint %d, disk %d bytes", s.LogBytes(), s.Chain().Bytes(), disk.UsedBytes())
	}
}

func TestRealDisk(t *testing.T) {
	t.Chdir(t.TempDir())
	h := newHistory(1)
	for range 3 {
		must(t, h.run(vfs.OS(), 20))
	}
}

func FuzzOpen(f *testing.F) {
	h, files := usedFolder(f)
	names, err := restore(f, files).List(dir)
	must(f, err)
	f.Add(uint8(0), uint16(0), []byte{0xff})
	f.Fuzz(func(t *testing.T, which uint8, at uint16, patch []byte) {
		disk, name := restore(t, files), names[int(which)%len(names)]
		data := []byte(files[name])
		copy(data[int(at)%len(data):], patch)
		must(t, vfs.WriteFile(disk, dir+"/"+name, data))
		_, got, err := load(disk, tiny())
		// Blanking a sector of the last record is a tear, by definition.
		if err == nil && (len(got) < h.acked-1 || !slices.EqualFunc(got, h.written[:len(got)], bytes.Equal)) {
			t.Fatalf("recovered %d records of %d, or altered ones", len(got), h.acked)
		}
	})
}

func BenchmarkOpenEmpty(b *testing.B) {
	for b.Loop() {
		s, _, err := load(memfs.New(1), Options{})
		must(b, err)
		must(b, errors.Join(s.Log().Append(wal.Record{Index: 1, Payload: nil}), s.Close()))
	}
}

// noManifests is a disk on which a manifest cannot be written.
type noManifests struct{ vfs.FS }

func (d noManifests) Open(name string, mode vfs.Mode) (vfs.File, error) {
	if strings.HasSuffix(name, nextManifestName) {
		return nil, errors.New("no room")
	}
	return d.FS.Open(name, mode)
}

func TestFailedCheckpointsDoNotPileUp(t *testing.T) {
	disk := noManifests{memfs.New(1)}
	s, _, err := load(disk, tiny())
	must(t, err)
	for range 3 {
		if s.Checkpoint(Point{Mark: s.Log().After(0)}, false, pieces([]byte("data"))) == nil {
			t.Fatal("the checkpoint succeeded")
		}
	}
	if left, err := checkpoints.List(disk, dir); len(left) > 0 || err != nil {
		t.Errorf("checkpoints %v remain, %v", left, err)
	}
}
