package memfs

import (
	"maps"
	"slices"
	"syscall"
)

// Ops returns how many changes and syncs this process has attempted. A test
// runs once to count them, then once more with a fault at each.
func (m *FS) Ops() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ops
}

// CutPowerAt stops the process at its nth change or sync from now, counting
// from 1. Call PowerLoss to go on, or Kill if only the process was to die.
func (m *FS) CutPowerAt(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cutAt = m.ops + n
}

// FailAt makes the nth change or sync from now fail with EIO. As on Linux, a
// failed sync loses writes for good while the page cache still shows them.
func (m *FS) FailAt(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failAt = m.ops + n
}

// SetCapacity sets the size of the disk. Writes beyond it fail with ENOSPC.
func (m *FS) SetCapacity(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = bytes
}

// UsedBytes returns the space that files take, holes aside.
func (m *FS) UsedBytes() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used()
}

// Kill is kill -9: locks are released, and unsynced changes stay in the cache.
func (m *FS) Kill() *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dead = true
	return newView(m.disk)
}

// PowerLoss keeps what was synced and a random part of the rest.
func (m *FS) PowerLoss() *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dead = true
	survives := m.lottery()
	for _, r := range m.unsynced {
		if survives() {
			r.apply(m.durable)
		}
	}
	m.names, m.unsynced = maps.Clone(m.durable), nil
	for _, name := range slices.Sorted(maps.Keys(m.names)) {
		m.names[name].flush(m.lottery())
		m.names[name].dropCleanPages()
	}
	return newView(m.disk)
}

// lottery returns a draw whose odds are themselves drawn, so that losing all,
// nothing and a single sector are each likely.
func (d *disk) lottery() func() bool {
	odds := []float64{0, 0.5, 0.95, 1}[d.rand.IntN(4)]
	return func() bool { return d.rand.Float64() < odds }
}

func (m *FS) step() error {
	m.ops++
	switch m.ops {
	case m.cutAt:
		m.dead = true
		return ErrDead
	case m.failAt:
		return syscall.EIO
	}
	return nil
}
