package chunk

import (
	"cmp"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/millrace-mq/millrace/internal/vfs"
)

const (
	// fileBytes is the size at which a file is finished. Space comes back a file
	// at a time.
	fileBytes = 16 << 20
	// Files below smallFileBytes are merged once there are maxSmallFiles.
	smallFileBytes = fileBytes / 8
	maxSmallFiles  = 16
)

// wasteful returns the files that are worth emptying, emptiest first.
func (f *folder) wasteful() []*file {
	var sparse, small []*file
	for _, file := range f.inOrder() {
		switch {
		case !file.named || file.stuck:
		case 2*file.LiveBytes < file.Bytes:
			sparse = append(sparse, file)
		case file.Bytes < smallFileBytes:
			small = append(small, file)
		}
	}
	if len(small) >= maxSmallFiles {
		sparse = append(sparse, small...)
	}
	slices.SortStableFunc(sparse, func(a, b *file) int { return cmp.Compare(a.LiveBytes, b.LiveBytes) })
	return sparse
}

// Wasteful reports whether a checkpoint would compact files.
func (k *Cache) Wasteful() bool { return len(k.wasteful()) > 0 }

// A Spill is one checkpoint's pass over every live chunk. It writes the chunks
// that have no place yet, moves those in wasteful files, and counts the rest.
type Spill struct {
	cache    *Cache
	progress func(bytes int) error

	writer  *vfs.Writer // nil between files
	file    *file
	pending map[*Chunk]*slot // the chunks in file
	value   uint32
}

// Spill starts a pass that moves about moveBytes at most. It reports each
// write to progress, whose error ends it.
func (k *Cache) Spill(moveBytes int64, progress func(bytes int) error) *Spill {
	k.spills++
	for _, f := range k.files {
		f.moving, f.counted = false, 0
	}
	for _, f := range k.wasteful() {
		if f.moving = moveBytes > 0; f.moving {
			moveBytes -= f.LiveBytes
		}
	}
	return &Spill{cache: k, progress: progress, pending: map[*Chunk]*slot{}}
}

// Keep counts the chunks of a value that has not changed. If it reports false,
// what earlier checkpoints say of the value will not hold, and it must be
// dumped again.
func (p *Spill) Keep(chunks iter.Seq[*Chunk]) bool {
	for c := range chunks {
		s := c.slot.Load()
		if s == nil || !s.file.named || s.file.moving {
			return false
		}
		p.count(s)
	}
	return true
}

func (p *Spill) count(s *slot) Ref {
	if s.countedBy != p.cache.spills {
		s.countedBy = p.cache.spills
		s.file.counted += int64(s.chunk.size)
	}
	return s.ref()
}

// NextValue says that the chunks added from now on belong to another value.
func (p *Spill) NextValue() {
	if p.writer != nil && p.file.slots[len(p.file.slots)-1].value == p.value {
		p.value++
	}
}

// Add returns where c will be once the pass has finished.
func (p *Spill) Add(c *Chunk) (Ref, error) {
	old := c.slot.Load()
	if old != nil && !old.file.moving {
		return p.count(old), nil
	}
	if s := p.pending[c]; s != nil {
		return s.ref(), nil
	}
	data, err := p.cache.Load(c)
	if err != nil {
		// A damaged chunk stays where it is, and fails only its own readers.
		old.file.stuck = true
		return p.count(old), nil
	}
	if p.writer == nil {
		number := p.cache.lastFile + 1
		if p.writer, err = vfs.NewWriter(p.cache.fs, p.cache.path(number)); err != nil {
			return Ref{}, err
		}
		p.file, p.value = p.cache.file(number), 0
	}
	s := &slot{
		file: p.file, chunk: c, offset: uint32(p.writer.Len()), index: uint32(len(p.file.slots)),
		checksum: crc32.Checksum(data, castagnoli), value: p.value,
	}
	p.file.slots, p.pending[c] = append(p.file.slots, s), s
	ref := p.count(s)
	if _, err := p.writer.Write(data); err != nil {
		return ref, err
	}
	if p.writer.Len() >= fileBytes {
		if err := p.finishFile(nil); err != nil {
			return ref, err
		}
	}
	return ref, p.progress(len(data))
}

func (p *Spill) finishFile(err error) error {
	if p.writer == nil {
		return err
	}
	if err = p.writer.Finish(err); err == nil {
		p.file.Bytes = p.writer.Len()
		p.cache.adopt(p.file.slots)
	} else {
		p.file.slots = nil
	}
	p.writer = nil
	clear(p.pending)
	return err
}

// Finish ends the pass, which has failed if err is not nil. It returns the
// files that hold live chunks. Their contents are synced, but not their names.
func (p *Spill) Finish(err error) ([]File, error) {
	if err := p.finishFile(err); err != nil {
		return nil, err
	}
	var live []File
	for _, f := range p.cache.inOrder() {
		if f.counted > 0 {
			live = append(live, File{f.Number, f.Bytes, f.counted})
		}
	}
	return live, nil
}
