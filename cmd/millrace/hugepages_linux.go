package main

import (
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for huge pages under the start of the heap, which spares
// a growing backlog a page fault for every 4 KB. Go offers no way to ask, but
// it reuses the lowest addresses first, and advice outlives the allocation that
// it was given for. Nothing here is touched, so no memory is used.
func preferHugePages() {
	const usualHeapBytes = 384 << 20
	_ = unix.Madvise(make([]byte, usualHeapBytes), unix.MADV_HUGEPAGE) // a kernel without them refuses
	debug.FreeOSMemory()
}
