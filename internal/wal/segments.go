package wal

import (
	"cmp"
	"path/filepath"
	"sync"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// Segments is the series of segment files.
const Segments vfs.Series = "log"

// segments manages the files. Sectors say which segment they were written
// for, so a spare is just a used file renamed to a number yet to be reached.
type segments struct {
	Options
	oldest int64 // owned by release

	mu     sync.Mutex
	newest int64 // every segment up to here durably exists
}

func (s *segments) path(number int64) string {
	return filepath.Join(s.Dir, Segments.Name(number))
}

func (s *segments) hasRoom(bytes int64) bool {
	free, err := s.FS.FreeBytes(s.Dir)
	return err == nil && free >= bytes
}

// ensure creates the next segment, as one hole, unless a spare is waiting.
func (s *segments) ensure(number int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if number <= s.newest {
		return nil
	}
	f, err := s.FS.Open(s.path(number), vfs.Create)
	if vfs.IsFull(err) && s.MakeRoom != nil { // XFS wants room even for an empty file
		s.MakeRoom()
		f, err = s.FS.Open(s.path(number), vfs.Create)
	}
	if err != nil {
		return err
	}
	if err = f.Truncate(s.SegmentBytes); err == nil {
		err = f.Sync()
	}
	if err := vfs.Close(f, err); err != nil {
		return err
	}
	if err := s.FS.SyncDir(s.Dir); err != nil {
		return err
	}
	s.newest = number
	return nil
}

// prepare creates a segment that is not yet in use, and writes all of it, so that
// it is as quick to append to as a recycled one.
func (s *segments) prepare(number int64, scratch []byte) error {
	if err := s.ensure(number); err != nil {
		return err
	}
	f, _, err := s.open(number, scratch)
	if err != nil {
		return err
	}
	for off := int64(0); off < s.SegmentBytes && err == nil; off += int64(len(scratch)) {
		zeros := scratch[:min(int64(len(scratch)), s.SegmentBytes-off)]
		if clear(zeros); off+int64(len(zeros)) == s.SegmentBytes { // what open looks for
			at := len(zeros) - vfs.BlockBytes
			trailer{segment: uint32(number - 1)}.seal((*sector)(zeros[at:]), off+int64(at))
		}
		_, err = f.WriteAt(zeros, off)
	}
	return vfs.Close(f, cmp.Or(err, f.Sync()))
}

// open opens a segment, and reports whether it has ever been written to its end.
func (s *segments) open(number int64, scratch []byte) (f vfs.File, used bool, err error) {
	f, err = vfs.OpenSized(s.FS, s.path(number), vfs.Write|vfs.Direct, s.SegmentBytes)
	if err != nil {
		return nil, false, err
	}
	if _, err := f.ReadAt(scratch[:vfs.BlockBytes], s.SegmentBytes-vfs.BlockBytes); err != nil {
		return nil, false, vfs.Close(f, err)
	}
	return f, scratch[versionAt] != 0, nil
}

// release recycles or removes the segments before keep.
func (s *segments) release(keep, writing int64) error {
	if err := s.recycle(keep, writing+s.SpareSegments); err != nil {
		return err
	}
	for ; s.oldest < keep; s.oldest++ {
		if err := s.FS.Remove(s.path(s.oldest)); err != nil {
			return err
		}
	}
	return nil
}

// recycle renames segments before keep into spares numbered up to limit.
func (s *segments) recycle(keep, limit int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	newest := s.newest
	for ; s.oldest < keep && newest < limit; s.oldest++ {
		if err := s.FS.Rename(s.path(s.oldest), s.path(newest+1)); err != nil {
			return err
		}
		newest++
	}
	if newest == s.newest {
		return nil
	}
	if err := s.FS.SyncDir(s.Dir); err != nil {
		return err
	}
	s.newest = newest
	return nil
}
