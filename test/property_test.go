package test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the random tests")
	seedCount = flag.Uint64("seeds", 2, "how many seeds each random test tries")
	stepCount = flag.Int("steps", 500, "how many steps each seed runs")
)

// A property runs steps on fresh servers, and returns nil if all was well.
type property func(t *testing.T, seed uint64, steps []gen.Step) *failure

type failure struct {
	problem string
	steps   int      // how many had run
	sent    []string // as a transcript
}

// optionsFor gives the odd seeds tiny chunks.
func optionsFor(seed uint64) servertest.Options {
	if seed%2 == 1 {
		return servertest.Options{Seed: seed, Settings: servertest.TinyChunks()}
	}
	return servertest.Options{Seed: seed}
}

// forEachFamily checks a property on random steps. The steps of each seed go
// through plan first, if there is one.
func forEachFamily(t *testing.T, audience gen.Audience, plan func(uint64, []gen.Step) []gen.Step, holds property) {
	for _, family := range gen.Families() {
		t.Run(family.Name, func(t *testing.T) {
			t.Parallel()
			for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
				g, steps := gen.New(family, seed, audience), make([]gen.Step, *stepCount)
				for i := range steps {
					steps[i] = g.Next()
				}
				if plan != nil {
					steps = plan(seed, steps)
				}
				try := func(steps []gen.Step) *failure { return holds(t, seed, steps) }
				if f := try(steps); f != nil {
					f = shrink(steps, f, try)
					t.Fatalf("-seed %d -seeds 1 -steps %d, settings %q:\n%s\n\n%s",
						seed, *stepCount, optionsFor(seed).Settings, strings.Join(f.sent, "\n"), f.problem)
				}
			}
		})
	}
}

// shrink leaves out ever shorter runs of steps, for as long as the rest still fails.
func shrink(steps []gen.Step, f *failure, try func([]gen.Step) *failure) *failure {
	steps = steps[:f.steps]
	deadline := time.Now().Add(5 * time.Second)
	for size := len(steps) / 2; size > 0; size /= 2 {
		for at := 0; at < len(steps) && time.Now().Before(deadline); {
			fewer := slices.Concat(steps[:at], steps[min(at+size, len(steps)):])
			if again := try(fewer); again != nil {
				steps, f = fewer[:again.steps], again
			} else {
				at += size
			}
		}
	}
	return f
}
