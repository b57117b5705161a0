package wal

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"syscall"
	"testing"

	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// Crashes and damage are tested through the store, which covers whole folders.

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t testing.TB, disk vfs.FS, dir string, segmentBytes int64) (*Log, Options) {
	o := Options{FS: disk, Dir: dir, SegmentBytes: segmentBytes, SpareSegments: 8}
	l, err := Create(o)
	must(t, err)
	return l, o
}

func replay(o Options) (records []Record, err error) {
	_, err = Open(o, Mark{}, 0, func(r Record) error {
		records = append(records, Record{r.Term, r.Index, r.Kind, slices.Clone(r.Payload)})
		return nil
	})
	return records, err
}

func TestRecordsOfAnySizeComeBack(t *testing.T) {
	l, o := create(t, memfs.New(1), ".", 3<<20)
	var want []Record
	for i, size := range []int{1, 475, 476, 477, 3976, 3977, 7 << 20, 1} {
		want = append(want, Record{uint64(i / 2), uint64(i + 1), byte(i), bytes.Repeat([]byte("abcdefg"), size/7+1)[:size]})
		must(t, l.Append(want[i]))
	}
	if got, err := replay(o); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("replayed %d records, %v", len(got), err)
	}
}

func TestBlankedSectorBeforeSyncedDataIsDamage(t *testing.T) {
	for _, records := range []uint64{2, 5} { // the proof is in the same segment, or the next
		l, o := create(t, memfs.New(1), ".", 4*vfs.BlockBytes)
		for i := range records {
			must(t, errors.Join(l.Append(Record{Index: i + 1}), l.Sync()))
		}
		f, err := o.FS.Open(Segments.Name(0), vfs.Write)
		must(t, err)
		block := int64(records-2) * vfs.BlockBytes
		_, err = f.WriteAt(make([]byte, vfs.SectorBytes), block+vfs.SectorBytes)
		must(t, err)
		_, err = replay(o)
		if damage, ok := errors.AsType[*vfs.DamageError](err); !ok || damage.Offset != block {
			t.Errorf("with %d records, Open = %v", records, err)
		}
	}
}

func TestFailureIsFinal(t *testing.T) {
	disk := memfs.New(1)
	l, _ := create(t, disk, ".", 1<<20)
	must(t, l.Append(Record{Index: 1}))
	disk.FailAt(1)
	for _, err := range []error{l.Sync(), l.Sync(), l.Append(Record{Index: 2}), l.Close()} {
		if !errors.Is(err, syscall.EIO) {
			t.Errorf("got %v, want the first failure", err)
		}
	}
}

func TestBatchIsOneWriteAndOneSyncWithNoAllocation(t *testing.T) {
	disk := memfs.New(1)
	l, _ := create(t, disk, ".", 16<<20)
	r := Record{Payload: make([]byte, 10000)}
	commit := func() {
		r.Index++
		must(t, errors.Join(l.Append(r), l.Sync()))
	}
	before := disk.Ops()
	commit()
	if ops := disk.Ops() - before; ops != 2 {
		t.Errorf("a batch took %d calls", ops)
	}
	l, _ = create(t, vfs.OS(), t.TempDir(), 16<<20)
	r.Index = 0
	if allocs := testing.AllocsPerRun(50, commit); allocs != 0 {
		t.Errorf("a batch took %v allocations", allocs)
	}
	must(t, l.Close())
}

// FuzzRecover gives arbitrary bytes valid checksums, to reach the decoder.
func FuzzRecover(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, o := create(t, memfs.New(1), ".", 4*vfs.BlockBytes)
		segment := make([]byte, o.SegmentBytes)
		for off := 0; off < 3*vfs.BlockBytes; off += vfs.SectorBytes {
			s := (*sector)(segment[off:])
			if off%vfs.BlockBytes == 0 {
				data = data[copy(s[:headerBytes], data):]
			}
			trailer{first: s[0]&1 == 1}.seal(s, int64(off))
		}
		must(t, vfs.WriteFile(o.FS, Segments.Name(0), segment))
		records, _ := replay(o)
		var last uint64
		for _, r := range records {
			supersedes := r.Term > 0 && 0 < r.Index && r.Index <= last
			if r.Index != last+1 && !supersedes || len(r.Payload) > len(segment) {
				t.Fatalf("record %d follows %d and has %d bytes", r.Index, last, len(r.Payload))
			}
			last = r.Index
		}
	})
}

func BenchmarkCommit(b *testing.B) {
	for _, size := range []int{200, 32 << 10, 256 << 10} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			l, _ := create(b, vfs.OS(), b.TempDir(), 16<<20)
			r := Record{Payload: make([]byte, size)}
			b.SetBytes(int64(size))
			for b.Loop() {
				r.Index++
				must(b, errors.Join(l.Append(r), l.Sync()))
				if l.End().Position-l.Start().Position > 64<<20 {
					must(b, l.Cut(r.Index))
				}
			}
			must(b, l.Close())
		})
	}
}
