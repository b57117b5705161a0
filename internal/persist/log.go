// Package persist keeps one node's keyspace on disk: it commits the engine's
// batches to the store, and takes checkpoints, which keep the log short, spill
// chunks out of memory and give dead space back.
//
// Invariants:
//   - A checkpoint holds only what the log has synced.
//   - Chunks that are not yet spilled came through the log since the last
//     checkpoint, so bounding the log bounds them, at a restart too.
//   - A chunk file is removed only once no durable checkpoint names it and no
//     snapshot can read it.
package persist

import (
	"cmp"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/store"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/wal"
)

var errAborted = errors.New("the server was aborted")

// Log is the [engine.Log] of a single node, and the disk of a node in a cluster.
type Log struct {
	fs      vfs.FS
	engine  *engine.Engine
	tx      *keyspace.Tx // only for what any goroutine may call
	store   *store.Store
	cache   *chunk.Cache
	aborted atomic.Bool
	// replica is nil on a single node.
	replica Replica

	checkpoints checkpoints
	policy      policy
	pace        pace
	room        room
	ballast     ballast

	mu       sync.Mutex // serialises Append and Sync
	unsynced bool
	syncDue  bool // a timer is set for appendfsync everysec
	closed   bool
	err      error // of the write or sync that failed, which is final
}

// Open loads the data folder into tx, which belongs to e.
func Open(fs vfs.FS, e *engine.Engine, tx *keyspace.Tx) (l *Log, err error) {
	cfg := e.Config()
	l = &Log{fs: fs, engine: e, tx: tx, cache: chunk.NewCache(fs, cfg.Dir)}
	l.ballast.fs, l.ballast.path = fs, filepath.Join(cfg.Dir, "millrace-reserve")
	l.pace.eased.L = &l.pace.mu
	l.cache.SetBudget(cfg.ChunkCacheBytes, cfg.ChunkCacheBytes)
	tx.SpillTo(l.cache)
	restored := func(files []chunk.File) error { return l.restored(tx, files) }
	options := store.Options{PreparedBytes: cfg.LogPrepareBytes, Restored: restored, MakeRoom: l.makeRoom}
	if l.store, err = store.Open(fs, cfg.Dir, options, tx.Replay); err != nil {
		return nil, err
	}
	left, err := l.cache.SweepUntil(func() bool { return true }) // the rest goes in the background
	if err := cmp.Or(err, l.ballast.remove()); err != nil {
		return nil, vfs.Close(l.store, err)
	}
	l.checkpoints.unswept.Store(left)
	l.checkpoints.wasteful.Store(l.cache.Wasteful())
	l.policy.observe(tx.Size())
	l.survey()
	return l, nil
}

// restored is called once tx holds the checkpoint.
func (l *Log) restored(tx *keyspace.Tx, files []chunk.File) error {
	snapshot := tx.Snapshot()
	defer snapshot.Release()
	snapshot.Saved() // so that the next checkpoint can be a delta
	l.policy.saved(snapshot.Measured, 0, true)
	return l.cache.Restored(files)
}

// Start begins the periodic work, once the engine is running.
func (l *Log) Start() { l.scheduleTick() }

// Last implements [engine.Log].
func (l *Log) Last() uint64 { return l.store.Log().End().Index }

// Commit implements [engine.Log].
func (l *Log) Commit(effects []byte) (position uint64, err error) {
	position = l.Last() + 1
	return position, l.Append(wal.Record{Index: position, Payload: effects})
}

// Append writes records and syncs them, as appendfsync says.
func (l *Log) Append(records ...wal.Record) error {
	l.pace.wait(l.store.LogBytes)
	if err := l.append(records); err != nil {
		return err
	}
	// Looking this often costs nothing, and the reserve covers what comes between.
	logBytes := l.store.LogBytes()
	if logBytes-l.room.surveyedAt.Load() > l.policy.stepBytes.Load()/64 || l.Room() != nil {
		l.survey()
	}
	if logBytes > l.policy.logLimit() {
		l.checkpointIfAble()
	}
	return nil
}

func (l *Log) append(records []wal.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.aborted.Load() {
		return errAborted
	}
	for i := 0; i < len(records) && l.err == nil; i++ {
		l.err = l.store.Log().Append(records[i])
	}
	l.unsynced = true
	switch fsync := l.engine.Config().AppendFsync; {
	case fsync == config.FsyncAlways:
		l.sync()
	case fsync == config.FsyncEverySec && !l.syncDue:
		l.syncDue = true
		l.engine.Clock.AfterFunc(time.Second, l.syncOnTimer)
	}
	return l.err
}

func (l *Log) syncOnTimer() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.syncDue = false
	l.sync() // the next Commit reports a failure
}

// Sync makes what has been committed survive power loss, whatever appendfsync says.
func (l *Log) Sync() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sync()
	return l.err
}

func (l *Log) sync() {
	if l.unsynced && l.err == nil && !l.closed && !l.aborted.Load() {
		l.unsynced, l.err = false, l.store.Log().Sync()
	}
}

// Abort makes the log touch no file again, as if the process had died.
func (l *Log) Abort() { l.aborted.Store(true) }

// Close gives up any checkpoint and closes the store. The engine has stopped.
func (l *Log) Close() error {
	l.checkpoints.stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sync()
	if l.closed = true; l.aborted.Load() {
		return nil
	}
	l.closeRoom()
	if l.err != nil {
		_ = l.store.Close() // it can only repeat the failure
		return l.err
	}
	return l.store.Close()
}
