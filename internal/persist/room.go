package persist

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"syscall"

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
	mu         sync.Mutex // serialises surveys
	closed     bool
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

// Fits reports whether the log can grow by so much, and still go round.
func (l *Log) Fits(bytes int64) bool {
	grown := max(0, l.store.LogBytes()-max(0, l.room.surveyedAt.Load()))
	return l.room.freeBytes.Load()+l.ballast.bytes.Load()-grown-bytes > l.store.SegmentBytes()
}

// survey shares out memory and disk according to the settings and what is left.
func (l *Log) survey() {
	r, cfg := &l.room, l.engine.Config()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || l.aborted.Load() {
		return
	}
	if free, err := l.fs.FreeBytes(cfg.Dir); err == nil { // or the last figure stands
		r.freeBytes.Store(free)
	}
	free, logBytes := r.freeBytes.Load(), l.store.LogBytes()
	r.surveyedAt.Store(logBytes)

	budget := cfg.Fit(cfg.ChunkCacheBytes)
	if limit := cfg.DataLimit(); limit > 0 {
		budget = min(budget, max(limit-l.policy.residentBytes(), leastBudget))
	}
	l.cache.SetBudget(budget, logBytes)

	// The next checkpoint may write this much before it frees anything.
	rewrite := logBytes + l.store.Chain().Bytes()
	data, segment := rewrite+l.cache.Stats().FileBytes, l.store.SegmentBytes()
	available := free + l.ballast.bytes.Load()
	l.policy.stepBytes.Store(min(cfg.CheckpointLogBytes, budget/4, (available+data)/32, available/4))
	r.overgrown.Store(l.checkpoints.failing() && logBytes > max(4*l.policy.logLimit(), budget))

	reserve := max(min(cfg.DiskReserveBytes, (available+data)/8), 4*segment)
	full := available < reserve+rewrite
	if full || data == 0 {
		l.ballast.hold(0)
	} else {
		// Two segments let the log go round, and the rest is for a checkpoint.
		l.ballast.hold(min(reserve/2, 2*segment+min(data, 6*segment)))
	}
	switch {
	case full == r.diskFull.Swap(full):
	case full:
		l.engine.Logger.Warn("the disk is nearly full: commands that add data are refused", "dir", cfg.Dir, "free_bytes", available)
	default:
		l.engine.Logger.Info("the disk has room again", "dir", cfg.Dir, "free_bytes", available)
	}
}

// closeRoom ends surveys and gives the ballast back.
func (l *Log) closeRoom() {
	l.room.mu.Lock()
	defer l.room.mu.Unlock()
	l.room.closed = true
	l.ballast.hold(0)
}

// makeRoom is called when the log has found the disk full without warning.
func (l *Log) makeRoom() {
	l.ballast.hold(0)
	l.room.surveyedAt.Store(math.MinInt32) // so that this commit looks again
}

// LeaveRoom returns a function that a checkpoint or a save tells of what it
// writes. It fails before they take the last of the disk from the log, which
// is nil under appendonly no.
func (l *Log) LeaveRoom() func(bytes int) error {
	if l == nil {
		return func(int) error { return nil }
	}
	segment := l.store.SegmentBytes()
	unsurveyed := segment // so that the first write looks too
	return func(bytes int) error {
		if unsurveyed += int64(bytes); unsurveyed < segment/4 {
			return nil
		}
		unsurveyed = 0
		if l.survey(); l.room.freeBytes.Load()-int64(bytes) < segment/2 {
			return fmt.Errorf("leave room for the log in %s: %w", l.engine.Config().Dir, syscall.ENOSPC)
		}
		return nil
	}
}
