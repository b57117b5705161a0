package chunk

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/millrace-mq/millrace/internal/vfs"
)

const (
	// maxAheadBytes bounds how much is read for one miss.
	maxAheadBytes = 4 << 20
	// stepBytes bounds one read of several chunks, since the log waits behind it.
	stepBytes = 512 << 10
	// maxReads bounds the threads, descriptors and buffers that cold readers take.
	maxReads = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type readBuffer [stepBytes + 2*vfs.BlockBytes]byte

// fetch reads s's chunk, and in the background those that its reader is likely
// to want next. Readers of one chunk share one read.
func (k *Cache) fetch(s *slot) ([]byte, error) {
	k.mu.Lock()
	for s.claimed {
		k.stepEnded.Wait()
	}
	if r := s.chunk.memory.Load(); r != nil {
		k.mu.Unlock()
		return r.data, nil
	}
	window, next := s.window(min(maxAheadBytes, k.capacity/(4*readShare)))
	for _, w := range window {
		w.claimed = true
	}
	k.mu.Unlock()

	step, rest := cutStep(window)
	data, err := k.readStep(step, next)
	if len(rest) > 0 {
		go k.readSteps(rest)
	}
	return data, err
}

// readSteps leaves any failure for Load to report.
func (k *Cache) readSteps(window []*slot) {
	for len(window) > 0 {
		var step []*slot
		step, window = cutStep(window)
		_, _ = k.readStep(step, nil)
	}
}

func (k *Cache) endStep(step []*slot) {
	<-k.reads
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, s := range step {
		s.claimed = false
	}
	k.stepEnded.Broadcast()
}

func cutStep(window []*slot) (step, rest []*slot) {
	for n := 1; n < len(window); n++ {
		if from, to := window[0].span(window[n]); to-from > stepBytes {
			return window[:n], window[n:]
		}
	}
	return window, nil
}

// readStep reads neighbouring chunks at once, and returns the first, whose use
// will set off the reading of next.
func (k *Cache) readStep(window []*slot, next *Chunk) (first []byte, _ error) {
	k.reads <- struct{}{}
	defer k.endStep(window)
	s := window[0]
	from, to := s.span(window[len(window)-1])
	from, to = from/vfs.BlockBytes*vfs.BlockBytes, (to+vfs.BlockBytes-1)/vfs.BlockBytes*vfs.BlockBytes

	pooled, _ := k.buffers.Get().(*readBuffer)
	if pooled == nil {
		pooled = (*readBuffer)(vfs.AlignedBuffer(len(readBuffer{})))
	}
	defer k.buffers.Put(pooled)
	buf := pooled[:]
	if to-from > int64(len(buf)) {
		buf = vfs.AlignedBuffer(int(to - from))
	}
	path := k.path(s.file.Number)
	n, err := readAt(k.fs, path, buf[:to-from], from)
	k.readBytes.Add(int64(n))

	for _, w := range window {
		start, end := w.span(w)
		if end-from > int64(n) || crc32.Checksum(buf[start-from:end-from], castagnoli) != w.checksum {
			if w != s {
				break // its own reader will hear of it
			}
			return nil, readError(path, start, end-from > int64(n), err)
		}
		r := &resident{data: bytes.Clone(buf[start-from : end-from])}
		if w == s {
			first = r.data
			r.ahead.Store(next)
		}
		k.admit(w.chunk, r)
	}
	return first, nil
}

// readAt opens the file anew, which costs little beside the read and spares
// keeping descriptors. It bypasses the page cache, as the Cache does that job.
func readAt(fs vfs.FS, path string, buf []byte, off int64) (int, error) {
	f, err := fs.Open(path, vfs.Read|vfs.Direct)
	if err != nil {
		return 0, err
	}
	n, err := f.ReadAt(buf, off)
	return n, vfs.Close(f, err)
}

func readError(path string, off int64, short bool, err error) error {
	switch {
	case !short:
		return vfs.Damaged(path, off, "the checksum does not match")
	case errors.Is(err, fs.ErrNotExist):
		return vfs.Damaged(path, off, "the file is missing")
	case errors.Is(err, io.EOF):
		return vfs.Damaged(path, off, "the file is too short")
	}
	return err
}

// window returns s and the slots to read with it, and the chunk beyond them.
//
// A value's chunks lie side by side, so a stretch in memory on one side of s
// shows a reader coming from there. The window is twice that stretch: it grows
// while the reader goes on, and shrinks when the cache is too crowded to keep
// what is read.
func (s *slot) window(limit int64) (window []*slot, next *Chunk) {
	step, behind := 1, s.residentBeside(-1, limit)
	if after := s.residentBeside(1, limit); after > behind {
		step, behind = -1, after
	}
	window = []*slot{s}
	for w := s.neighbour(step); behind > 0 && w != nil && !w.atHand(); w = w.neighbour(step) {
		if from, to := s.span(w); to-from > min(2*behind, limit) {
			if len(window) > 1 {
				next = w.chunk
			}
			break
		}
		window = append(window, w)
	}
	return window, next
}

// atHand reports whether s's chunk is in memory or on its way there.
func (s *slot) atHand() bool { return s.claimed || s.chunk.Resident() > 0 }

func (s *slot) residentBeside(step int, limit int64) (bytes int64) {
	for s = s.neighbour(step); s != nil && bytes < limit && s.atHand(); s = s.neighbour(step) {
		bytes += int64(s.chunk.size)
	}
	return bytes
}

// neighbour returns the slot a step away, if it is of the same value.
func (s *slot) neighbour(step int) *slot {
	if i, slots := int(s.index)+step, s.file.slots; i >= 0 && i < len(slots) && slots[i].value == s.value {
		return slots[i]
	}
	return nil
}

// span returns the part of the file that covers both slots.
func (s *slot) span(t *slot) (from, to int64) {
	if t.offset < s.offset {
		s, t = t, s
	}
	return int64(s.offset), int64(t.offset) + int64(t.chunk.size)
}
