package persist

import (
	"log/slog"
	"testing"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

func TestOpenSnapshotKeepsDeadChunkFiles(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const elementBytes = 1 << 20
	disk, tx, key := memfs.New(1), keyspace.New(config.Default(), 1), []byte("q")
	tx.Config.LogPrepareBytes = 0
	l, err := Open(disk, engine.New(tx, clock.System(), slog.New(slog.DiscardHandler)), tx)
	check(err)
	tx.Mode.Write = true
	q, err := tx.List(key)
	check(err)
	q.Push(list.Tail, make([]byte, elementBytes))
	check(l.Seed(tx))

	backup := tx.Snapshot()
	tx.Delete(key)
	check(l.Seed(tx))
	check(backup.Dump(func([]byte) error { return nil }))
	if read := l.cache.Stats().ReadBytes; read < elementBytes {
		t.Errorf("the snapshot read %d bytes from disk", read)
	}

	backup.Release()
	check(l.sweep(0))
	check(l.Close())
	if used := disk.UsedBytes(); used >= elementBytes {
		t.Errorf("%d bytes are still in use", used)
	}
}
