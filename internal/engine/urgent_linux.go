package engine

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// wakeUrgently gives the calling goroutine a thread of its own that, from Linux
// 6.12 on, runs as soon as it wakes instead of waiting out another's time slice.
// It gets no more processor time for that, and needs no privilege.
func wakeUrgently() {
	const shortestSlice = 100 * time.Microsecond
	runtime.LockOSThread()
	if attr, err := unix.SchedGetAttr(0, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Runtime = uint64(shortestSlice)
		_ = unix.SchedSetAttr(0, attr, 0) // it is only a hint
	}
}
