package keyspace

import (
	"bytes"
	"iter"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/effect"
)

// A chunked value keeps most of its bytes in sealed chunks, which its bytes
// method leaves out.
type chunked interface {
	// chunks yields every chunk that dump names, perhaps more than once.
	chunks() iter.Seq[*chunk.Chunk]
	// sealedBytes quickly estimates their size, wherever they are.
	sealedBytes() int64
}

// A checkpoint would lose the chunks of a value that does not show them.
var _, _ chunked = (*listValue)(nil), (*streamValue)(nil)

func (v *streamValue) chunks() iter.Seq[*chunk.Chunk] { return v.data.Chunks() }

func (v *streamValue) sealedBytes() int64 { return v.data.SealedBytes() }

// chunks is the [chunk.Loader] of a Tx.
type chunks struct {
	cache *chunk.Cache // nil if chunks stay in memory
	mode  *Mode
	// intake, if set, takes each chunk whose bytes are replayed.
	intake *chunk.Spill
	// restored, if set, hears of each chunk that a checkpoint names.
	restored func(*chunk.Chunk)
	// crowded is set if Size last found much that cannot spill.
	crowded bool
}

// maxParks is how often one command waits outside the executor. After that it
// reads inside, since all that it needs may not fit in the cache at once.
const maxParks = 8

func (l *chunks) Load(c *chunk.Chunk) ([]byte, error) {
	cache := l.cache
	if cache == nil {
		return chunk.Memory{}.Load(c)
	}
	if data, ok := cache.Peek(c); ok {
		return data, nil
	}
	if l.mode.CanWait && l.mode.Parks < maxParks {
		return nil, Parked(func() error {
			cache.Prefetch(c)
			return nil
		})
	}
	return cache.Load(c)
}

// chunkBytes returns the size at which to seal the chunks of a value that has
// sealedBytes in chunks so far. Open ends cannot spill, so while memory is
// crowded, small values get small chunks.
func (tx *Tx) chunkBytes(sealedBytes int64) int {
	const leastBytes, share = 4 << 10, 32
	if !tx.chunks.crowded {
		return tx.Config.ChunkBytes
	}
	return min(tx.Config.ChunkBytes, int(max(leastBytes, sealedBytes/share)))
}

// MaxHeldBytes returns how much one command may hold of a key's chunks on disk.
// It is 0, for no limit, while the clock stands at 0: a replay must not fail.
func (tx *Tx) MaxHeldBytes() int {
	if tx.nowMs == 0 {
		return 0
	}
	return int(tx.Config.BufferBudget() / 2)
}

// CheckHolding refuses a command that would hold more than MaxHeldBytes.
func (tx *Tx) CheckHolding(spilledBytes int64) error {
	if limit := tx.MaxHeldBytes(); limit > 0 && spilledBytes > int64(limit) {
		return stream.ErrLaden
	}
	return nil
}

// SpillTo readies an empty keyspace for checkpoints, whose chunks go to cache.
func (tx *Tx) SpillTo(cache *chunk.Cache) { tx.chunks = chunks{cache: cache, mode: &tx.Mode} }

// Intake has the chunks of a replayed [Snapshot.Dump] spilled as they come, until
// it is called with nil.
func (tx *Tx) Intake(spill *chunk.Spill) { tx.chunks.intake = spill }

// inlineChunk, in place of a file's number, means that the bytes follow.
const inlineChunk = 0

// chunk appends a sealed chunk as an operand of the effect being dumped.
func (d *dumper) chunk(w *effect.Writer, c *chunk.Chunk) error {
	if d.spill == nil {
		data, err := d.tx.loader().Load(c)
		w.Uint(inlineChunk).Bytes(data)
		return err
	}
	ref, err := d.spill.Add(c)
	w.Count(int(ref.File)).Count(int(ref.Offset)).Count(int(ref.Bytes)).Uint(uint64(ref.Checksum)).Uint(uint64(ref.Value))
	return err
}

// readChunk reads the operand that [dumper.chunk] wrote. It may not load the
// chunk, so whatever a value needs to index it is dumped beside it.
func (tx *Tx) readChunk(r *effect.Reader) (*chunk.Chunk, error) {
	file := r.Count()
	if file == inlineChunk {
		c, err := chunk.Seal(bytes.Clone(r.Bytes())), r.Err()
		if err == nil && tx.chunks.intake != nil {
			_, err = tx.chunks.intake.Add(c)
		}
		return c, err
	}
	ref := chunk.Ref{
		File: int64(file), Offset: int64(r.Count()), Bytes: int64(r.Count()),
		Checksum: uint32(r.Uint()), Value: uint32(r.Uint()),
	}
	if r.Err() != nil || tx.chunks.cache == nil {
		return nil, effect.ErrMalformed
	}
	c, err := tx.chunks.cache.Restore(ref)
	if err == nil && tx.chunks.restored != nil {
		tx.chunks.restored(c)
	}
	return c, err
}

// ChunkBytes returns how much of key's sealed chunks is in memory, and how much
// on disk. A chunk can be in both.
func (tx *Tx) ChunkBytes(key []byte) (memory, disk int64) {
	v, ok := tx.peek(key).Ref.(chunked)
	if !ok {
		return 0, 0
	}
	var last *chunk.Chunk
	for c := range v.chunks() {
		if c != last {
			memory += int64(c.Resident())
			if c.Spilled() {
				disk += int64(c.Len())
			}
		}
		last = c
	}
	return memory, disk
}
