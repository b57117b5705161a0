package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneRuntime fits Go's runtime to a process that is only the server.
func tuneRuntime() {
	preferHugePages()
	if os.Getenv("GOMAXPROCS") == "" {
		// The event loop, the committer and a checkpoint live in system calls.
		// Without spare processors, Go takes one away from each such call and
		// wakes a thread to use it.
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
	if os.Getenv("GOGC") == "" {
		paceCollector(struct{}{})
	}
}

// paceCollector sets how far the heap may grow before the next collection. Go's
// own rule, doubling, would collect a small server every few megabytes, and
// double the memory of a large one, whose packed data costs nothing to mark. So
// only the part that holds pointers may double.
func paceCollector(struct{}) {
	const floorBytes, leastShare = 48 << 20, 5
	const smallestHeapBytes = 4 << 20 // Go counts a heap as at least this large
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live := max(samples[0].Value.Uint64(), smallestHeapBytes)
	growth := max(floorBytes, live/leastShare, min(live, samples[1].Value.Uint64()))
	debug.SetGCPercent(int(100 * growth / live))
	runtime.AddCleanup(new(*byte), paceCollector, struct{}{}) // runs after the next collection
}
