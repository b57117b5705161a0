//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
)

// A figure is one measured number. The first of a run is its headline.
type figure struct {
	value float64
	unit  string
}

// higherIsBetter holds for rates alone.
func (f figure) higherIsBetter() bool { return strings.HasSuffix(f.unit, "/s") }

// measureOnce runs a workload on a fresh server.
func measureOnce(c *contender, w *workload, o *options) (figures []figure, err error) {
	s, err := startServer(c, o)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	if c.peer && w.onPeers != nil {
		recipe := *w
		w.onPeers(&recipe)
		w = &recipe
	}
	if w.script != "" {
		if err := s.admin.ScriptLoad(context.Background(), w.script).Err(); err != nil {
			return nil, err
		}
	}
	if _, err := s.do(w.expand(w.setup)); err != nil {
		return nil, err
	}
	for _, r := range w.fill {
		if err := s.repeat(r, 100, w); err != nil {
			return nil, err
		}
	}
	if len(w.fill) > 0 {
		if err := s.awaitInfo("persistence", "aof_rewrite_in_progress:1", 0); err != nil {
			return nil, err
		}
	}
	if w.measure != nil {
		return w.measure(s, w)
	}
	return underLoad(s, w)
}

// repeat runs an operation a fixed number of times. The depth is a power of ten.
func (s *server) repeat(r repeated, depth int, w *workload) error {
	for depth > 1 && (r.times%depth != 0 || r.times < 100*depth) {
		depth /= 10
	}
	l, err := newLoad(s, &workload{op: r.op, conns: 8, depth: depth, payload: w.payload, delay: w.delay}, r.times)
	defer l.close()
	if err != nil {
		return err
	}
	return l.finish()
}

// checkReplies checks the outcome of a run of ops operations.
func (s *server) checkReplies(w *workload, ops int) error {
	for check := range strings.SplitSeq(w.check, ";") {
		command, want, _ := strings.Cut(check, " = ")
		want = strings.ReplaceAll(want, "{ops}", strconv.Itoa(ops))
		got, err := s.do(w.expand(command))
		if prefix, open := strings.CutSuffix(want, "…"); err != nil || got != want && (!open || !strings.HasPrefix(got, prefix)) {
			return cmp.Or(err, fmt.Errorf("wrong outcome: %s gave %.80s, want %s", command, got, want))
		}
	}
	return nil
}

func (o *options) warmUp() time.Duration { return min(o.duration/5, time.Second) }

// underLoad measures the rate of a workload, or its latency if it is paced.
func underLoad(s *server, w *workload) ([]figure, error) {
	l, err := newLoad(s, w, unlimited)
	defer l.close()
	if err != nil {
		return nil, err
	}
	if err := l.runFor(s.warmUp()); err != nil {
		return nil, err
	}
	disturbed := make(chan error, 1)
	go func() {
		_, err := s.do(w.disturb)
		disturbed <- err
	}()
	l.latency, l.lateness = histogram{}, histogram{}
	ops, start, ownCPU, serverCPU := l.progress(), l.now(), cpuSeconds(os.Getpid()), s.cpuSeconds()
	duration, slowest := max(s.duration, w.atLeast), math.Inf(1)
	parts := max(1, duration/time.Second)
	for part := range parts {
		from, at := l.progress(), l.now()
		if err := l.runFor(start + duration*(part+1)/parts - at); err != nil {
			return nil, err
		}
		slowest = min(slowest, float64(l.progress()-from)/(l.now()-at).Seconds())
	}
	done, seconds := float64(l.progress()-ops), (l.now() - start).Seconds()
	figures := []figure{
		{done / seconds / 1000, "k/s"},
		{l.latency.ms(0.5), "ms p50"},
		{l.latency.ms(0.99), "ms p99"},
		{l.latency.ms(0.999), "ms p99.9"},
		{(s.cpuSeconds() - serverCPU) / done * 1e6, "µs server CPU each"},
		{(cpuSeconds(os.Getpid()) - ownCPU) / seconds * 100, "% of a core in the client"},
	}
	if w.rate > 0 {
		figures[0], figures[2] = figures[2], figures[0]
		figures = append(figures, figure{l.lateness.ms(0.99), "ms p99 late in sending"})
	} else if parts >= 10 {
		figures = append(figures, figure{slowest / 1000, "k/s in the slowest second"})
	}
	l.limit = l.sent
	if err := errors.Join(l.finish(), <-disturbed); err != nil {
		return nil, err
	}
	return figures, s.verify(s, w, l.answered)
}

func idleCPU(s *server, w *workload) ([]figure, error) {
	time.Sleep(s.duration)
	before := s.cpuSeconds()
	time.Sleep(s.duration)
	return []figure{{(s.cpuSeconds() - before) / s.duration.Seconds() * 100, "% of a core"}}, s.verify(s, w, 0)
}
