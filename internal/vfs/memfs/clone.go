package memfs

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// Clone returns another disk in the same state, as the next process would find
// it after a kill. So one run can be crashed at every point, and still go on.
func (m *FS) Clone() *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	copies := map[*inode]*inode{}
	copyOf := func(n *inode) *inode {
		if copies[n] == nil {
			copies[n] = &inode{n.cache.clone(), n.platter.clone(), slices.Clone(n.unsynced), n.reserved}
		}
		return copies[n]
	}
	d := &disk{
		rand: rand.New(rand.NewPCG(m.rand.Uint64(), 0)), capacity: m.capacity,
		dirs: maps.Clone(m.dirs), names: map[string]*inode{}, durable: map[string]*inode{},
	}
	for name, n := range m.names {
		d.names[name] = copyOf(n)
	}
	for name, n := range m.durable {
		d.durable[name] = copyOf(n)
	}
	for _, r := range m.unsynced {
		r.node = copyOf(r.node)
		d.unsynced = append(d.unsynced, r)
	}
	return newView(d)
}

func (c contents) clone() contents { return contents{c.size, maps.Clone(c.pages)} }
