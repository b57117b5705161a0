package chunk

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// A chunk file holds chunks end to end and nothing else: their places and
// checksums are in the checkpoints that name them.
const files vfs.Series = "chunks"

// File is a manifest's entry for a chunk file.
type File struct{ Number, Bytes, LiveBytes int64 }

// Ref is how a checkpoint names a chunk.
type Ref struct {
	File, Offset, Bytes int64
	Checksum            uint32
	// Value is the same for neighbours in the file that are read in sequence.
	Value uint32
}

type file struct {
	File
	// slots is in order of offset, and fixed before any chunk is read from the file.
	slots []*slot

	named   bool  // by the last durable checkpoint
	moving  bool  // the running checkpoint is emptying it
	stuck   bool  // it holds a chunk that cannot be read, and so cannot be emptied
	counted int64 // the live bytes that the running checkpoint has met
}

// A slot is a chunk's place in a file.
type slot struct {
	file            *file
	chunk           *Chunk
	offset, index   uint32
	checksum, value uint32
	countedBy       int64 // the last spill to have met it
	claimed         bool  // it is being read; guarded by Cache.mu
}

func (s *slot) ref() Ref {
	return Ref{s.file.Number, int64(s.offset), int64(s.chunk.size), s.checksum, s.value}
}

// folder tracks the files. Apart from path and totals, it is for one goroutine
// at a time: the one that loads or takes checkpoints.
type folder struct {
	fs     vfs.FS
	dir    string
	totals atomic.Pointer[Stats]

	files    map[int64]*file
	retired  []int64 // files that wait to be removed
	lastFile int64   // never reused, as superseded checkpoints still mention old ones
	spills   int64
	restored map[Ref]*Chunk
}

func (f *folder) path(number int64) string { return filepath.Join(f.dir, files.Name(number)) }

// Restore returns the chunk that a checkpoint names, without reading it.
func (k *Cache) Restore(r Ref) (*Chunk, error) {
	if r.File <= 0 || r.Offset < 0 || r.Offset > math.MaxUint32 || r.Bytes < 0 {
		return nil, errors.New("malformed reference to a chunk")
	}
	if c := k.restored[r]; c != nil {
		return c, nil
	}
	if k.restored == nil {
		k.restored = map[Ref]*Chunk{}
	}
	f, c := k.file(r.File), &Chunk{size: int(r.Bytes)}
	s := &slot{file: f, chunk: c, offset: uint32(r.Offset), checksum: r.Checksum, value: r.Value}
	c.slot.Store(s)
	f.slots, k.restored[r] = append(f.slots, s), c
	return c, nil
}

func (f *folder) file(number int64) *file {
	if f.files[number] == nil {
		f.files[number] = &file{File: File{Number: number}}
		f.lastFile = max(f.lastFile, number)
	}
	return f.files[number]
}

// Forget readies the cache for the checkpoint to be restored again. Chunks that
// a snapshot still holds stay readable.
func (k *Cache) Forget() {
	for _, f := range k.files {
		f.named = false
	}
	k.evictRetired()
	clear(k.files)
}

// Restored ends the calls to Restore, and checks that the manifest's files are
// all there. Any others are left for SweepUntil.
func (k *Cache) Restored(named []File) error {
	k.restored = nil
	for _, entry := range named {
		if err := k.checkFile(entry); err != nil {
			return err
		}
		k.file(entry.Number).sortSlots()
	}
	onDisk, err := files.List(k.fs, k.dir)
	for _, number := range onDisk {
		k.file(number)
	}
	k.Published(named)
	return err
}

func (f *folder) checkFile(entry File) error {
	handle, err := vfs.OpenSized(f.fs, f.path(entry.Number), vfs.Read, entry.Bytes)
	if err != nil {
		return err
	}
	return handle.Close()
}

func (f *file) sortSlots() {
	slices.SortFunc(f.slots, func(a, b *slot) int { return cmp.Compare(a.offset, b.offset) })
	for i, s := range f.slots {
		s.index = uint32(i)
	}
}

// Published says that a manifest with just these files is durable.
func (k *Cache) Published(named []File) {
	for _, f := range k.files {
		f.named = false
	}
	totals := Stats{Files: int64(len(named))}
	for _, entry := range named {
		f := k.files[entry.Number]
		f.named, f.Bytes, f.LiveBytes = true, entry.Bytes, entry.LiveBytes
		totals.FileBytes += f.Bytes
		totals.LiveBytes += f.LiveBytes
	}
	k.totals.Store(&totals)
	before := len(k.retired)
	for _, f := range k.inOrder() {
		if !f.named {
			k.retired = append(k.retired, f.Number)
			delete(k.files, f.Number)
		}
	}
	if len(k.retired) > before {
		k.evictRetired()
	}
}

func (f *folder) inOrder() []*file {
	return slices.SortedFunc(maps.Values(f.files), func(a, b *file) int { return cmp.Compare(a.Number, b.Number) })
}

// SweepUntil removes the files that are no longer named. No snapshot older than
// the last checkpoint may be open. A disk may take seconds to free gigabytes, so
// it leaves some for later once hurried says so, but always removes more than a
// checkpoint under load retires.
func (k *Cache) SweepUntil(hurried func() bool) (left bool, err error) {
	const leastFiles = 32
	for removed := 0; len(k.retired) > 0 && (removed < leastFiles || !hurried()); removed++ {
		if err := k.fs.Remove(k.path(k.retired[0])); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return true, err
		}
		k.retired = k.retired[1:]
	}
	return len(k.retired) > 0, nil
}
