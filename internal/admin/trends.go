package admin

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/stats"
)

const trendSeconds = 900

// trends is the recent past, so that charts are full when they are opened.
type trends struct {
	samples []sample // oldest first
	// The timings at the last sample.
	commands, syncs stats.Timing
}

// A sample has a value for each of trendNames. Counts are totals, and a
// quantile is -1 in a second when nothing was timed.
type sample [13]int64

const trendNames = "time-ms in out published commands command-p50-ns command-p99-ns sync-p50-ns sync-p99-ns " +
	"data-bytes process-bytes disk-bytes disk-free-bytes"

// sampleTrends runs inside the executor, once a second.
func (a *admin) sampleTrends() {
	t, tx, syncs := &a.trends, a.Tx(), a.Syncs()
	var commands stats.Timing
	var published int64
	for _, spec := range a.Table.All() {
		if c := &a.Counters.Commands[spec.ID]; c.Calls > 0 {
			commands.Merge(&c.Timing)
			if spec.Name == "publish" || spec.Name == "spublish" {
				published += c.Calls - c.Failed
			}
		}
	}
	quantile := func(recent stats.Timing, share float64) int64 {
		if took, ok := recent.Quantile(share); ok {
			return took.Nanoseconds()
		}
		return -1
	}
	newCommands, newSyncs := commands.Since(&t.commands), syncs.Since(&t.syncs)
	used, free := a.diskBytes()
	t.commands, t.syncs = commands, syncs
	t.samples = append(t.samples[max(0, len(t.samples)-trendSeconds+1):], sample{
		a.NowMicros() / 1000, tx.Stats.MessagesIn, tx.Stats.MessagesOut, published, a.Counters.Processed,
		quantile(newCommands, 0.5), quantile(newCommands, 0.99), quantile(newSyncs, 0.5), quantile(newSyncs, 0.99),
		tx.Bytes(), processBytes(), used, free,
	})
}

// diskBytes reads what the log reports to INFO, whichever kind of log it is.
func (a *admin) diskBytes() (used, free int64) {
	var text strings.Builder
	a.writeExtraInfo("Persistence", &text)
	for line := range strings.Lines(text.String()) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch n, _ := strconv.ParseInt(value, 10, 64); name {
		case "aof_current_size", "chunk_file_bytes":
			used += n
		case "disk_free_bytes":
			free = n
		}
	}
	return used, free
}

func (a *admin) queuesTrends(_ *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	var afterMs int64
	if len(args) > 3 {
		return command.ErrSubcommandArgs(args)
	}
	if len(args) == 3 {
		if afterMs, err = command.Int(args[2]); err != nil {
			return err
		}
	}
	samples := slices.DeleteFunc(slices.Clone(a.trends.samples), func(s sample) bool { return s[0] <= afterMs })
	f := beginFields(w)
	for i, name := range strings.Fields(trendNames) {
		f.add(name).Array(len(samples))
		for _, s := range samples {
			w.Int(s[i])
		}
	}
	f.end()
	return nil
}

// infoTimings writes a histogram for syncs, and one for each command that has run.
func (a *admin) infoTimings(_ *keyspace.Tx, w io.Writer) {
	write := func(name string, t *stats.Timing) {
		fmt.Fprintf(w, "%s:usec=%d", name, t.Time.Microseconds())
		for power, count := range t.Histogram {
			if count > 0 {
				fmt.Fprintf(w, ",under_%d=%d", int64(1)<<power, count)
			}
		}
		fmt.Fprintln(w)
	}
	write("sync_timing", new(a.Syncs()))
	for _, spec := range a.Table.All() {
		if c := &a.Counters.Commands[spec.ID]; c.Timed() > 0 {
			write("cmdtiming_"+spec.Name, &c.Timing)
		}
	}
}
