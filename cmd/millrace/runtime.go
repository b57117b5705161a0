package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
)

// tuneRuntime fits Go's runtime to a process that is only the server.
func tuneRuntime(cfg *config.Config) {
	// Outside a container this fails, and there is no limit.
	if bytes, err := memlimit.FromCgroup(); err == nil {
		cfg.ContainerBytes = int64(bytes)
	}
	if limit := cfg.MemoryLimit(); limit > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit / 100 * 85)
	}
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
// it may grow by what marking costs: the part that holds pointers, or a cache
// miss for each object.
func paceCollector(struct{}) {
	const floorBytes, leastShare, missBytes = 48 << 20, 5, 128
	const smallestHeapBytes = 4 << 20 // Go counts a heap as at least this large
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/heap/objects:objects"}}
	metrics.Read(samples)
	live := max(samples[0].Value.Uint64(), smallestHeapBytes)
	marking := max(samples[1].Value.Uint64(), missBytes*samples[2].Value.Uint64())
	growth := max(floorBytes, live/leastShare, min(live, marking))
	debug.SetGCPercent(int(100 * growth / live))
	runtime.AddCleanup(new(*byte), paceCollector, struct{}{}) // runs after the next collection
}

// returnMemory gives the system back what a peak has left, once the server is
// quiet. Go collects only as it allocates, and hands pages back over minutes.
func returnMemory(n *node.Node) {
	const quietBytes, quietCommands, leastBytes, leastShare = 1 << 20, 1000, 8 << 20, 16
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var last, lastCommands, returnedAt, peakData int64
	for range time.Tick(time.Second / 2) {
		data, commands := n.Activity()
		metrics.Read(samples)
		allocated, live := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
		quiet := allocated-last < quietBytes && commands-lastCommands < quietCommands
		last, lastCommands, peakData = allocated, commands, max(peakData, data)
		if quiet && allocated-returnedAt+peakData-data > max(leastBytes, live/leastShare) {
			runtime.GC() // pools keep their buffers through one collection
			debug.FreeOSMemory()
			returnedAt, peakData = allocated, data
		}
	}
}
