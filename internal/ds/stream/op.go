package stream

import (
	"errors"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// ErrLaden means that an [Op] may hold no more chunks.
var ErrLaden = errors.New("the command would hold more of a backlog in memory than half of 'maxmemory-clients': ask for less at once")

// DefaultNodeEntries is Redis's default for stream-node-max-entries.
const DefaultNodeEntries = 100

// Op is the context of one command. It keeps each chunk that it has loaded,
// so a change cannot fail once the chunks that it needs have been read or
// pinned through the same Op.
type Op struct {
	Loader chunk.Loader
	// Undo, if set, receives the inverse of each change.
	Undo Undo
	// ChunkBytes is the size at which the tail is sealed, at most
	// maxBlockBytes. Zero means that.
	ChunkBytes int
	// NodeEntries is the step of approximate trimming. Zero means the default.
	NodeEntries int
	// MaxHeldBytes, if not zero, ends loading with ErrLaden once the chunks
	// kept from disk have passed it.
	MaxHeldBytes int

	heldBytes   int
	recent      *chunk.Chunk
	recentBytes []byte
	earlier     map[*chunk.Chunk][]byte
	hint        position // where the next ID looked up probably is
}

// Undo keeps what takes changes back.
type Undo interface{ Push(inverse func()) }

// Release lets go of the loaded chunks.
func (op *Op) Release() {
	op.recent, op.recentBytes, op.earlier, op.heldBytes = nil, nil, nil, 0
}

func (op *Op) load(c *chunk.Chunk) ([]byte, error) {
	if c == op.recent {
		return op.recentBytes, nil
	}
	data, ok := op.earlier[c]
	if !ok {
		if op.MaxHeldBytes > 0 && op.heldBytes > op.MaxHeldBytes {
			return nil, ErrLaden
		}
		var err error
		if data, err = op.Loader.Load(c); err != nil {
			return nil, err
		}
		if c.Spilled() {
			op.heldBytes += len(data)
		}
	}
	op.keep(c, data)
	return data, nil
}

func (op *Op) keep(c *chunk.Chunk, data []byte) {
	if op.recent != nil {
		if op.earlier == nil {
			op.earlier = map[*chunk.Chunk][]byte{}
		}
		op.earlier[op.recent] = op.recentBytes
	}
	op.recent, op.recentBytes = c, data
}

func (op *Op) chunkBytes() int {
	if op.ChunkBytes <= 0 {
		return maxBlockBytes
	}
	return min(op.ChunkBytes, maxBlockBytes)
}

func (op *Op) nodeEntries() int64 {
	if op.NodeEntries <= 0 {
		return DefaultNodeEntries
	}
	return int64(op.NodeEntries)
}

// set assigns a field and records the inverse. It takes no Op, since a generic
// call that is inlined into another package moves its pointers to the heap.
func set[T any](undo Undo, field *T, value T) {
	if undo != nil {
		old := *field
		undo.Push(func() { *field = old })
	}
	*field = value
}
