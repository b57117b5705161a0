package wal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

func readAll(t *testing.T, l *Log) (all []Record) {
	t.Helper()
	for next, limit := l.Start().Index+1, l.End().Index+1; next < limit; {
		records, err := l.Read(next, limit)
		must(t, err)
		all, next = append(all, records...), next+uint64(len(records))
	}
	return all
}

func same(a, b []Record) bool {
	return slices.EqualFunc(a, b, func(a, b Record) bool {
		return a.Term == b.Term && a.Index == b.Index && a.Kind == b.Kind && bytes.Equal(a.Payload, b.Payload)
	})
}

// TestFollowersLog appends, supersedes, cuts and restarts at random. After a power
// cut the log must be as it was at the last sync, or after one of the appends since.
func TestFollowersLog(t *testing.T) {
	for seed := range uint64(10) {
		random, disk := rand.New(rand.NewPCG(seed, 0)), memfs.New(seed)
		l, o := create(t, disk, ".", 8*vfs.BlockBytes)
		var want []Record
		possible, term := [][]Record{nil}, uint64(1)
		synced := func() {
			must(t, l.Sync())
			possible = [][]Record{want}
		}
		for step := range 100 {
			start := l.Start()
			switch n := random.IntN(20); {
			case n < 12:
				if n < 3 && len(want) > 0 {
					want, term = want[:random.IntN(len(want))], term+1
				}
				payload := bytes.Repeat([]byte{byte(step)}, random.IntN(1+random.IntN(50_000)))
				r := Record{term, start.Index + uint64(len(want)) + 1, byte(n), payload}
				must(t, l.Append(r))
				want = append(slices.Clip(want), r)
				possible = append(possible, want)
			case n < 14:
				synced()
			case n < 16:
				cut := random.IntN(len(want) + 1)
				want = want[cut:]
				synced()
				must(t, l.Cut(start.Index+uint64(cut)))
			case n < 17:
				want, term = nil, term+1
				synced()
				l.Restart(l.Tail(start.Index+1+random.Uint64N(20), term))
			default:
				var err error
				disk = disk.PowerLoss()
				o.FS = disk
				l, err = Open(o, start, 0, func(Record) error { return nil })
				must(t, err)
				want = readAll(t, l)
				if !slices.ContainsFunc(possible, func(p []Record) bool { return same(p, want) }) {
					t.Fatalf("seed %d, step %d: the power cut left a log that never was", seed, step)
				}
				synced()
			}
			if got := readAll(t, l); !same(got, want) {
				t.Fatalf("seed %d, step %d: read %d records, which are not the %d written", seed, step, len(got), len(want))
			}
		}
	}
}

func TestRecordCutShortSupersedesNothing(t *testing.T) {
	disk := memfs.New(1)
	l, o := create(t, disk, ".", 4*vfs.BlockBytes)
	must(t, errors.Join(l.Append(Record{Term: 1, Index: 1}), l.Append(Record{Term: 1, Index: 2}), l.Sync()))
	disk.CutPowerAt(7) // after the part that fills the segment
	if l.Append(Record{Term: 2, Index: 1, Payload: make([]byte, 1<<20)}) == nil {
		t.Fatal("the record was not cut short")
	}
	// A checkpoint may come to stand for the record that was to be superseded.
	for _, from := range []Mark{{}, l.After(1)} {
		disk = disk.Kill()
		o.FS = disk
		l, err := Open(o, from, 0, func(Record) error { return nil })
		if must(t, err); l.End().Index != 2 {
			t.Errorf("from record %d, the log ends at %d", from.Index, l.End().Index)
		}
	}
}

func TestReadKeepsToItsBounds(t *testing.T) {
	l, _ := create(t, memfs.New(1), ".", 1<<20)
	for i := range uint64(9) {
		must(t, l.Append(Record{Term: 1, Index: i + 1, Payload: make([]byte, readBytes/5)}))
	}
	must(t, l.Cut(1))
	for _, c := range []struct {
		index, limit uint64
		want         int
	}{{1, 3, 0}, {10, 11, 0}, {2, 3, 1}, {2, 4, 2}, {2, 10, 4}, {9, 99, 1}} {
		if records, err := l.Read(c.index, c.limit); len(records) != c.want || errors.Is(err, ErrNoRecord) != (c.want == 0) {
			t.Errorf("Read(%d, %d) = %d records, %v", c.index, c.limit, len(records), err)
		}
	}
}

func TestReadFindsDamage(t *testing.T) {
	l, o := create(t, memfs.New(1), ".", 1<<20)
	must(t, errors.Join(l.Append(Record{Term: 1, Index: 1, Payload: make([]byte, 2000)}), l.Sync()))
	f, err := o.FS.Open(Segments.Name(0), vfs.Write)
	must(t, err)
	_, err = f.WriteAt([]byte{1}, 2*vfs.SectorBytes+7)
	must(t, err)
	_, err = l.Read(1, 2)
	if damage, ok := errors.AsType[*vfs.DamageError](err); !ok || damage.Offset != 2*vfs.SectorBytes {
		t.Errorf("Read = %v", err)
	}
}
