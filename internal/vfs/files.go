package vfs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// DamageError reports a file that does not hold what was written to it.
type DamageError struct {
	Path   string
	Offset int64
	Reason string
}

// Damaged returns a *DamageError.
func Damaged(path string, offset int64, format string, args ...any) error {
	return &DamageError{path, offset, fmt.Sprintf(format, args...)}
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s is damaged at offset %d: %s", e.Path, e.Offset, e.Reason)
}

// OpenSized opens a file that must exist and have the given size.
func OpenSized(fs FS, path string, mode Mode, want int64) (File, error) {
	f, err := fs.Open(path, mode)
	if errors.Is(err, os.ErrNotExist) {
		return nil, Damaged(path, 0, "the file is missing")
	} else if err != nil {
		return nil, err
	}
	size, err := f.Size()
	if err == nil {
		err = CheckSize(path, size, want)
	}
	if err != nil {
		return nil, Close(f, err)
	}
	return f, nil
}

// CheckSize returns a *DamageError unless a file has the size that it should.
func CheckSize(path string, size, want int64) error {
	if size == want {
		return nil
	}
	return Damaged(path, min(size, want), "the file has %d bytes, not %d", size, want)
}

// Close closes c, and returns err or else the error from closing.
func Close(c io.Closer, err error) error {
	if closeErr := c.Close(); err == nil {
		return closeErr
	}
	return err
}

// ReadFile returns the contents of a small file.
func ReadFile(fs FS, name string) ([]byte, error) {
	f, err := fs.Open(name, Read)
	if err != nil {
		return nil, err
	}
	size, err := f.Size()
	if err != nil {
		return nil, Close(f, err)
	}
	data := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(f, 0, size), data)
	return data, Close(f, err)
}

// WriteFile creates name with data and syncs it, but not its folder.
func WriteFile(fs FS, name string, data []byte) error {
	f, err := fs.Open(name, Create)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(data, 0); err == nil {
		err = f.Sync()
	}
	return Close(f, err)
}

// Install durably renames a synced file. After a failure, a restart may find
// either it or the one that it replaces.
func Install(fs FS, from, to string) error {
	if err := fs.Rename(from, to); err != nil {
		return err
	}
	return fs.SyncDir(filepath.Dir(to))
}

// IsFull reports whether err says that the disk, or the user's quota of it, is used up.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Series is the common prefix of a run of numbered files.
type Series string

// Name returns the name of one file of the series.
func (s Series) Name(number int64) string { return fmt.Sprintf("%s-%012d", s, number) }

// List returns the numbers of the series' files in dir, in rising order.
func (s Series) List(fs FS, dir string) ([]int64, error) {
	names, err := fs.List(dir)
	var numbers []int64
	for _, name := range names {
		number, err := strconv.ParseInt(strings.TrimPrefix(name, string(s)+"-"), 10, 64)
		if err == nil && number >= 0 && s.Name(number) == name {
			numbers = append(numbers, number)
		}
	}
	return numbers, err
}
