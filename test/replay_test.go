package test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
)

// TestReplay checks that a power cut changes nothing that can be read.
func TestReplay(t *testing.T) {
	t.Parallel()
	forEachFamily(t, gen.MillraceOnly, withFaults, keepsItsData)
}

// TestUndo checks that a rollback does not either.
func TestUndo(t *testing.T) {
	t.Parallel()
	forEachFamily(t, gen.MillraceOnly, withRollbacks, keepsItsData)
}

// The steps that withFaults adds.
const (
	sleep            = "SLEEP"
	restart          = "RESTART"
	beginCheckpoint  = "BGREWRITEAOF"
	finishCheckpoint = "FINISH-CHECKPOINT"
)

// withFaults scatters passing time and power cuts among the steps, and
// checkpoints in their second half, so that the first tests the log alone.
func withFaults(seed uint64, steps []gen.Step) []gen.Step {
	random := rand.New(rand.NewPCG(seed, 1))
	var planned []gen.Step
	add := func(args ...string) { planned = append(planned, gen.Step{Conn: "a", Commands: [][]string{args}}) }
	for i, step := range steps {
		switch n, late := random.IntN(100), i > len(steps)/2; {
		case n < 8:
			add(sleep, strconv.Itoa(1+random.IntN(1+random.IntN(2000))))
		case n < 10 || i == len(steps)/2:
			add(restart)
		case n < 15 && late:
			add(beginCheckpoint)
		case n < 18 && late:
			add(finishCheckpoint)
			add(restart)
		}
		planned = append(planned, step)
	}
	return planned
}

// doomed is the connection whose transactions all fail.
const doomed = "u"

// withRollbacks has every few steps rolled back, singly and then together,
// before it lets them stand.
func withRollbacks(seed uint64, steps []gen.Step) []gen.Step {
	var planned []gen.Step
	rollBack := func(commands [][]string) {
		commands = slices.Concat([][]string{{"MULTI", "ATOMIC"}}, commands, [][]string{{"PING", "too", "many"}, {"EXEC"}})
		planned = append(planned, gen.Step{Conn: doomed, Commands: commands})
	}
	for few := range slices.Chunk(withFaults(seed, steps), 6) {
		var together [][]string
		for _, step := range few {
			commands := slices.DeleteFunc(slices.Clone(step.Commands), func(args []string) bool {
				return slices.Contains([]string{"MULTI", "EXEC", "DISCARD", "WATCH", sleep, restart, beginCheckpoint, finishCheckpoint}, args[0])
			})
			if step.Role != gen.Subscriber && len(commands) > 0 {
				rollBack(commands)
				together = append(together, commands...)
			}
		}
		rollBack(together)
		planned = append(planned, few...)
	}
	return planned
}

// keepsItsData runs the steps and a last restart on a fake clock. No restart
// may change the data, nor any run of rollbacks.
func keepsItsData(t *testing.T, seed uint64, steps []gen.Step) *failure {
	options, clock := optionsFor(seed), servertest.NewClock()
	options.Clock = clock
	node := servertest.Start(t, options)
	defer node.Abort()
	d := newDriver(t, node)
	isDoomed := func(i int) bool { return i >= 0 && i < len(steps) && steps[i].Conn == doomed }

	var before servertest.Digest
	changedBy := func(what string) string {
		if diff := d.control().FullDigest().Diff(before); diff != "" {
			return what + " changed the data:\n" + diff
		}
		return ""
	}
	for i, step := range slices.Concat(steps, []gen.Step{{Commands: [][]string{{restart}}}}) {
		var problem string
		switch args := step.Commands[0]; {
		case args[0] == sleep:
			d.note("a", args...)
			clock.Advance(milliseconds(t, args[1]))
			d.settle()
		case args[0] == beginCheckpoint:
			d.note("a", args...)
			d.sent = append(d.sent, "# The checkpoint is held up here.")
			node.BeginCheckpoint(d.control())
		case args[0] == finishCheckpoint:
			d.sent = append(d.sent, "# Any checkpoint goes on, and ends.")
			node.FinishCheckpoint(d.control())
		case args[0] == restart:
			before = d.control().FullDigest()
			d.note("a", args...)
			if err := node.TryRestart(); err != nil {
				problem = "it does not start: " + err.Error()
				break
			}
			d.forgetClients()
			problem = changedBy("a restart")
		case isDoomed(i):
			if !isDoomed(i - 1) {
				before = d.control().FullDigest()
			}
			events := d.run(step)
			if last := events[len(events)-1]; last.conn != doomed || !strings.HasPrefix(last.Reply.Text, "EXECABORT") {
				problem = "a rollback let this out:\n" + last.String()
			} else if !isDoomed(i + 1) {
				problem = changedBy("a rollback")
			}
		default:
			problem = d.do(step)
		}
		if problem != "" {
			return &failure{problem, min(i+1, len(steps)), d.sent}
		}
	}
	return nil
}
