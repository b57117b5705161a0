package admin

import (
	"cmp"
	"fmt"
	"io"
	"runtime/debug"
	"runtime/metrics"
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (a *admin) memoryCommands() []command.Spec {
	return []command.Spec{{Name: "memory", Arity: -2, Summary: "Inspect memory.", Subcommands: []command.Spec{
		{Name: "disk", Arity: 3, Flags: command.ReadOnly, Keys: []command.Keys{command.At(2, command.RO)}, Handler: memoryDisk,
			Syntax: "key", Summary: "Return the bytes that a stream or list has spilled to disk."},
		{Name: "doctor", Arity: 2, Handler: a.memoryReport, Summary: "Show INFO's memory figures."},
		{Name: "malloc-stats", Arity: 2, Handler: a.memoryReport, Summary: "Show INFO's memory figures."},
		{Name: "purge", Arity: 2, Handler: memoryPurge, Summary: "Give free memory back to the system, in the background."},
		{Name: "stats", Arity: 2, Handler: a.memoryStats, Summary: "Return where memory goes."},
		{Name: "usage", Arity: -3, Flags: command.ReadOnly, Keys: []command.Keys{command.At(2, command.RO)}, Handler: memoryUsage,
			Syntax: "key [SAMPLES count]", Summary: "Return the bytes of memory that a key holds."},
	}}}
}

// processBytes returns what the Go runtime holds from the system.
func processBytes() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

func (a *admin) dataBytes(tx *keyspace.Tx) (now, peak int64) {
	now = tx.Bytes()
	a.Counters.PeakBytes = max(a.Counters.PeakBytes, now)
	return now, a.Counters.PeakBytes
}

func (a *admin) infoMemory(tx *keyspace.Tx, w io.Writer) {
	size := func(name string, bytes int64) {
		human, scaled := fmt.Sprintf("%dB", bytes), float64(bytes)
		for _, unit := range "KMGTP" {
			if scaled /= 1024; scaled >= 1 {
				human = fmt.Sprintf("%.2f%c", scaled, unit)
			}
		}
		fmt.Fprintf(w, "%s:%d\n%[1]s_human:%[3]s\n", name, bytes, human)
	}
	now, peak := a.dataBytes(tx)
	size("used_memory", now)
	size("used_memory_rss", processBytes())
	size("used_memory_peak", peak)
	size("maxmemory", tx.Config.MaxMemoryBytes)
	fmt.Fprintf(w, "maxmemory_policy:%s\nmem_clients_normal:%d\nmem_not_counted_for_evict:0\nmem_allocator:go\nlazyfree_pending_objects:0\n",
		tx.Config.MaxMemoryPolicy, a.Census().ClientBytes)
}

func (a *admin) memoryReport(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	return a.info(tx, [][]byte{nil, []byte("memory")}, w)
}

func memoryPurge(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	go debug.FreeOSMemory()
	w.OK()
	return nil
}

func (a *admin) memoryStats(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	now, peak := a.dataBytes(tx)
	keys := 0
	eachDB(tx, func() { keys += tx.Len() })
	f := beginFields(w)
	f.add("peak.allocated").Int(peak)
	f.add("total.allocated").Int(now)
	f.add("clients.normal").Int(a.Census().ClientBytes)
	f.add("keys.count").Count(keys)
	f.add("keys.bytes-per-key").Int(now / int64(max(keys, 1)))
	f.add("dataset.bytes").Int(now)
	f.add("allocator.resident").Int(processBytes())
	f.end()
	return nil
}

func memoryUsage(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	for option := range slices.Chunk(args[3:], 2) {
		if len(option) < 2 || !command.Is(option[0], "samples") {
			return command.ErrSyntax
		}
		if samples, err := command.Int(option[1]); err != nil || samples < 0 {
			return cmp.Or[error](err, command.ErrSyntax)
		}
	}
	footprint, found := tx.Footprint(args[2])
	if !found {
		w.Null()
		return nil
	}
	inMemory, _ := tx.ChunkBytes(args[2])
	w.Int(int64(footprint.Bytes) + inMemory)
	return nil
}

func memoryDisk(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if !tx.Exists(args[2]) {
		w.Null()
		return nil
	}
	_, onDisk := tx.ChunkBytes(args[2])
	w.Int(onDisk)
	return nil
}
