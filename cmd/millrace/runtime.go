package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets the heap grow by a fifth between collections, but by no
// less than a floor. Go's own rule, doubling, suits neither end: it would
// collect a small server every few megabytes and double the memory of a large
// one, whose packed data is cheap to mark.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const floorBytes, leastPercent = 48 << 20, 20
	// Go counts a heap as at least this large.
	const smallestHeapBytes = 4 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var pace func(struct{})
	pace = func(struct{}) {
		metrics.Read(sample)
		live := max(sample[0].Value.Uint64(), smallestHeapBytes)
		debug.SetGCPercent(int(max(leastPercent, 100*floorBytes/live)))
		runtime.AddCleanup(new(*byte), pace, struct{}{}) // runs after the next collection
	}
	pace(struct{}{})
}

// spareProcessors gives the scheduler room for the goroutines that live in
// system calls: the event loop, the committer and a checkpoint. Without it, Go
// takes a processor away from each such call and wakes a thread to use it.
func spareProcessors() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
}
