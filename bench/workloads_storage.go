//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func memoryWorkloads() []workload {
	keys := workload{name: "memory-key", op: "SET key{seq} val{seq}", check: "DBSIZE = {ops}", measure: bytesEach(million)}
	return []workload{
		xadd().with("memory-entry", func(w *workload) { w.measure = bytesEach(million) }),
		keys,
		{
			name: "memory-pending", setup: queue().setup, fill: []repeated{{million, "XADD s * f v"}},
			op: readThousand, check: "XPENDING s g = [{ops} …", measure: bytesEach(1000),
		},
		{name: "memory-after-peak", fill: []repeated{byTens(2*million, "MSET", "k#{seq} {val}")}, check: "DBSIZE = 0", measure: memoryAfterFlush},
		{name: "restart", fill: []repeated{{2 * million, xadd().op}}, check: "XLEN s = 2000000", measure: restartTime},
	}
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
		return []figure{{(s.memory("VmRSS") - before) / million, "B each"}, {before / megabyte, "MB before"}}, s.verify(s, w, million)
	}
}

func memoryAfterFlush(s *server, w *workload) ([]figure, error) {
	if _, err := s.do("FLUSHALL"); err != nil {
		return nil, err
	}
	time.Sleep(5 * time.Second)
	return []figure{{s.memory("VmRSS") / megabyte, "MB 5 s after"}, {s.memory("VmHWM") / megabyte, "MB at peak"}}, s.verify(s, w, 0)
}

// timed returns how many seconds work takes.
func timed(work func() error) (seconds float64, err error) {
	start := time.Now()
	err = work()
	return time.Since(start).Seconds(), err
}

// restart kills every node, calls meanwhile, and returns how long the server
// then takes to serve again.
func (s *server) restart(meanwhile func() error) (seconds float64, err error) {
	for _, p := range s.nodes {
		p.signal(syscall.SIGKILL)
	}
	if err := meanwhile(); err != nil {
		return 0, err
	}
	return timed(func() error {
		for _, p := range s.nodes {
			if err := p.start(); err != nil {
				return err
			}
		}
		if len(s.nodes) > 1 && !s.peer {
			return cmp.Or(s.nodes[0].awaitReads(), s.faceLeader())
		}
		s.face(s.front)
		return s.front.awaitReads()
	})
}

// crash restarts a server if it is durable.
func (s *server) crash() (seconds float64, err error) {
	if !s.durable {
		return math.NaN(), nil
	}
	return s.restart(func() error { return nil })
}

func restartTime(s *server, w *workload) ([]figure, error) {
	seconds, err := s.crash()
	if err != nil {
		return nil, err
	}
	return []figure{{seconds, "s"}}, s.verify(s, w, 0)
}

func backlogWorkloads() []workload {
	const servers = "millrace,redis,redis-off"
	stream := workload{
		name: "backlog-stream", servers: servers, setup: queue().setup, op: "XADD s * f {noise}", check: "XLEN s = {ops}",
		measure: backlog("XREADGROUP GROUP g c COUNT %d NOACK STREAMS s >", "XTRIM s MAXLEN 0"),
	}
	list := workload{name: "backlog-list", servers: servers, op: "LPUSH l {noise}", check: "LLEN l = {ops}", measure: backlog("RPOP l %d", "")}
	var all []workload
	for _, w := range []workload{stream, list} {
		w.depth = 100
		all = append(all, w,
			w.with(w.name+"-by-1000", func(w *workload) { w.depth = 1000 }), w.with(w.name+"-4k", func(w *workload) { w.payload = 4096 }))
	}
	return all
}

// backlog writes -backlog megabytes, crashes, reads them back cold with the
// operation in drain, and cleans up with trim. Each read takes the workload's
// depth in messages. A peer serves them from memory.
func backlog(drain, trim string) func(*server, *workload) ([]figure, error) {
	return func(s *server, w *workload) ([]figure, error) {
		if err := s.checkRoom(); err != nil {
			return nil, err
		}
		entries := max(s.backlogMB*megabyte/w.payload/10_000, 1) * 10_000
		writing, err := timed(func() error { return s.repeat(repeated{entries, w.op}, 100, w) })
		if err != nil {
			return nil, err
		}
		peak := s.memory("VmHWM")
		restart, err := s.crash()
		if err != nil {
			return nil, err
		}
		diskLimit, err := s.readLimit()
		if err := errors.Join(err, s.verify(s, w, entries), s.dropPageCache()); err != nil {
			return nil, err
		}
		cpu := s.cpuSeconds()
		reading, err := timed(func() error { return s.repeat(repeated{entries / w.depth, fmt.Sprintf(drain, w.depth)}, 1, w) })
		cpu = s.cpuSeconds() - cpu
		if err != nil {
			return nil, err
		}
		if _, err := s.do(trim); err != nil {
			return nil, err
		}
		figures := []figure{
			{float64(entries) / reading / 1000, "k read/s"}, {float64(entries*w.payload) / reading / megabyte, "MB/s read"},
			{cpu / float64(entries) * 1e6, "µs server CPU each"},
			{float64(entries) / writing / 1000, "k written/s"}, {max(peak, s.memory("VmHWM")) / megabyte, "MB resident at peak"},
		}
		if s.durable {
			time.Sleep(10 * time.Second)
			var left float64
			left, err = s.diskBytes()
			figures = append(figures, figure{restart, "s to restart"}, figure{left / megabyte, "MB on disk after"}, figure{diskLimit / megabyte, "MB/s at the disk's limit"})
		}
		return figures, errors.Join(err, s.verify(s, w, 0))
	}
}

// checkRoom refuses a backlog that would fill the disk or the memory.
func (s *server) checkRoom() error {
	var disk unix.Statfs_t
	var system unix.Sysinfo_t
	need := int64(2 * len(s.nodes) * s.backlogMB * megabyte)
	switch err := errors.Join(unix.Statfs(s.folder, &disk), unix.Sysinfo(&system)); {
	case err != nil:
		return err
	case s.durable && int64(disk.Bavail)*disk.Bsize < need:
		return errors.New("each node needs twice -backlog of free disk")
	case (s.peer || !s.durable) && int64(system.Totalram)*int64(system.Unit) < need:
		return errors.New("it needs twice -backlog of memory: leave it out of -servers")
	}
	return nil
}

// transferWorkloads move a million keys and a million entries through Redis's files.
func transferWorkloads() []workload {
	data := workload{
		// With its log on, Redis would ignore an RDB file.
		servers: "millrace,redis-off,valkey-off",
		fill:    []repeated{byTens(million, "MSET", "k#{seq} {noise}"), {million, "XADD s * f {noise}"}},
		check:   "DBSIZE = 1000001; XLEN s = 1000000",
	}
	return []workload{
		data.with("import", func(w *workload) { w.measure = saveAndImport }),
		data.with("export", func(w *workload) { w.servers, w.measure = "millrace", export }),
	}
}

// saveAndImport starts the server on a folder that holds only its RDB file.
func saveAndImport(s *server, w *workload) ([]figure, error) {
	saving, err := timed(func() error { _, err := s.do("SAVE"); return err })
	if err != nil {
		return nil, err
	}
	loading, err := s.restart(func() error {
		file, aside := filepath.Join(s.front.data, "dump.rdb"), filepath.Join(s.folder, "dump.rdb")
		return errors.Join(os.Rename(file, aside), os.RemoveAll(s.front.data), os.Mkdir(s.front.data, 0o700), os.Rename(aside, file))
	})
	if err != nil {
		return nil, err
	}
	return []figure{{loading, "s"}, {saving, "s to save"}}, s.verify(s, w, 0)
}

// export runs millrace export, and checks the outcome by serving it.
func export(s *server, w *workload) ([]figure, error) {
	var seconds float64
	_, err := s.restart(func() (err error) {
		exported := filepath.Join(s.folder, "exported")
		seconds, err = timed(exec.Command(s.argv[0], "export", s.front.data, exported).Run)
		if err != nil {
			return fmt.Errorf("millrace export: %w", err)
		}
		return errors.Join(os.RemoveAll(s.front.data), os.Rename(exported, s.front.data))
	})
	if err != nil {
		return nil, err
	}
	return []figure{{seconds, "s"}}, s.verify(s, w, 0)
}
