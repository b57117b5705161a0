package crash

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seedCount = flag.Uint64("seeds", 16, "how many seeds to try; sixteen in a row cover every family")
	stepCount = flag.Int("steps", 80, "how many steps each seed runs")
)

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1) // one goroutine has work at a time, and more threads only spin
	m.Run()
}

// simulate runs one seed, and returns what went wrong, if anything.
func simulate(t *testing.T, seed uint64, planted bug) (s *simulation, problem error) {
	synctest.Test(t, func(t *testing.T) {
		s = newSimulation(t, seed, planted)
		defer s.stop()
		problem = try(func() { s.run(*stepCount) })
	})
	return s, problem
}

func TestSimulation(t *testing.T) {
	total := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		s, problem := simulate(t, seed, bug{})
		if problem != nil {
			t.Errorf("-seed %d -seeds 1 -steps %d ends:\n%s\n\n%v", seed, *stepCount, strings.Join(s.diary[max(0, len(s.diary)-60):], "\n"), problem)
		}
		for what, n := range s.counts {
			total[what] += n
		}
	}
	t.Log(total)
}

func TestASeedRepeatsItsRun(t *testing.T) {
	first, _ := simulate(t, *firstSeed, bug{})
	second, _ := simulate(t, *firstSeed, bug{})
	if !slices.Equal(first.diary, second.diary) {
		t.Errorf("the runs differ:\n%s\n\n%s", strings.Join(first.diary, "\n"), strings.Join(second.diary, "\n"))
	}
}

func TestPlantedBugsAreCaught(t *testing.T) {
	const lost, refused = "the data is wrong", "does not start"
	for name, c := range map[string]struct {
		bug
		symptom string
	}{
		"reply-before-sync":     {bug{call: "sync log", late: true}, lost},
		"skip-log-sync":         {bug{call: "sync log"}, lost},
		"skip-sync-in-recovery": {bug{call: "sync log", recovering: true}, "after the first read"},
		"skip-checkpoint-sync":  {bug{call: "sync checkpoint"}, refused},
		"skip-chunk-sync":       {bug{call: "sync chunks"}, refused},
		"skip-manifest-sync":    {bug{call: "sync manifest"}, refused},
		"skip-directory-sync":   {bug{call: "syncdir"}, "power cut"},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := uint64(1); seed <= 100; seed++ {
				if s, problem := simulate(t, seed, c.bug); problem != nil && strings.Contains(problem.Error(), c.symptom) {
					t.Logf("seed %d, after %d crash points: %.100s", seed, s.counts[crashPoints], problem)
					return
				}
			}
			t.Error("the simulation did not find it")
		})
	}
}

// A finding unwinds the simulation, as t.Fatal would a test.
type finding struct{ error }

func failf(format string, args ...any) { panic(finding{fmt.Errorf(format, args...)}) }

func try(f func()) (problem error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case finding:
			problem = r.error
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

// findings turns a client's fatal errors into findings.
type findings struct{ testing.TB }

func (findings) Helper()                           {}
func (findings) Fatalf(format string, args ...any) { failf(format, args...) }
