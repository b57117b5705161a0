package memfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"syscall"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// page is immutable once stored, so the cache and the platter can share it.
// A nil page is allocated and all zeros.
type page = [vfs.BlockBytes]byte

type contents struct {
	size  int64
	pages map[int64]*page
}

// edit sets the size to off, or copies data[from:to] into the page at off.
type edit struct {
	truncate bool
	off      int64
	data     *page
	from, to int
}

func bytesOf(p *page) []byte {
	if p == nil {
		p = new(page)
	}
	return p[:]
}

func (c *contents) apply(e edit) {
	n := e.off / vfs.BlockBytes
	if e.truncate {
		maps.DeleteFunc(c.pages, func(i int64, _ *page) bool { return i*vfs.BlockBytes >= e.off })
		if c.pages[n] != nil {
			p := *c.pages[n]
			clear(p[e.off%vfs.BlockBytes:])
			c.pages[n] = &p
		}
		c.size = e.off
		return
	}
	p := e.data
	if e.to-e.from < vfs.BlockBytes {
		p = new(page)
		copy(p[:], bytesOf(c.pages[n]))
		copy(p[e.from:e.to], bytesOf(e.data)[e.from:])
	}
	c.pages[n] = p
	c.size = max(c.size, e.off+int64(e.to))
}

type inode struct {
	cache, platter contents
	unsynced       []edit
	reserved       int64
}

func newInode() *inode {
	return &inode{cache: contents{pages: map[int64]*page{}}, platter: contents{pages: map[int64]*page{}}}
}

func (n *inode) edit(e edit) {
	n.cache.apply(e)
	n.unsynced = append(n.unsynced, e)
}

// flush writes out the unsynced sectors that survive, and forgets the others.
func (n *inode) flush(survives func() bool) {
	for _, e := range n.unsynced {
		if e.truncate && survives() {
			n.platter.apply(e)
		}
		for end := e.to; e.from < end; e.from = e.to {
			e.to = min(end, (e.from/vfs.SectorBytes+1)*vfs.SectorBytes)
			if survives() {
				n.platter.apply(e)
			}
		}
	}
	n.unsynced = nil
}

func (n *inode) dropCleanPages() {
	n.cache = n.platter.clone()
	for _, e := range n.unsynced {
		n.cache.apply(e)
	}
}

type file struct {
	fs     *FS
	name   string
	mode   vfs.Mode
	node   *inode
	closed bool
}

// check refuses what a real file would, for an access of n bytes at off.
func (f *file) check(write bool, off int64, n int) error {
	switch {
	case f.closed:
		return fs.ErrClosed
	case write && f.mode&(vfs.Write|vfs.Create) == 0:
		return syscall.EBADF
	case off < 0, f.mode&vfs.Direct != 0 && (off|int64(n))%vfs.BlockBytes != 0:
		return syscall.EINVAL
	}
	return nil
}

func (f *file) ReadAt(b []byte, off int64) (n int, err error) {
	err = f.fs.do("read", f.name, func() error {
		if err := f.check(false, off, len(b)); err != nil {
			return err
		}
		n = int(max(0, min(int64(len(b)), f.node.cache.size-off)))
		clear(b[:n])
		for at := off; at < off+int64(n); at += vfs.BlockBytes - at%vfs.BlockBytes {
			if p := f.node.cache.pages[at/vfs.BlockBytes]; p != nil {
				copy(b[at-off:n], p[at%vfs.BlockBytes:])
			}
		}
		if n < len(b) {
			return io.EOF
		}
		return nil
	})
	return n, err
}

func (f *file) WriteAt(b []byte, off int64) (n int, err error) {
	err = f.fs.change("write", f.name, func() error {
		if err := f.check(true, off, len(b)); err != nil {
			return err
		}
		free := f.fs.capacity - f.fs.used()
		for n < len(b) {
			at := off + int64(n)
			if _, allocated := f.node.cache.pages[at/vfs.BlockBytes]; !allocated {
				if free -= vfs.BlockBytes; free < 0 {
					return syscall.ENOSPC
				}
			}
			var p page
			e := edit{off: at - at%vfs.BlockBytes, from: int(at % vfs.BlockBytes)}
			e.to = e.from + copy(p[e.from:], b[n:])
			if p != (page{}) {
				e.data = new(p)
			}
			f.node.edit(e)
			n += e.to - e.from
		}
		return nil
	})
	return n, err
}

func (f *file) Truncate(size int64) error {
	return f.fs.change("truncate", f.name, func() error {
		if err := f.check(true, 0, 0); err != nil {
			return err
		}
		f.node.edit(edit{truncate: true, off: size})
		return nil
	})
}

func (f *file) Sync() error {
	return f.fs.do("sync", f.name, func() error {
		if err := f.check(false, 0, 0); err != nil {
			return err
		}
		err := f.fs.step()
		switch {
		case errors.Is(err, syscall.EIO):
			f.node.flush(f.fs.lottery())
		case err == nil:
			for _, e := range f.node.unsynced {
				f.node.platter.apply(e)
			}
			f.node.unsynced = nil
		}
		return err
	})
}

func (f *file) Size() (size int64, err error) {
	err = f.fs.do("stat", f.name, func() error {
		size = f.node.cache.size
		return f.check(false, 0, 0)
	})
	return size, err
}

func (f *file) Close() error {
	return f.fs.do("close", f.name, func() error {
		err := f.check(false, 0, 0)
		f.closed = true
		return err
	})
}
