//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// cpuSeconds returns the CPU time that a process has used.
func cpuSeconds(pid int) float64 {
	var t unix.Timespec
	const schedClock = 2 // see clock_getcpuclockid(3)
	if err := unix.ClockGettime(int32(^pid<<3|schedClock), &t); err != nil {
		return math.NaN()
	}
	return float64(t.Nano()) / 1e9
}

// cpuSeconds adds up the nodes.
func (s *server) cpuSeconds() (total float64) {
	for _, p := range s.nodes {
		if p.cmd == nil {
			return math.NaN()
		}
		total += cpuSeconds(p.cmd.Process.Pid)
	}
	return total
}

// memory returns a field of the front node's status in bytes: VmRSS, or its peak, VmHWM.
func (s *server) memory(field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.front.cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	var kilobytes float64
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
		return math.NaN()
	}
	return kilobytes * 1024
}

// eachFile visits the front node's files, which may vanish meanwhile.
func (s *server) eachFile(visit func(*os.File) error) error {
	return filepath.WalkDir(s.front.data, func(path string, _ fs.DirEntry, err error) error {
		var f *os.File
		if err == nil {
			f, err = os.Open(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		return errors.Join(visit(f), f.Close())
	})
}

func (s *server) diskBytes() (total float64, err error) {
	err = s.eachFile(func(f *os.File) error {
		var stat syscall.Stat_t
		err := syscall.Fstat(int(f.Fd()), &stat)
		total += float64(stat.Blocks * 512)
		return err
	})
	return total, err
}

func (s *server) dropPageCache() error {
	return s.eachFile(func(f *os.File) error {
		return errors.Join(f.Sync(), unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED))
	})
}
