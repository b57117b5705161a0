package persist

import (
	"fmt"
	"io"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Commands returns BGREWRITEAOF. l is nil under appendonly no.
func (l *Log) Commands() []command.Spec {
	return []command.Spec{{
		Name: "bgrewriteaof", Arity: 1, Flags: command.Admin | command.NoScript | command.NoUndo,
		Summary: "Take a checkpoint and cut the log, in the background.",
		Handler: func(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
			if l == nil {
				return resp.Error("ERR there is no log to rewrite under appendonly no")
			}
			if !l.ask() {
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
	c, status := &l.checkpoints, "ok"
	running := c.busy()
	if c.failing() {
		status = "err"
	}
	checkpointBytes, chunks := l.store.Chain().Bytes(), l.cache.Stats()
	fmt.Fprintf(w, "aof_enabled:1\naof_rewrite_in_progress:%d\naof_rewrite_scheduled:0\naof_last_bgrewrite_status:%s\n"+
		"aof_rewrites:%d\naof_last_write_status:ok\naof_current_size:%d\naof_base_size:%d\n",
		bit(running), status, c.taken.Load(), checkpointBytes+l.store.LogBytes(), checkpointBytes)
	fmt.Fprintf(w, "chunk_cache_bytes:%d\nchunk_read_bytes:%d\nchunk_files:%d\nchunk_file_bytes:%d\nchunk_file_live_bytes:%d\n"+
		"disk_free_bytes:%d\ndisk_nearly_full:%d\n",
		chunks.CachedBytes, chunks.ReadBytes, chunks.Files, chunks.FileBytes, chunks.LiveBytes,
		l.room.freeBytes.Load(), bit(l.room.diskFull.Load()))
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
