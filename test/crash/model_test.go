package crash

import (
	"runtime"
	"strings"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

const crashPoints = "crash points"

// A state is all that a client could read at one moment. Keys expire, so a disk
// can be compared with it only at that moment.
type state struct {
	digest servertest.Digest
	at     time.Time
}

type crashPoint struct {
	disk  *memfs.FS
	after string // which call
	shown bool   // whether a client had heard of the action before the next call
}

// action is what has happened since the node was last at rest.
type action struct {
	points    []*crashPoint
	logWrites int
	written   *memfs.FS // the disk after the last of them
	// died is set if the power was cut, and logFailed if the node must exit.
	died, logFailed  bool
	shown, readChunk atomic.Bool
}

func (a *action) closePoint() {
	if n := len(a.points); n > 0 {
		a.points[n-1].shown = a.shown.Load()
	}
}

// act does one thing to the running node, and checks each crash point on the way.
func (s *simulation) act(do func()) {
	a, before := &s.action, s.state
	*a = action{}
	do()
	s.rest()
	if a.logFailed && !s.process.exiting() {
		failf("the node goes on after its log has failed")
	}
	// A command that waits for a chunk gives up its turn, so there may have been
	// states that nobody could read.
	unseen := a.readChunk.Load() && a.logWrites > 1

	down := func() bool { return a.died || s.process.exiting() }
	if !down() && a.logWrites > 0 {
		err := try(func() { s.state = s.read(s.process, s.clock) })
		if s.rest(); err != nil && !down() { // reading may log an expiry, and so meet a fault
			failf("%w", err)
		}
	}
	if down() && a.written != nil { // nobody has read the outcome, but the log was given it
		s.state = s.recover(a.written.Clone(), s.clock.Now())
	}
	a.closePoint()
	allowed := func(shown bool) []state {
		switch {
		case unseen:
			return nil
		case shown:
			return []state{s.state}
		}
		return []state{s.state, before}
	}
	for _, point := range a.points {
		s.check(point, allowed(point.shown))
	}
	if down() {
		s.restart(allowed(a.shown.Load()))
	}
}

// rest returns once the node has nothing to do but a checkpoint's next call.
func (s *simulation) rest() {
	// On a full disk writers wait for the checkpoint, so it is not held up.
	for synctest.Wait(); s.cramped && s.advanceCheckpoint(); {
	}
}

// restart ends the process, and starts another, which must hold an allowed state.
func (s *simulation) restart(allowed []state) {
	for a := &s.action; ; {
		if s.stop(); s.random.IntN(2) == 0 {
			s.note("kill -9")
			s.disk = s.disk.Kill()
		} else {
			s.note("power cut")
			s.disk = s.disk.PowerLoss()
		}
		s.counts["restarts"]++
		*a, s.lateCall = action{}, nil
		s.armFault(4, 10)
		armed := s.faultIn > 0
		p, err := s.start(watchedDisk{s.disk, s}, steppedClock{s.clock, s})
		struck := armed && s.faultIn <= 0
		if s.faultIn = 0; err == nil {
			s.process = p
		} else if !struck && !s.full {
			failf("the node does not start: %w", err)
		}
		for _, point := range a.points {
			s.check(point, allowed)
		}
		if s.setFull(false); err == nil && !a.died {
			break
		}
	}
	s.check(&crashPoint{disk: s.disk.Clone(), after: "starting"}, allowed)
	s.state = s.read(s.process, s.clock)
	// What it has now shown must last, though it may have come from the page cache.
	s.check(&crashPoint{disk: s.disk.Clone(), after: "the first read"}, []state{s.state})
	synctest.Wait()
	s.checkpointTurn = make(chan struct{})
}

func (s *simulation) read(p *process, clk clock.Clock) state {
	return state{s.connect(p, "reader", func() {}).FullDigest(), clk.Now()}
}

// recover returns what a node that starts on disk holds.
func (s *simulation) recover(disk *memfs.FS, at time.Time) state {
	// A stopped node's sync.Pools keep all of it through two collections, so a
	// heap that paced itself would grow without end.
	if s.counts["starts"]++; s.counts["starts"]%32 == 0 {
		runtime.GC()
	}
	clk := clock.NewFake(at)
	disk.SetCapacity(diskBytes)
	p, err := s.start(disk, clk)
	if err != nil {
		failf("a node does not start: %w", err)
	}
	defer p.Abort()
	return s.read(p, clk)
}

// check cuts the power at a point. With no states, any that can be read is allowed.
func (s *simulation) check(point *crashPoint, allowed []state) {
	disk := point.disk.PowerLoss()
	var got state
	var diffs []string
	err := try(func() {
		if len(allowed) == 0 {
			s.counts["points with no state to compare"]++
			s.recover(disk, s.clock.Now())
			return
		}
		s.counts[crashPoints]++
		for _, want := range allowed {
			if !got.at.Equal(want.at) {
				got = s.recover(disk.Clone(), want.at)
			}
			diff := got.digest.Diff(want.digest)
			if diff == "" {
				return
			}
			diffs = append(diffs, diff)
		}
		failf("the data is wrong:\n%s", strings.Join(diffs, "\nor\n"))
	})
	if err != nil {
		failf("power cut after %s: %w", point.after, err)
	}
}
