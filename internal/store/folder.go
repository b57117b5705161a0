package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/wal"
)

// Exists reports whether dir holds a store, even a damaged one.
func Exists(fsys vfs.FS, dir string) (bool, error) {
	names, err := fsys.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil || slices.Contains(names, manifestName) {
		return err == nil, err
	}
	segments, err := wal.Segments.List(fsys, dir)
	return len(segments) > 0, err
}

// Lock keeps other servers out of dir, creating it if need be.
func Lock(fsys vfs.FS, dir string) (io.Closer, error) {
	if err := fsys.MkdirAll(dir); err != nil {
		return nil, err
	}
	lock, err := fsys.Lock(filepath.Join(dir, LockName))
	if errors.Is(err, vfs.ErrLocked) {
		return nil, fmt.Errorf("data folder %s is %w", dir, vfs.ErrLocked)
	}
	return lock, err
}

// Clustered reports whether dir has a sound manifest, which is a cluster node's.
func Clustered(fsys vfs.FS, dir string) bool {
	m, err := (&Store{fs: fsys, dir: dir}).readManifest(manifestName)
	return err == nil && m.Cluster != nil
}
