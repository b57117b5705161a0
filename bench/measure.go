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
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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

// verify checks the outcome of a run of ops operations.
func (s *server) verify(w *workload, ops int) error {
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

// underLoad measures the rate of a workload, or its latency if it is paced.
func underLoad(s *server, w *workload) ([]figure, error) {
	l, err := newLoad(s, w, unlimited)
	defer l.close()
	if err != nil {
		return nil, err
	}
	if err := l.runFor(min(s.duration/5, time.Second)); err != nil {
		return nil, err
	}
	disturbed := make(chan error, 1)
	go func() {
		_, err := s.do(w.disturb)
		disturbed <- err
	}()
	l.latency = histogram{}
	ops, start, ownCPU, serverCPU := l.progress(), l.now(), cpuSeconds(os.Getpid()), s.cpuSeconds()
	if err := l.runFor(max(s.duration, w.atLeast)); err != nil {
		return nil, err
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
	}
	l.limit = l.sent
	if err := errors.Join(l.finish(), <-disturbed); err != nil {
		return nil, err
	}
	return figures, s.verify(w, l.answered)
}

// bytesEach measures the resident memory of each of a million items, which
// the operation makes when repeated so many times.
func bytesEach(times int) func(*server, *workload) ([]figure, error) {
	return func(s *server, w *workload) ([]figure, error) {
		time.Sleep(time.Second)
		before := s.memory("VmRSS")
		if err := s.repeat(repeated{times, w.op}, 100, w); err != nil {
			return nil, err
		}
		time.Sleep(s.duration)
		return []figure{{(s.memory("VmRSS") - before) / million, "B each"}}, s.verify(w, million)
	}
}

func idleCPU(s *server, w *workload) ([]figure, error) {
	time.Sleep(s.duration)
	before := s.cpuSeconds()
	time.Sleep(s.duration)
	return []figure{{(s.cpuSeconds() - before) / s.duration.Seconds() * 100, "% of a core"}}, s.verify(w, 0)
}

// crash kills a durable server, and returns how long it takes to serve again.
func (s *server) crash() (seconds float64, err error) {
	if !s.durable {
		return math.NaN(), nil
	}
	s.signal(syscall.SIGKILL)
	start := time.Now()
	err = s.launch()
	return time.Since(start).Seconds(), err
}

func restartTime(s *server, w *workload) ([]figure, error) {
	seconds, err := s.crash()
	return []figure{{seconds, "s"}}, errors.Join(err, s.verify(w, 0))
}

// backlog writes -backlog megabytes, crashes, reads them back cold with the
// operation in drain, each of which takes a hundred, and cleans up with trim.
func backlog(drain, trim string) func(*server, *workload) ([]figure, error) {
	return func(s *server, w *workload) ([]figure, error) {
		var disk unix.Statfs_t
		if err := unix.Statfs(s.data, &disk); err != nil || int64(disk.Bavail)*disk.Bsize < int64(s.backlogMB)*3<<20 {
			return nil, cmp.Or(err, errors.New("needs three times -backlog of free disk"))
		}
		entries := max(s.backlogMB<<20/w.payload/10_000, 1) * 10_000
		timed := func(r repeated, depth int) (rate float64, err error) {
			start := time.Now()
			err = s.repeat(r, depth, w)
			return float64(entries) / time.Since(start).Seconds() / 1000, err
		}
		writeRate, err := timed(repeated{entries, w.op}, 100)
		if err != nil {
			return nil, err
		}
		peak := s.memory("VmHWM")
		restart, err := s.crash()
		if err != nil {
			return nil, err
		}
		if err := errors.Join(s.verify(w, entries), s.dropPageCache()); err != nil {
			return nil, err
		}
		readRate, err := timed(repeated{entries / 100, drain}, 1)
		if err != nil {
			return nil, err
		}
		if _, err := s.do(trim); err != nil {
			return nil, err
		}
		time.Sleep(10 * time.Second)
		left, err := s.diskBytes()
		return []figure{
			{readRate, "k read/s"}, {writeRate, "k written/s"}, {max(peak, s.memory("VmHWM")) / (1 << 20), "MB resident at peak"},
			{restart, "s to restart"}, {left / (1 << 20), "MB on disk after"},
		}, errors.Join(err, s.verify(w, 0))
	}
}
