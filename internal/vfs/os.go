package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// OS returns the real file system. What it creates is private to the user.
func OS() FS { return osFS{} }

type osFS struct{}

func (osFS) Open(name string, mode Mode) (File, error) {
	flag := os.O_RDONLY
	switch {
	case mode&Create != 0:
		flag = os.O_RDWR | os.O_CREATE | os.O_TRUNC
	case mode&Write != 0:
		flag = os.O_RDWR
	}
	f, err := os.OpenFile(name, flag, 0o600)
	if err != nil {
		return nil, err
	}
	if mode&Direct != 0 {
		return bypassCache(osFile{f}), nil
	}
	return osFile{f}, nil
}

func (osFS) Remove(name string) error     { return os.Remove(name) }
func (osFS) Rename(from, to string) error { return os.Rename(from, to) }

func (osFS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

func (o osFS) MkdirAll(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return os.MkdirAll(dir, 0o700) // nothing to create, or the reason why not
	}
	if err := o.MkdirAll(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return o.SyncDir(parent)
}

func (osFS) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return Close(f, f.Sync())
}

func (osFS) Lock(name string) (io.Closer, error) {
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, unix.EROFS) && isLocked(name) { // through a mount that can write
		return nil, &fs.PathError{Op: "lock", Path: name, Err: ErrLocked}
	} else if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		if errors.Is(err, unix.EWOULDBLOCK) {
			err = ErrLocked
		}
		return nil, Close(f, &fs.PathError{Op: "lock", Path: name, Err: err})
	}
	return lockedFile{f}, nil
}

func isLocked(name string) bool {
	f, err := os.Open(name)
	return err == nil && errors.Is(Close(lockedFile{f}, unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB)), unix.EWOULDBLOCK)
}

type lockedFile struct{ file *os.File }

// Close unlocks first, since a child of this process shares the lock until its exec.
func (l lockedFile) Close() error {
	_ = unix.Flock(int(l.file.Fd()), unix.LOCK_UN) // or else closing does it
	return l.file.Close()
}

func (osFS) Reserve(name string, bytes int64) error {
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = allocate(f, bytes); err != nil {
		err = &fs.PathError{Op: "allocate", Path: name, Err: err}
	}
	return Close(f, err)
}

func (osFS) FreeBytes(dir string) (int64, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(dir, &st); err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return freeBytes(&st), nil
}

// unlimitedBytes is more than any disk has, and can still be added to.
const unlimitedBytes = 1 << 60

func freeBytes(st *unix.Statfs_t) int64 {
	if st.Blocks == 0 { // it has no size, as ramfs and a tmpfs without a limit
		return unlimitedBytes
	}
	unit := max(1, countedBytes(st))
	return int64(min(st.Bavail, unlimitedBytes/unit) * unit)
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
