package test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
)

// TestReplay checks that a power cut changes nothing that can be read.
func TestReplay(t *testing.T) {
	t.Parallel()
	forEachFamily(t, gen.MillraceOnly, withFaults, func(t *testing.T, seed uint64, steps []gen.Step) *failure {
		return newHistory(t, seed).play(steps, (*history).do)
	})
}

// TestUndo rolls each step back before it lets it stand.
func TestUndo(t *testing.T) {
	t.Parallel()
	forEachFamily(t, gen.MillraceOnly, withFaults, func(t *testing.T, seed uint64, steps []gen.Step) *failure {
		return newHistory(t, seed).play(steps, (*history).undoThenDo)
	})
}

// The steps that withFaults adds.
const (
	sleep           = "SLEEP"
	restart         = "RESTART"
	awaitCheckpoint = "AWAIT-CHECKPOINT"
)

// withFaults scatters passing time and power cuts among the steps, and
// checkpoints in their second half, so that the first tests the log alone.
func withFaults(seed uint64, steps []gen.Step) []gen.Step {
	random := rand.New(rand.NewPCG(seed, 1))
	var planned []gen.Step
	add := func(args ...string) { planned = append(planned, gen.Step{Conn: "a", Commands: [][]string{args}}) }
	for i := 0; i < len(steps); i++ {
		switch n := random.IntN(100); {
		case n < 8:
			add(sleep, strconv.Itoa(1+random.IntN(1+random.IntN(2000))))
		case n < 10 || i == len(steps)/2:
			add(restart)
		case n < 14 && i > len(steps)/2:
			// Writes in the same pipeline are sure to meet the checkpoint.
			add("BGREWRITEAOF")
			for last := &planned[len(planned)-1]; i+1 < len(steps) && steps[i].Role == gen.Worker && random.IntN(8) > 0; i++ {
				last.Commands = append(last.Commands, steps[i].Commands...)
			}
			if random.IntN(4) > 0 {
				add(awaitCheckpoint)
			}
			if random.IntN(2) > 0 {
				add(restart)
			}
		}
		planned = append(planned, steps[i])
	}
	return planned
}

// history is one life of a server on a fake clock, through all its restarts.
type history struct {
	*driver
	node  *servertest.Node
	clock *clock.Fake
}

func newHistory(t *testing.T, seed uint64) *history {
	options, fake := optionsFor(seed), servertest.NewClock()
	options.Clock = fake
	node := servertest.Start(t, options)
	return &history{newDriver(t, node), node, fake}
}

// play ends with a restart, and passes the generated steps to do.
func (h *history) play(steps []gen.Step, do func(*history, gen.Step) string) *failure {
	defer h.node.Abort()
	for i, step := range slices.Concat(steps, []gen.Step{{Commands: [][]string{{restart}}}}) {
		var problem string
		switch args := step.Commands[0]; args[0] {
		case sleep:
			h.note("a", args...)
			h.clock.Advance(milliseconds(h.t, args[1]))
			h.settle()
		case awaitCheckpoint:
			h.note("a", sleep, "100")
			waitForCheckpoint(h.t, h.control())
		case restart:
			problem = h.leavesDataAlone("a restart", h.restart)
		default:
			problem = do(h, step)
		}
		if problem != "" {
			return &failure{problem, min(i+1, len(steps)), h.sent}
		}
	}
	return nil
}

func (h *history) leavesDataAlone(what string, act func()) (problem string) {
	before := h.control().Digest()
	act()
	if diff := h.control().Digest().Diff(before); diff != "" {
		return what + " changed the data:\n" + diff
	}
	return ""
}

func (h *history) undoThenDo(step gen.Step) (problem string) {
	commands := slices.DeleteFunc(slices.Clone(step.Commands), func(args []string) bool {
		return slices.Contains([]string{"MULTI", "EXEC", "DISCARD", "WATCH", "BGREWRITEAOF"}, args[0])
	})
	if step.Role == gen.Subscriber || len(commands) == 0 {
		return h.do(step)
	}
	var events []event
	doomed := slices.Concat([][]string{{"MULTI", "ATOMIC"}}, commands, [][]string{{"PING", "too", "many"}, {"EXEC"}})
	if problem := h.leavesDataAlone("a rollback", func() { events = h.run(gen.Step{Conn: "u", Commands: doomed}) }); problem != "" {
		return problem
	}
	if last := events[len(events)-1]; last.conn != "u" || !last.Reply.Matches("-EXECABORT …") {
		return "a rollback let this out:\n" + last.String()
	}
	return h.do(step)
}

func waitForCheckpoint(t *testing.T, c *servertest.Client) {
	servertest.Eventually(t, "the checkpoint", func() bool {
		return c.Info("persistence", "aof_rewrite_in_progress") == "0"
	})
}
