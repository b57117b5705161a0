// Package chunk holds the sealed, immutable runs of bytes that streams and
// lists are made of, and moves them between memory and disk.
//
// A chunk starts in memory. The first checkpoint that finds it alive spills it
// into a file shared with other chunks, and from then on a [Cache] decides
// whether it is also in memory.
//
// Invariants:
//   - A chunk's bytes never change, so values and snapshots share chunks freely.
//   - The bytes are reached only through a [Loader], which may fail. Callers
//     load all that they need before they change anything.
//   - A chunk leaves memory only once it is in a synced file.
//   - Bytes from disk are checked before anyone sees them.
//   - A file lives for as long as the last durable checkpoint names it.
package chunk

import "sync/atomic"

// Chunk is an immutable run of bytes.
type Chunk struct {
	memory atomic.Pointer[resident] // nil while it is only on disk
	slot   atomic.Pointer[slot]     // nil until it is spilled
	size   int
}

type resident struct {
	data []byte
	// ahead, if set, is to be fetched once a reader gets this far.
	ahead atomic.Pointer[Chunk]
}

// Seal makes a chunk of data, which the caller must not write to again.
func Seal(data []byte) *Chunk {
	c := &Chunk{size: len(data)}
	c.memory.Store(&resident{data: data})
	return c
}

// Len returns the chunk's size in bytes without loading it.
func (c *Chunk) Len() int { return c.size }

// Resident returns how many of the chunk's bytes are in memory.
func (c *Chunk) Resident() int {
	if c.memory.Load() == nil {
		return 0
	}
	return c.size
}

// Spilled reports whether the chunk is on disk.
func (c *Chunk) Spilled() bool { return c.slot.Load() != nil }

// A Loader returns a chunk's bytes. They are read-only and stay valid for as
// long as the caller holds them.
type Loader interface {
	Load(c *Chunk) ([]byte, error)
}

// Memory loads chunks that are never spilled.
type Memory struct{}

// Load implements [Loader].
func (Memory) Load(c *Chunk) ([]byte, error) { return c.memory.Load().data, nil }
