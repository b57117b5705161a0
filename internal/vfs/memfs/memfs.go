// Package memfs is a fake disk for tests. It is as unkind as vfs allows: on
// power loss it drops, tears and reorders whatever was not synced.
//
// An FS is one process's view of the disk. Kill and PowerLoss end that
// process, so that all its calls fail with ErrDead, and return the view of the
// next one:
//
//	disk = disk.PowerLoss()
package memfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// ErrDead is the error of every call after a kill or a power loss.
var ErrDead = errors.New("process is dead")

// FS is a vfs.FS in memory.
type FS struct {
	*disk
	dead   bool
	ops    int // changes and syncs so far
	cutAt  int
	failAt int
	locked map[string]bool
}

// disk is what outlives a process.
type disk struct {
	mu       sync.Mutex // guards the disk, its views and their files
	rand     *rand.Rand
	capacity int64
	dirs     map[string]bool
	names    map[string]*inode
	durable  map[string]*inode
	unsynced []relink
}

// relink is an atomic change to a folder. A creation has no from, and a
// removal no to.
type relink struct {
	dir, from, to string
	node          *inode
}

func (r relink) apply(names map[string]*inode) {
	if names[r.from] == r.node {
		delete(names, r.from)
	}
	if r.to != "" {
		names[r.to] = r.node
	}
}

// New returns an empty disk of 1 TiB. The seed decides what faults destroy.
func New(seed uint64) *FS {
	return newView(&disk{
		rand:     rand.New(rand.NewPCG(seed, 0)),
		capacity: 1 << 40,
		dirs:     map[string]bool{".": true, "/": true},
		names:    map[string]*inode{},
		durable:  map[string]*inode{},
	})
}

func newView(d *disk) *FS { return &FS{disk: d, locked: map[string]bool{}} }

// do runs a call that changes nothing.
func (m *FS) do(op, name string, call func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := ErrDead
	if !m.dead {
		err = call()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return err
}

// change runs a call that counts towards Ops, unless a fault is due.
func (m *FS) change(op, name string, call func() error) error {
	return m.do(op, name, func() error {
		if err := m.step(); err != nil {
			return err
		}
		return call()
	})
}

func (m *FS) relink(from, to string, node *inode) {
	r := relink{filepath.Dir(max(from, to)), from, to, node}
	r.apply(m.names)
	m.unsynced = append(m.unsynced, r)
}

// Open implements vfs.FS.
func (m *FS) Open(name string, mode vfs.Mode) (vfs.File, error) {
	name = filepath.Clean(name)
	f := &file{fs: m, name: name, mode: mode}
	run := m.do
	if mode&vfs.Create != 0 {
		run = m.change
	}
	err := run("open", name, func() error {
		f.node = m.names[name]
		switch {
		case mode&vfs.Create == 0 && f.node == nil, !m.dirs[filepath.Dir(name)]:
			return syscall.ENOENT
		case f.node == nil:
			f.node = newInode()
			m.relink("", name, f.node)
		case mode&vfs.Create != 0:
			f.node.edit(edit{truncate: true})
		case mode&vfs.Direct != 0:
			f.node.dropCleanPages()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Remove implements vfs.FS.
func (m *FS) Remove(name string) error { return m.move("remove", filepath.Clean(name), "") }

// Rename implements vfs.FS.
func (m *FS) Rename(from, to string) error {
	return m.move("rename", filepath.Clean(from), filepath.Clean(to))
}

func (m *FS) move(op, from, to string) error {
	return m.change(op, from, func() error {
		if m.names[from] == nil {
			return syscall.ENOENT
		}
		m.relink(from, to, m.names[from])
		return nil
	})
}

// List implements vfs.FS.
func (m *FS) List(dir string) (names []string, err error) {
	dir = filepath.Clean(dir)
	err = m.do("list", dir, func() error {
		if !m.dirs[dir] {
			return syscall.ENOENT
		}
		for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(m.names)), maps.Keys(m.dirs)) {
			if name != dir && filepath.Dir(name) == dir {
				names = append(names, filepath.Base(name))
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// MkdirAll implements vfs.FS.
func (m *FS) MkdirAll(dir string) error {
	return m.do("mkdir", dir, func() error {
		for d := filepath.Clean(dir); !m.dirs[d]; d = filepath.Dir(d) {
			m.dirs[d] = true
		}
		return nil
	})
}

// SyncDir implements vfs.FS.
func (m *FS) SyncDir(dir string) error {
	dir = filepath.Clean(dir)
	return m.change("sync", dir, func() error {
		m.unsynced = slices.DeleteFunc(m.unsynced, func(r relink) bool {
			if r.dir == dir {
				r.apply(m.durable)
			}
			return r.dir == dir
		})
		return nil
	})
}

// Lock implements vfs.FS. It leaves no file behind.
func (m *FS) Lock(name string) (io.Closer, error) {
	name = filepath.Clean(name)
	err := m.do("lock", name, func() error {
		if m.locked[name] {
			return vfs.ErrLocked
		}
		m.locked[name] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return lock{m, name}, nil
}

type lock struct {
	fs   *FS
	name string
}

func (l lock) Close() error {
	return l.fs.do("unlock", l.name, func() error {
		delete(l.fs.locked, l.name)
		return nil
	})
}

// Reserve implements vfs.FS.
func (m *FS) Reserve(name string, bytes int64) error {
	name = filepath.Clean(name)
	return m.change("allocate", name, func() error {
		node := newInode()
		if m.relink("", name, node); bytes > m.capacity-m.used() {
			return syscall.ENOSPC
		}
		node.reserved = bytes
		return nil
	})
}

// FreeBytes implements vfs.FS.
func (m *FS) FreeBytes(dir string) (free int64, err error) {
	err = m.do("statfs", dir, func() error {
		free = max(0, m.capacity-m.used())
		return nil
	})
	return free, err
}

func (d *disk) used() (bytes int64) {
	for _, node := range d.names {
		bytes += int64(len(node.cache.pages))*vfs.BlockBytes + node.reserved
	}
	return bytes
}
