package sim

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seedCount = flag.Uint64("seeds", 6, "how many seeds the simulation tries; each family gets a sixth as many")
	strikes   = flag.Int("faults", 12, "how many faults each seed brings")
)

// forSeeds runs test in worlds whose small settings keep the nodes cutting their
// logs, spilling chunks and sending snapshots.
func forSeeds(t *testing.T, first, count uint64, test func(*world)) {
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			d := newDice(seed, 2)
			settings := []string{
				"checkpoint-log-bytes", pick(d, "16kb", "64kb", "1mb"),
				"chunk-bytes", pick(d, "64", "256"),
				"chunk-cache-bytes", pick(d, "1kb", "256kb", "8mb"),
			}
			simulate(t, seed, pick(d, 3, 3, 3, 5), smallDisk, settings, test)
		})
	}
}

func TestSimulation(t *testing.T) {
	t.Parallel()
	forSeeds(t, *firstSeed, *seedCount, func(w *world) {
		h := &history{calls: map[string][]porcupine.Operation{}}
		w.startCallers(h)
		heard := w.startNews()
		w.wreak(*strikes)
		w.settle()
		w.stopClients()

		leader, _ := w.settle()
		w.readAll(h, leader)
		if problem := h.check(); problem != "" {
			w.t.Fatal(problem)
		}
		messages := w.checkNews(*heard, w.ask(leader.id, "LRANGE", "news", "0", "-1").Texts())
		before := w.agree()
		w.blackout()
		if diff := w.agree().Diff(before); diff != "" {
			w.t.Errorf("a power cut changed the data:\n%s", diff)
		}

		calls, diary := 0, w.diary.String()
		for _, ofKey := range h.calls {
			calls += len(ofKey)
		}
		w.t.Logf("%d calls, %d messages, %d step-downs, %d reloads, %d snapshots", calls, messages,
			strings.Count(diary, "no longer leads"), strings.Count(diary, "reloading"), strings.Count(diary, "installed the snapshot"))
	})
}

// TestFamilies checks that every command leaves the same data on the node that ran
// it, on those that replayed it, and on those that got it in a snapshot.
func TestFamilies(t *testing.T) {
	t.Parallel()
	for i, family := range gen.Families() {
		t.Run(family.Name, func(t *testing.T) {
			forSeeds(t, *firstSeed*100+uint64(i)*1e6, max(1, *seedCount/6), func(w *world) {
				w.settle()
				w.startFamily(family)
				w.wreak(*strikes / 4)
				w.settle()
				w.join()
				w.settle()
				w.stopClients()
				w.agree()
			})
		})
	}
}
