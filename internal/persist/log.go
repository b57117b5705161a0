// Package persist keeps one node's keyspace on disk: it commits the engine's
// batches to the store, and takes checkpoints so that the log stays short.
package persist

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/store"
	"github.com/millrace-mq/millrace/internal/vfs"
)

var errAborted = errors.New("the server was aborted")

// Log is the [engine.Log] of a single node.
type Log struct {
	engine  *engine.Engine
	store   *store.Store
	aborted atomic.Bool
	checkpoints

	mu       sync.Mutex // serialises Append and Sync
	unsynced bool
	closed   bool
	err      error // of the write or sync that failed, which is final
}

// Open loads the data folder into tx, which belongs to e.
func Open(fs vfs.FS, e *engine.Engine, tx *keyspace.Tx) (*Log, error) {
	s, err := store.Open(fs, e.Config().Dir, store.Options{}, tx.Replay)
	if err != nil {
		return nil, err
	}
	return &Log{engine: e, store: s}, nil
}

// Last implements [engine.Log].
func (l *Log) Last() uint64 { return l.store.Last() }

// Room implements [engine.Log].
func (l *Log) Room() error { return nil }

// Commit implements [engine.Log].
func (l *Log) Commit(index uint64, effects []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.aborted.Load() {
		return errAborted
	}
	if l.err == nil {
		l.err = l.store.Append(index, effects)
	}
	first := !l.unsynced
	l.unsynced = true
	cfg := l.engine.Config()
	switch {
	case cfg.AppendFsync == config.FsyncAlways:
		l.sync()
	case cfg.AppendFsync == config.FsyncEverySec && first:
		l.engine.Clock.AfterFunc(time.Second, func() { _ = l.Sync() }) // the next Commit reports a failure
	}
	if l.checkpointDue(cfg) {
		l.startCheckpoint()
	}
	return l.err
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
		l.unsynced, l.err = false, l.store.Sync()
	}
}

// Abort makes the log touch no file again, as if the process had died.
func (l *Log) Abort() { l.aborted.Store(true) }

// Close gives up any checkpoint and closes the store. The engine has stopped.
func (l *Log) Close() error {
	l.stopCheckpoints()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sync()
	if l.closed = true; l.aborted.Load() {
		return nil
	}
	return errors.Join(l.err, l.store.Close())
}
