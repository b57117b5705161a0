package crash

import (
	"errors"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// A bug makes the calls that start with these words report success at once. A
// late one is made before the next call, and the others never.
type bug struct {
	call string
	late bool
	// recovering plants it in the starts after the first, and not in the running node.
	recovering bool
}

// change makes one call to the disk for the running node, perhaps with a fault,
// and leaves a crash point after it.
func (s *simulation) change(verb, path string, do func() error) error {
	name := filepath.Base(path)
	if strings.HasPrefix(name, "checkpoint") || strings.HasPrefix(name, "chunks") || strings.HasPrefix(name, "manifest") {
		<-s.checkpointTurn
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	a, call := &s.action, verb+" "+name
	a.closePoint()
	if s.lateCall != nil {
		_, s.lateCall = s.lateCall(), nil
	}
	if s.planted.call != "" && strings.HasPrefix(call, s.planted.call) && s.process != nil && s.planted.recovering == s.released() {
		if s.planted.late {
			s.lateCall = do
		}
		return nil
	}
	committing := a.logWrites > 0 && strings.HasPrefix(call, "sync log") && !s.released()
	switch s.faultIn--; {
	case s.faultIn != 0 && (!committing || s.random.IntN(s.commitOdds) > 0):
	case s.random.IntN(2) == 0:
		s.disk.FailAt(1)
	default:
		s.disk.CutPowerAt(1)
	}
	err := do()
	s.note("    %s: %v", call, err)
	switch {
	case errors.Is(err, memfs.ErrDead):
		a.died = true
		return err
	case errors.Is(err, syscall.EIO):
		s.counts["failed calls"]++
		a.logFailed = a.logFailed || strings.HasPrefix(call, "sync log") || strings.HasPrefix(call, "write log")
	case errors.Is(err, syscall.ENOSPC):
		s.counts["calls on a full disk"]++
	}
	point := &crashPoint{disk: s.disk.Clone(), after: call}
	if a.points = append(a.points, point); strings.HasPrefix(call, "write log") {
		a.logWrites, a.written = a.logWrites+1, point.disk
	}
	return err
}

// watchedDisk sends every change through [simulation.change].
type watchedDisk struct {
	vfs.FS
	s *simulation
}

func (d watchedDisk) Open(name string, mode vfs.Mode) (_ vfs.File, err error) {
	f := watchedFile{name: name, s: d.s}
	open := func() (err error) {
		f.File, err = d.FS.Open(name, mode)
		return err
	}
	if mode&vfs.Create != 0 {
		err = d.s.change("create", name, open)
	} else {
		err = open()
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (d watchedDisk) Remove(name string) error {
	return d.s.change("remove", name, func() error { return d.FS.Remove(name) })
}

func (d watchedDisk) Rename(from, to string) error {
	return d.s.change("rename", from, func() error { return d.FS.Rename(from, to) })
}

func (d watchedDisk) SyncDir(dir string) error {
	return d.s.change("syncdir", dir, func() error { return d.FS.SyncDir(dir) })
}

func (d watchedDisk) Reserve(name string, bytes int64) error {
	return d.s.change("reserve", name, func() error { return d.FS.Reserve(name, bytes) })
}

type watchedFile struct {
	vfs.File
	name string
	s    *simulation
}

func (f watchedFile) ReadAt(b []byte, off int64) (int, error) {
	if strings.HasPrefix(filepath.Base(f.name), "chunks") {
		f.s.action.readChunk.Store(true)
	}
	return f.File.ReadAt(b, off)
}

func (f watchedFile) WriteAt(b []byte, off int64) (n int, err error) {
	err = f.s.change("write", f.name, func() (err error) {
		n, err = f.File.WriteAt(b, off)
		return err
	})
	return n, err
}

func (f watchedFile) Truncate(size int64) error {
	return f.s.change("truncate", f.name, func() error { return f.File.Truncate(size) })
}

func (f watchedFile) Sync() error { return f.s.change("sync", f.name, f.File.Sync) }
