package stream_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
)

const (
	leaseMs       = 100
	maxDeliveries = 3
)

// A job is what the model knows of one entry, by the number in its body.
type job struct {
	id          string
	notBeforeMs int // when its delay or its latest lease ends
	deliveries  int
	acked       bool
}

// workforce runs producers and unreliable workers against a queue.
type workforce struct {
	*queue
	rand  *rand.Rand
	nowMs int
	jobs  []*job
}

func (w *workforce) wait(ms int) {
	w.nowMs += ms
	w.pass(ms)
}

func (w *workforce) produce() {
	j, n := new(job), len(w.jobs)
	if w.jobs = append(w.jobs, j); w.rand.IntN(3) > 0 {
		w.do(fmt.Sprint("XADD jobs * n ", n))
		return
	}
	delayMs := w.rand.IntN(300)
	j.notBeforeMs = w.nowMs + delayMs
	w.do(fmt.Sprint("XSCHEDULE jobs DELAY ", delayMs, " * n ", n))
}

// work takes some jobs, and finishes, rejects or dies holding each.
func (w *workforce) work() {
	reply := w.do(fmt.Sprint("XREADGROUP GROUP g w", w.rand.IntN(20), " COUNT 3 STREAMS jobs >"))
	for i, id := range idsOf(reply) {
		n := reply.Elems[0].Elems[1].Elems[i].Elems[1].Elems[1].Int()
		j := w.jobs[n]
		if j.deliveries++; j.acked || j.deliveries > maxDeliveries || w.nowMs < j.notBeforeMs || j.id != "" && j.id != id {
			w.Fatalf("at %d ms job %d was delivered as %s: %+v", w.nowMs, n, id, *j)
		}
		j.id, j.notBeforeMs = id, w.nowMs+leaseMs
		switch fate := w.rand.IntN(10); {
		case fate < 4:
			w.want(":1", "XACK jobs g "+id)
			j.acked = true
		case fate < 6:
			w.want(":1", "XNACK jobs g FAIL IDS 1 "+id)
			j.notBeforeMs = 0
		}
	}
}

// deadLetters counts the letters of each job.
func (w *workforce) deadLetters() map[int]int {
	letters := map[int]int{}
	for _, e := range w.do("XRANGE dead - +").Elems {
		fields := e.Elems[1].Elems
		if letters[fields[1].Int()]++; fields[9].Text != strconv.Itoa(maxDeliveries) {
			w.Fatalf("dead letter %s came too soon", e)
		}
	}
	return letters
}

func TestEveryJobEndsAcknowledgedOrDead(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			policy := fmt.Sprint("XGROUP CONFIG jobs g REDELIVER ", leaseMs, " MAXDELIVERIES ", maxDeliveries, " DEADLETTER dead CONSUMERTTL 150")
			w := &workforce{queue: startQueue(t, 0, policy, "XCFGSET jobs RETAIN UNACKED"), rand: rand.New(rand.NewPCG(seed, 0))}
			for range 500 {
				switch n := w.rand.IntN(100); {
				case n < 35:
					w.produce()
				case n < 75:
					w.work()
				case n < 95:
					w.wait(w.rand.IntN(60))
				case n < 96:
					w.checkpoint()
				case n < 98:
					w.restart()
				default:
					for n := range w.deadLetters() {
						w.jobs[n].deliveries, w.jobs[n].notBeforeMs = 0, 0
					}
					w.do("XGROUP REDRIVE jobs g")
				}
			}
			for range len(w.jobs) {
				w.wait(leaseMs)
				w.work()
			}
			letters := w.deadLetters()
			for n, j := range w.jobs {
				if j.acked && letters[n] != 0 || !j.acked && letters[n] != 1 {
					t.Errorf("job %d has %d dead letters: %+v", n, letters[n], *j)
				}
			}
			w.want(`:0`, "XLEN jobs")
			w.want(`[:0, …]`, "XPENDING jobs g")
			w.want(`[]`, "XSCHEDULED jobs")
		})
	}
}
