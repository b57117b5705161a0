// Package chunk holds the sealed, immutable runs of bytes that streams and
// lists are made of.
//
// Invariants:
//   - A chunk's bytes never change, so values and snapshots share chunks freely.
//   - The bytes are reached only through a [Loader], which may fail. Callers
//     load all that they need before they change anything.
package chunk

// DefaultBytes is the size at which a chunk is sealed.
const DefaultBytes = 64 << 10

// Chunk is an immutable run of bytes.
type Chunk struct {
	data []byte
}

// Seal makes a chunk of data, which the caller must not write to again.
func Seal(data []byte) *Chunk { return &Chunk{data: data} }

// Len returns the chunk's size in bytes without loading it.
func (c *Chunk) Len() int { return len(c.data) }

// Resident returns how many of the chunk's bytes are in memory.
func (c *Chunk) Resident() int { return len(c.data) }

// A Loader returns a chunk's bytes. They are read-only and stay valid for as
// long as the caller holds them.
type Loader interface {
	Load(c *Chunk) ([]byte, error)
}

// Memory loads chunks that are in memory.
type Memory struct{}

// Load implements [Loader].
func (Memory) Load(c *Chunk) ([]byte, error) { return c.data, nil }
