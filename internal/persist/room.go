package persist

import (
	"sync"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	errDiskFull = resp.Error("OOM command not allowed when the disk is nearly full: remove data or free space")
	errFailing  = resp.Error("MISCONF command not allowed while checkpoints keep failing: see the server's log")

	// leastBudget is what maxmemory leaves to chunks at worst, so that a full
	// keyspace does not bring a checkpoint for every write.
	leastBudget = 4 << 20
)

// room is what the last survey found.
type room struct {
	mu         sync.Mutex   // serialises surveys
	surveyedAt atomic.Int64 // the size of the log then
	freeBytes  atomic.Int64
	diskFull   atomic.Bool
	overgrown  atomic.Bool // checkpoints fail, and unspilled chunks may be piling up
}

// Room implements [engine.Log].
func (l *Log) Room() error {
	switch {
	case l.room.diskFull.Load():
		return errDiskFull
	case l.room.overgrown.Load():
		return errFailing
	}
	return nil
}

// survey shares out memory and disk according to the settings and what is left.
func (l *Log) survey() {
	r, cfg := &l.room, l.engine.Config()
	r.mu.Lock()
	defer r.mu.Unlock()
	if free, err := l.fs.FreeBytes(cfg.Dir); err == nil { // or the last figure stands
		r.freeBytes.Store(free)
	}
	free, logBytes := r.freeBytes.Load(), l.store.LogBytes()
	r.surveyedAt.Store(logBytes)

	budget := cfg.ChunkCacheBytes
	if cfg.MaxMemoryBytes > 0 {
		budget = min(budget, max(cfg.MaxMemoryBytes-l.policy.residentBytes(), leastBudget))
	}
	l.cache.SetBudget(budget, logBytes)

	// The next checkpoint may write this much before it frees anything.
	rewrite := logBytes + l.store.Chain().Bytes()
	space := free + rewrite + l.cache.Stats().FileBytes
	l.policy.stepBytes.Store(min(cfg.CheckpointLogBytes, budget/4, space/32))
	r.overgrown.Store(l.checkpoints.failing() && logBytes > max(4*l.policy.logLimit(), budget))

	reserve := max(min(cfg.DiskReserveBytes, space/8), 2*l.store.SegmentBytes())
	switch full := free < reserve+rewrite; {
	case full == r.diskFull.Swap(full):
	case full:
		l.engine.Logger.Warn("the disk is nearly full: commands that add data are refused", "dir", cfg.Dir, "free_bytes", free)
	default:
		l.engine.Logger.Info("the disk has room again", "dir", cfg.Dir, "free_bytes", free)
	}
}
