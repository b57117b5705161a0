package admin

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (a *admin) slownessCommands() []command.Spec {
	const inspects = command.Admin | command.NoScript
	return []command.Spec{
		{Name: "slowlog", Arity: -2, Summary: "Inspect the slow commands.", Subcommands: []command.Spec{
			{Name: "get", Arity: -2, Flags: command.Admin, Handler: a.slowlogGet,
				Syntax: "[count]", Summary: "Return the latest slow commands: 10, count, or all for -1."},
			{Name: "len", Arity: 2, Flags: command.Admin, Handler: a.slowlogLen, Summary: "Count the slow commands kept."},
			{Name: "reset", Arity: 2, Flags: command.Admin | command.NoUndo, Handler: a.slowlogReset, Summary: "Forget the slow commands."},
		}},
		{Name: "latency", Arity: -2, Summary: "Inspect delays.", Subcommands: []command.Spec{
			{Name: "doctor", Arity: 2, Flags: inspects, Handler: a.latencyDoctor, Summary: "Sum up the delays in words."},
			{Name: "graph", Arity: 3, Flags: inspects, Handler: a.latencyGraph, Syntax: "event", Summary: "Draw an event's delays."},
			{Name: "histogram", Arity: -2, Flags: inspects, Handler: a.latencyHistogram,
				Syntax: "[command ...]", Summary: "Return how commands' execution times are spread."},
			{Name: "history", Arity: 3, Flags: inspects, Handler: a.latencyHistory, Syntax: "event", Summary: "Return an event's delays."},
			{Name: "latest", Arity: 2, Flags: inspects, Handler: a.latencyLatest, Summary: "Return each event's latest and worst delay."},
			{Name: "reset", Arity: -2, Flags: manages, Handler: a.latencyReset, Syntax: "[event ...]", Summary: "Forget some events, or all."},
		}},
	}
}

func (a *admin) slowlogGet(_ *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	count, calls := int64(10), a.Slowlog.Calls
	if len(args) > 3 {
		return command.ErrSubcommandArgs(args)
	}
	if len(args) == 3 {
		if count, err = command.IntIn(args[2], -1, math.MaxInt64, resp.Error("ERR count should be greater than or equal to -1")); err != nil {
			return err
		}
	}
	if count >= 0 {
		calls = calls[max(0, len(calls)-int(count)):]
	}
	w.Array(len(calls))
	for _, call := range slices.Backward(calls) {
		w.Array(6)
		w.Int(call.ID)
		w.Int(call.UnixSeconds)
		w.Int(call.Took.Microseconds())
		w.BulkStrings(call.Args...)
		w.BulkString(call.ClientAddr)
		w.BulkString(call.ClientName)
	}
	return nil
}

func (a *admin) slowlogLen(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Count(len(a.Slowlog.Calls))
	return nil
}

func (a *admin) slowlogReset(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	a.Slowlog.Calls = nil
	w.OK()
	return nil
}

func (a *admin) latencyDoctor(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	var report strings.Builder
	for _, event := range slices.Sorted(maps.Keys(a.Latency)) {
		spikes := a.Latency[event]
		fmt.Fprintf(&report, "%s: %d recent delays, the worst ever %d ms.\n", event, len(spikes.Recent), spikes.MaxMillis)
	}
	switch {
	case report.Len() > 0:
		report.WriteString("SLOWLOG GET shows the slow commands.\n")
	case tx.Config.LatencyMillis == 0:
		report.WriteString("Delays are not recorded. CONFIG SET latency-monitor-threshold <milliseconds> turns that on.\n")
	default:
		report.WriteString("No delay has reached latency-monitor-threshold.\n")
	}
	w.Verbatim("txt", report.String())
	return nil
}

func (a *admin) latencyGraph(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	const width = 40
	spikes, found := a.Latency[string(args[2])]
	if !found {
		return resp.Errorf("ERR No samples available for event '%s'", command.Quotable(args[2]))
	}
	var graph strings.Builder
	fmt.Fprintf(&graph, "%s - all time high %d ms\n", args[2], spikes.MaxMillis)
	for _, s := range spikes.Recent {
		fmt.Fprintf(&graph, "%6d s ago %6d ms %s\n", tx.NowMs()/1000-s.UnixSeconds, s.Millis,
			strings.Repeat("#", int(width*s.Millis/spikes.MaxMillis)))
	}
	w.Verbatim("txt", graph.String())
	return nil
}

func (a *admin) latencyHistory(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	recent := a.Latency[string(args[2])].Recent
	w.Array(len(recent))
	for _, s := range recent {
		w.Array(2)
		w.Int(s.UnixSeconds)
		w.Int(s.Millis)
	}
	return nil
}

func (a *admin) latencyLatest(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Array(len(a.Latency))
	for _, event := range slices.Sorted(maps.Keys(a.Latency)) {
		spikes := a.Latency[event]
		latest := spikes.Recent[len(spikes.Recent)-1]
		w.Array(4)
		w.BulkString(event)
		w.Int(latest.UnixSeconds)
		w.Int(latest.Millis)
		w.Int(spikes.MaxMillis)
	}
	return nil
}

func (a *admin) latencyReset(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	before := len(a.Latency)
	if len(args) == 2 {
		clear(a.Latency)
	}
	for _, event := range args[2:] {
		delete(a.Latency, string(event))
	}
	w.Count(before - len(a.Latency))
	return nil
}

func (a *admin) latencyHistogram(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	wanted := a.named(args)
	commands := beginFields(w)
	for _, spec := range a.Table.All() {
		counts := &a.Counters.Commands[spec.ID]
		if counts.Timed() == 0 || !slices.Contains(wanted, cmp.Or(spec.Parent, spec)) && !slices.Contains(wanted, spec) {
			continue
		}
		f := beginFields(commands.add(spec.Name))
		f.add("calls").Int(counts.Timed())
		buckets, n, total := f.add("histogram_usec").Begin(), 0, int64(0)
		for power, count := range counts.Histogram {
			if total += count; count > 0 {
				n++
				w.Int(1 << power)
				w.Int(total)
			}
		}
		w.End(buckets, resp.TypeMap, n)
		f.end()
	}
	commands.end()
	return nil
}
