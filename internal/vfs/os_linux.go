package vfs

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Sync uses fdatasync, which spares a journal commit when only the
// modification time has changed.
func (f osFile) Sync() error {
	for {
		switch err := unix.Fdatasync(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}

// directFile goes back to the page cache if a transfer is refused. Linux accepts
// O_DIRECT sooner than it knows: an overlay asks the file system under it only at
// the first transfer, and a disk may want a coarser alignment than BlockBytes.
type directFile struct{ osFile }

func bypassCache(f osFile) File {
	if _, err := unix.FcntlInt(f.Fd(), unix.F_SETFL, unix.O_DIRECT); err != nil {
		f.useCache()
		return f
	}
	return directFile{f}
}

// useCache forgets the file's clean pages, so that reads still show what the disk holds.
func (f osFile) useCache() {
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETFL, 0) // a failure shows in the next transfer
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
}

func (f directFile) ReadAt(b []byte, off int64) (int, error) {
	return f.transfer((*os.File).ReadAt, b, off)
}

func (f directFile) WriteAt(b []byte, off int64) (int, error) {
	return f.transfer((*os.File).WriteAt, b, off)
}

func (f directFile) transfer(move func(*os.File, []byte, int64) (int, error), b []byte, off int64) (int, error) {
	n, err := move(f.File, b, off)
	if !errors.Is(err, unix.EINVAL) {
		return n, err
	}
	f.useCache()
	return move(f.File, b, off)
}

// countedBytes is the unit of statfs's counts. Bsize is only the best size for a
// transfer, which on virtiofs is 256 times as much.
func countedBytes(st *unix.Statfs_t) uint64 { return uint64(st.Frsize) }

func allocate(f *os.File, bytes int64) error { return unix.Fallocate(int(f.Fd()), 0, 0, bytes) }
