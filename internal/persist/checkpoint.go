package persist

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// retryAfter spaces out the attempts that follow a failed checkpoint.
const retryAfter = 5 * time.Second

type checkpoints struct {
	running   atomic.Bool
	worker    sync.WaitGroup
	taken     atomic.Int64
	notBefore atomic.Int64 // a reading of Clock.Elapsed; 0 unless the last one failed
}

// checkpointDue waits for the log to outgrow the last checkpoint, so that
// checkpoints cost a bounded share of what is written.
func (l *Log) checkpointDue(cfg *config.Config) bool {
	return !l.running.Load() && l.store.LogBytes() > max(cfg.CheckpointLogBytes, 2*l.store.CheckpointBytes()) &&
		int64(l.engine.Clock.Elapsed()) >= l.notBefore.Load()
}

// startCheckpoint reports false if one is running already.
func (l *Log) startCheckpoint() bool {
	if l.running.Swap(true) {
		return false
	}
	l.worker.Go(func() {
		defer l.running.Store(false)
		if err := l.checkpoint(); err == nil {
			l.taken.Add(1)
			l.notBefore.Store(0)
		} else if !l.engine.Stopping() {
			l.engine.Logger.Error("checkpoint failed; the log keeps everything meanwhile", "error", err)
			l.notBefore.Store(int64(l.engine.Clock.Elapsed() + retryAfter))
		}
	})
	return true
}

func (l *Log) stopCheckpoints() { l.worker.Wait() }

func (l *Log) checkpoint() error {
	snapshot, index, err := l.engine.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Release()
	if err := l.Sync(); err != nil {
		return err
	}
	return l.store.Checkpoint(index, func(emit func(effects []byte) error) error {
		return snapshot.Dump(func(effects []byte) error {
			if l.engine.Stopping() {
				return engine.ErrStopping
			}
			return emit(effects)
		})
	})
}

// Commands returns BGREWRITEAOF. l is nil under appendonly no.
func (l *Log) Commands() []command.Spec {
	return []command.Spec{{
		Name: "bgrewriteaof", Arity: 1, Flags: command.Admin | command.NoScript | command.NoUndo,
		Summary: "Take a checkpoint and cut the log, in the background.",
		Handler: func(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
			if l == nil {
				return resp.Error("ERR there is no log to rewrite under appendonly no")
			}
			if !l.startCheckpoint() {
				return resp.Error("ERR Background append only file rewriting already in progress")
			}
			w.Status("Background append only file rewriting started")
			return nil
		},
	}}
}

// Info writes the log's lines of INFO persistence. l is nil under appendonly no.
func (l *Log) Info(w io.Writer) {
	if l == nil {
		fmt.Fprint(w, "aof_enabled:0\naof_rewrite_in_progress:0\naof_rewrite_scheduled:0\n")
		return
	}
	running, status := 0, "ok"
	if l.running.Load() {
		running = 1
	}
	if l.notBefore.Load() != 0 {
		status = "err"
	}
	fmt.Fprintf(w, "aof_enabled:1\naof_rewrite_in_progress:%d\naof_rewrite_scheduled:0\naof_last_bgrewrite_status:%s\n"+
		"aof_rewrites:%d\naof_last_write_status:ok\naof_current_size:%d\naof_base_size:%d\n",
		running, status, l.taken.Load(), l.store.CheckpointBytes()+l.store.LogBytes(), l.store.CheckpointBytes())
}
