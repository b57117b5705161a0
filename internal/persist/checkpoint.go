package persist

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/store"
)

const (
	// tickInterval is how often the log looks for work that no write brings on.
	tickInterval = time.Second
	// retryAfter spaces out the attempts that follow a failed checkpoint.
	retryAfter = 5 * time.Second
	// maxMoveBytes bounds what one checkpoint compacts, since writers may wait for it.
	maxMoveBytes = 128 << 20
	// minHeadStart is what writers may add before a checkpoint has made progress.
	minHeadStart = 8 << 20
)

// checkpoints is the state of the one background worker.
type checkpoints struct {
	taken     atomic.Int64
	notBefore atomic.Int64 // a reading of Clock.Elapsed; 0 unless the last one failed
	logAtTick atomic.Int64
	wasteful  atomic.Bool // chunk files wait to be compacted
	unswept   atomic.Bool // or to be removed

	// held keeps the worker from running while the data is being replaced.
	held     atomic.Bool
	running  atomic.Bool
	worker   sync.WaitGroup
	mu       sync.Mutex
	asked    bool // a client has asked for a checkpoint, which has not ended
	stopped  bool
	stopTick func() bool
}

func (c *checkpoints) failing() bool { return c.notBefore.Load() != 0 }

func (c *checkpoints) stop() {
	c.mu.Lock()
	if c.stopped = true; c.stopTick != nil {
		c.stopTick()
	}
	c.mu.Unlock()
	c.worker.Wait()
}

func (l *Log) scheduleTick() {
	c := &l.checkpoints
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stopped {
		c.stopTick = l.engine.Clock.AfterFunc(tickInterval, l.tick)
	}
}

func (l *Log) tick() {
	var size keyspace.Size
	defer l.scheduleTick()
	if l.engine.Do(func(tx *keyspace.Tx) error { size = tx.Size(); return nil }) != nil {
		return
	}
	l.policy.observe(size)
	l.survey()
	c, logBytes := &l.checkpoints, l.store.LogBytes()
	// An early checkpoint costs an idle server nothing, and helps a full one.
	early := (c.logAtTick.Swap(logBytes) == logBytes || l.Room() != nil) && l.policy.worthwhile(logBytes)
	switch {
	case early, logBytes > l.policy.logLimit(), l.policy.slowToReplay(), l.policy.resized(l.cache.Stats().Files > 0), c.wasteful.Load(), c.failing():
		l.checkpointIfAble()
	case c.unswept.Load():
		l.inBackground(func() error { return l.sweep(0) })
	}
}

func (l *Log) checkpointIfAble() {
	if c := &l.checkpoints; !c.running.Load() && int64(l.engine.Clock.Elapsed()) >= c.notBefore.Load() {
		l.inBackground(l.checkpoint)
	}
}

// ask takes a checkpoint after whatever the worker is doing. It reports false
// if one that was asked for earlier has not ended.
func (l *Log) ask() bool {
	c := &l.checkpoints
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.asked {
		return false
	}
	c.asked = true
	l.launch(l.checkpoint)
	return true
}

// inBackground runs work unless the worker is busy.
func (l *Log) inBackground(work func() error) {
	l.checkpoints.mu.Lock()
	defer l.checkpoints.mu.Unlock()
	l.launch(work)
}

// launch is inBackground for a caller that holds the lock.
func (l *Log) launch(work func() error) {
	c := &l.checkpoints
	if c.stopped || c.held.Load() || c.running.Swap(true) {
		return
	}
	answers := c.asked
	c.worker.Go(func() {
		l.report(work())
		l.survey()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.running.Store(false)
		if c.asked = c.asked && !answers; c.asked {
			l.launch(l.checkpoint)
		}
	})
}

func (c *checkpoints) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running.Load()
}

func (l *Log) report(err error) {
	if err == nil {
		l.checkpoints.notBefore.Store(0)
	} else if l.interrupted() == nil && !errors.Is(err, engine.ErrDeposed) && !errors.Is(err, engine.ErrLoading) {
		l.engine.Logger.Error("checkpoint failed; the log keeps everything meanwhile", "error", err)
		l.checkpoints.notBefore.Store(int64(l.engine.Clock.Elapsed() + retryAfter))
	}
}

func (l *Log) interrupted() error {
	if l.aborted.Load() || l.engine.Stopping() || l.checkpoints.held.Load() && l.checkpoints.running.Load() {
		return engine.ErrStopping
	}
	return nil
}

// checkpoint takes one, and more while much space is still to be had by compacting.
func (l *Log) checkpoint() error {
	for {
		snapshot, index, err := l.engine.Snapshot()
		if err != nil {
			return err
		}
		at := store.Point{Mark: l.store.Log().After(index)}
		if l.replica != nil {
			at.Cluster = l.replica.Describe(index)
		}
		if err = l.save(snapshot, at); err == nil {
			err = l.reclaim(l.dispensable(index))
		}
		snapshot.Release()
		if s := l.cache.Stats(); err != nil || !l.checkpoints.wasteful.Load() || s.FileBytes-s.LiveBytes < maxMoveBytes {
			return err
		}
	}
}

// save makes snapshot the checkpoint.
func (l *Log) save(snapshot *keyspace.Snapshot, at store.Point) error {
	if l.replica == nil { // a replica applies only what it has synced
		if err := l.Sync(); err != nil {
			return err
		}
	}
	headStart := min(max(l.policy.stepBytes.Load(), minHeadStart), l.room.freeBytes.Load()/4)
	l.pace.begin(l.store.LogBytes() + headStart)
	defer l.pace.end()

	delta := snapshot.HasDelta() && l.policy.wantsDelta(l.store.Chain())
	var files []chunk.File
	var cost int64
	err := l.store.Checkpoint(at, delta, func(emit func([]byte) error) (_ []chunk.File, err error) {
		wrote := l.LeaveRoom()
		spill := l.cache.Spill(min(maxMoveBytes, l.room.freeBytes.Load()/4), func(bytes int) error {
			// Half, so that each checkpoint leaves less behind than it found.
			l.pace.allow(int64(bytes) / 2)
			return cmp.Or(l.interrupted(), wrote(bytes))
		})
		cost, err = snapshot.Checkpoint(delta, spill, func(effects []byte) error {
			l.pace.allow(int64(len(effects)))
			if err := cmp.Or(l.interrupted(), wrote(len(effects))); err != nil {
				return err
			}
			return emit(effects)
		})
		if files, err = spill.Finish(err); err != nil {
			return nil, err
		}
		return files, l.interrupted()
	})
	if err != nil {
		return err
	}
	l.pace.end()
	snapshot.Saved()
	l.cache.Published(files)
	l.policy.saved(snapshot.Measured, cost, !delta)
	l.checkpoints.taken.Add(1)
	l.checkpoints.wasteful.Store(l.cache.Wasteful())
	return nil
}

// reclaim cuts the log after index, and removes what else the checkpoint has made
// needless. The caller still holds its snapshot.
func (l *Log) reclaim(index uint64) error {
	if err := l.store.Reclaim(index); err != nil {
		return err
	}
	return l.sweep(1)
}

// sweep removes dead chunk files, unless someone else's snapshot, such as that
// of a BGSAVE, may still read them.
func (l *Log) sweep(ownSnapshots int) error {
	inUse := l.tx.Snapshots() > ownSnapshots
	if l.checkpoints.unswept.Store(inUse); inUse {
		return nil
	}
	// Removing gigabytes takes seconds, for which the next checkpoint cannot wait.
	left, err := l.cache.SweepUntil(func() bool { return l.interrupted() != nil || l.store.LogBytes() > l.policy.logLimit() })
	l.checkpoints.unswept.Store(left)
	return err
}
