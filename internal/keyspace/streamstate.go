package keyspace

import "github.com/millrace-mq/millrace/internal/ds/stream"

// StreamStats counts what groups' policies have done since the start.
type StreamStats struct {
	Redelivered  int64
	DeadLettered int64
	// Lost counts entries that fell due after XDEL or a trim had removed them.
	Lost int64
}

// StreamStats returns the counts, which the caller may reset.
func (tx *Tx) StreamStats() *StreamStats { return &tx.streamState().stats }

func (tx *Tx) countStream(counter *int64, n int) {
	*counter += int64(n)
	if n > 0 && tx.undoable() {
		tx.onUndo(func() { *counter -= int64(n) })
	}
}

// streamIndex is what a database knows of its streams beyond their keys.
type streamIndex struct {
	captures captures

	// Only in the metadata's database, which is never replaced:
	stats  StreamStats
	page   []stream.Entry // scratch
	ids    []stream.ID    // scratch
	fields [][]byte       // scratch
	// replayed would else be allocated for each effect.
	replayed Stream
}

func (tx *Tx) streamState() *streamIndex { return &tx.dbs[0].streams }
