package keyspace

import (
	"bytes"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/effect"
)

// chunks is the [chunk.Loader] of a Tx.
type chunks struct{ chunk.Memory }

// chunk appends a sealed chunk as an operand of the effect being dumped.
func (d *dumper) chunk(w *effect.Writer, c *chunk.Chunk) error {
	data, err := d.tx.loader().Load(c)
	w.Bytes(data)
	return err
}

// readChunk reads the operand that [dumper.chunk] wrote. It may not load the
// chunk, so whatever a value needs to index it is dumped beside it.
func (tx *Tx) readChunk(r *effect.Reader) (*chunk.Chunk, error) {
	return chunk.Seal(bytes.Clone(r.Bytes())), r.Err()
}
