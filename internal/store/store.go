// Package store is the data folder: a checkpoint of the data as of some
// record, the log of the records since, and a manifest that names both.
//
// Invariants:
//   - The manifest is replaced atomically, and names only synced files.
//   - A file is removed only after a manifest that omits it is durable.
//   - A folder that is refused is left as it was.
//   - Files with other names than ours are never touched.
package store

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/wal"
)

const (
	// LockName is the file that a server keeps locked.
	LockName = "lock"

	maxDefaultSegmentBytes = 16 << 20
	defaultSpareSegments   = 12
)

// Options tune a store. The zero value means the defaults.
type Options struct {
	// SegmentBytes is the size of a new folder's log files, a multiple of 4 KiB.
	SegmentBytes int64
	// SpareSegments is how many used log files are kept for reuse.
	SpareSegments int64
	// PreparedBytes is how much log a new folder writes in advance.
	PreparedBytes int64
	// MakeRoom, if set, is called by the log before it gives up on a full disk.
	MakeRoom func()
	// Restored, if set, is called between the checkpoint and the log, with the
	// chunk files that the checkpoint needs.
	Restored func([]chunk.File) error
}

// Store is an open data folder. Close belongs to the goroutine that appends to
// the log; the other methods may run beside it.
type Store struct {
	fs   vfs.FS
	dir  string
	lock io.Closer
	log  *wal.Log

	chain        atomic.Pointer[Chain]
	segmentBytes int64

	mu       sync.Mutex // held for the whole of a checkpoint
	manifest manifest   // the last one known to be durable
	lastFile int64      // numbers are not reused, since a failed install may have taken hold
}

// Open locks dir, creating it if need be, and feeds apply the checkpoint's
// pieces and then each later record. The bytes are valid only during the call.
// A cluster's records are only checked, since not all may be committed. Damage
// is a *vfs.DamageError.
func Open(fsys vfs.FS, dir string, o Options, apply func(effects []byte) error) (*Store, error) {
	lock, err := Lock(fsys, dir)
	if err != nil {
		return nil, err
	}
	s := &Store{fs: fsys, dir: dir, lock: lock}
	if err := s.recover(o, apply); err != nil {
		if s.log != nil {
			err = vfs.Close(s.log, err)
		}
		return nil, vfs.Close(lock, err)
	}
	s.segmentBytes = s.manifest.SegmentBytes
	return s, nil
}

func (s *Store) recover(o Options, apply func([]byte) error) error {
	logOptions := wal.Options{
		FS:            s.fs,
		Dir:           s.dir,
		SegmentBytes:  o.SegmentBytes,
		MakeRoom:      o.MakeRoom,
		SpareSegments: cmp.Or(o.SpareSegments, defaultSpareSegments),
	}
	m, err := s.readManifest(manifestName)
	if errors.Is(err, fs.ErrNotExist) {
		if err := s.create(logOptions); err != nil {
			return err
		}
		// Small segments mean a small disk, which gets as few.
		return s.log.Prepare(min(o.PreparedBytes/maxDefaultSegmentBytes, logOptions.SpareSegments))
	} else if err != nil {
		return err
	}
	if err := s.load(m, apply, o.Restored); err != nil {
		return err
	}
	if m.Cluster != nil {
		apply = func([]byte) error { return nil }
	}
	logOptions.SegmentBytes = m.SegmentBytes
	s.log, err = wal.Open(logOptions, m.Start, m.Synced, func(r wal.Record) error { return apply(r.Payload) })
	if err != nil {
		return err
	}
	// Opening the log synced the folder, so the manifest is durable even if
	// its writer was killed.
	s.adopt(m)
	return s.sweep()
}

// create starts a new folder. Its manifest is written under another name
// first, which tells an interrupted start from a lost manifest.
func (s *Store) create(logOptions wal.Options) error {
	if err := s.checkUnused(); err != nil {
		return err
	}
	free, err := s.fs.FreeBytes(s.dir)
	if err != nil {
		return err
	}
	// A small disk gets small segments, since the log frees space only by whole ones.
	fitting := min(max(free/64/vfs.BlockBytes, 16)*vfs.BlockBytes, maxDefaultSegmentBytes)
	logOptions.SegmentBytes = cmp.Or(logOptions.SegmentBytes, fitting)
	m := manifest{SegmentBytes: logOptions.SegmentBytes}
	if err := m.validate(); err != nil {
		return err
	}
	if err := stage(s.fs, s.path(firstManifestName), m); err != nil {
		return err
	}
	if err := s.fs.SyncDir(s.dir); err != nil {
		return err
	}
	if s.log, err = wal.Create(logOptions); err != nil {
		return err
	}
	return s.install(firstManifestName, m)
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

// Log returns the log, to append to and read. The store cuts and closes it.
func (s *Store) Log() *wal.Log { return s.log }

// LogBytes returns the size of the log since the checkpoint.
func (s *Store) LogBytes() int64 { return max(0, s.log.End().Position-s.Chain().Start.Position) }

// Cluster returns what the checkpoint's [Point] was given.
func (s *Store) Cluster() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.manifest.Cluster
}

// SegmentBytes returns the size of a log file.
func (s *Store) SegmentBytes() int64 { return s.segmentBytes }

// Chain describes the checkpoint.
func (s *Store) Chain() Chain { return *s.chain.Load() }

// Close waits for any checkpoint, syncs the log and marks a clean stop, after
// which no loss at the log's end can pass for a tear.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.log.Close()
	if m, end := s.manifest, s.log.End().Position; err == nil && m.Synced != end {
		m.Synced = end
		if err = stage(s.fs, s.path(nextManifestName), m); err == nil {
			err = s.install(nextManifestName, m)
		}
	}
	return vfs.Close(s.lock, err)
}
