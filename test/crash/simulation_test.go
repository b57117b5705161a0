package crash

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// diskBytes gives the log its smallest segments, so that they are often recycled.
const diskBytes = 4 << 20

type simulation struct {
	t        *testing.T
	seed     uint64
	planted  bug
	config   *config.Config
	commands *gen.Generator
	dumped   string // the latest DUMP payload
	clock    *clock.Fake
	inTimer  error // a finding, which cannot unwind through the clock
	process  *process
	state    state
	// The disk is full, and cramped for as long as the node may think so.
	full, cramped bool
	// One commit in so many has a fault at its sync, where it matters most.
	commitOdds int
	// checkpointTurn lets a checkpoint make one call, and is closed while a node starts or stops.
	checkpointTurn chan struct{}

	mu       sync.Mutex // guards the rest against the node, unless that is at rest
	random   *rand.Rand
	disk     *memfs.FS
	action   action
	faultIn  int // calls to the disk
	lateCall func() error
	diary    []string
	counts   map[string]int
}

func newSimulation(t *testing.T, seed uint64, planted bug) *simulation {
	families := gen.Families()
	family := families[seed%uint64(len(families))]
	s := &simulation{
		t: t, seed: seed, planted: planted, config: config.Default(), commands: gen.New(family, seed, gen.MillraceOnly),
		clock: servertest.NewClock(), random: rand.New(rand.NewPCG(seed, 1)), disk: memfs.New(seed),
		checkpointTurn: make(chan struct{}), counts: map[string]int{},
	}
	s.disk.SetCapacity(diskBytes)
	s.commitOdds = []int{1000, 6, 50}[seed%3]
	for _, setting := range [][]string{
		{"log-prepare-bytes", "0"}, {"checkpoint-log-bytes", "32kb", "128kb"}, {"chunk-bytes", "64", "256"}, {"chunk-cache-bytes", "0", "0", "1mb"},
	} {
		value := setting[1+s.random.IntN(len(setting)-1)]
		if s.note("%s %s", setting[0], value); s.config.Set(setting[0], value) != nil {
			t.Fatalf("%s cannot be %s", setting[0], value)
		}
	}
	return s
}

func (s *simulation) note(format string, args ...any) {
	s.diary = append(s.diary, fmt.Sprintf("%.300s", fmt.Sprintf(format, args...)))
}

func (s *simulation) run(steps int) {
	s.restart([]state{s.recover(s.disk.Clone(), s.clock.Now())})
	for range steps {
		if s.cramped && !s.full {
			s.pass(time.Second) // the node looks at the disk again
			s.cramped = false
		}
		s.armFault(25, 20)
		switch n := s.random.IntN(100); {
		case n < 8:
			s.pass(s.upTo(s.upTo(4 * time.Second)))
		case n < 11:
			d := s.upTo(s.upTo(s.upTo(time.Minute))) * time.Duration(1-2*s.random.IntN(2))
			s.note("the clock jumps by %v", d)
			s.counts["clock jumps"]++
			s.clock.Step(d)
		case n < 13, n < 17 && s.full:
			s.setFull(!s.full)
		case n >= 50 && s.full:
			s.disk.SetCapacity(s.disk.UsedBytes()) // it takes what the node has freed, too
		case n == 20:
			s.send("a", []string{"BGREWRITEAOF"})
		case n == 21:
			s.note("clean stop")
			s.act(func() { s.releaseCheckpoint(); _ = s.process.Close() }) // it fails if a fault is due
		case n < 50:
			s.act(func() {
				for calls := s.random.IntN(8); calls > 0 && s.advanceCheckpoint(); calls-- {
				}
			})
		}
		s.perform(s.commands.Next())
	}
}

func (s *simulation) pass(d time.Duration) {
	s.note("%v pass", d)
	if s.clock.Advance(d); s.inTimer != nil {
		failf("%w", s.inTimer)
	}
}

func (s *simulation) upTo(d time.Duration) time.Duration {
	return 1 + time.Duration(s.random.Int64N(int64(d)))
}

// armFault, one time in so many, has one of the next calls to the disk fail or lose power.
func (s *simulation) armFault(odds, calls int) {
	if s.faultIn <= 0 && s.random.IntN(odds) == 0 {
		s.faultIn = 1 + s.random.IntN(calls)
	}
}

// setFull has another program take nearly all the free space, or give it back.
func (s *simulation) setFull(full bool) {
	capacity := int64(diskBytes)
	if s.full = full; full {
		capacity = s.disk.UsedBytes() + s.random.Int64N(1+s.random.Int64N(64))*vfs.BlockBytes
		s.cramped = true
		s.note("the disk fills")
	}
	s.disk.SetCapacity(capacity)
}

func (s *simulation) perform(step gen.Step) {
	commands := step.Commands
	for _, args := range commands {
		if i := slices.Index(args, gen.LatestDump); i >= 0 {
			args[i] = s.dumped
		}
	}
	switch n := s.random.IntN(100); {
	case commands[0][0] == "MULTI":
		s.send(step.Conn, commands...)
	case step.Role == gen.Worker && n < 6: // rolled back
		s.send(step.Conn, slices.Concat([][]string{{"MULTI", "ATOMIC"}}, commands, [][]string{{"PING", "too", "many"}, {"EXEC"}})...)
	case step.Role == gen.Worker && n < 12: // in a record of many blocks, or segments
		padding := []string{"SET", "padding", strings.Repeat("x", s.random.IntN(1+s.random.IntN(100_000)))}
		s.send(step.Conn, slices.Concat([][]string{{"MULTI"}, padding}, commands, [][]string{{"DEL", "padding"}, {"EXEC"}})...)
	default:
		if c := s.process.clients[step.Conn]; c != nil && step.Role == gen.Waiter {
			s.act(c.Close) // it may still be blocked
			delete(s.process.clients, step.Conn)
		}
		for _, args := range commands {
			s.send(step.Conn, args)
		}
	}
}

func (s *simulation) send(conn string, commands ...[]string) {
	c := s.connect(s.process, conn, func() { s.action.shown.Store(true) })
	c.replies.take()
	last := len(commands) - 1
	if last > 0 { // a transaction's commands are answered before it runs
		s.act(func() { s.say(c, conn, commands[:last]...) })
	}
	s.act(func() { s.say(c, conn, commands[last]) })
	reply := c.replies.take()
	if strings.Contains(reply, "disk is nearly full") {
		s.counts["refusals for lack of room"]++
	}
	if _, payload, ok := strings.Cut(reply, "\r\n"); ok && reply[0] == '$' && slices.Contains(commands[last], "DUMP") {
		s.dumped = strings.TrimSuffix(payload, "\r\n")
	}
}

func (s *simulation) say(c *client, conn string, commands ...[]string) {
	for _, args := range commands {
		s.note("%s> %.60q", conn, args)
	}
	c.Send(commands...)
}

// advanceCheckpoint reports whether a checkpoint was waiting to make a call.
func (s *simulation) advanceCheckpoint() bool {
	if s.released() {
		return false
	}
	select {
	case s.checkpointTurn <- struct{}{}:
		synctest.Wait()
		return true
	default:
		return false
	}
}

func (s *simulation) released() bool { return isClosed(s.checkpointTurn) }

func (s *simulation) releaseCheckpoint() {
	if !s.released() {
		close(s.checkpointTurn)
		synctest.Wait()
	}
}

// stop ends the process, which touches the disk no more.
func (s *simulation) stop() {
	s.disk, s.faultIn = s.disk.Kill(), 0
	if s.releaseCheckpoint(); s.process != nil {
		s.process.Abort()
	}
}

// steppedClock makes each timer an action.
type steppedClock struct {
	*clock.Fake
	s *simulation
}

func (c steppedClock) AfterFunc(d time.Duration, f func()) func() bool {
	return c.Fake.AfterFunc(d, func() {
		if c.s.inTimer == nil {
			c.s.inTimer = try(func() { c.s.act(func() { go f() }) })
		}
	})
}
