package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/stats"
)

// stopwatch returns the time of a client's command that has just run, together
// with the calls before it that it shares that time with; or no calls. Reading
// the clock costs as much as a fifth of a fast command.
func (e *Engine) stopwatch(spec *command.Spec, err error) (took time.Duration, calls int64) {
	const maxSharing, leastSlowMicros = 16, 1000
	e.sharing++
	if slow := e.tx.Config.SlowlogMicros; e.repeats && e.sharing < maxSharing && err == nil && spec.Flags.Has(command.Fast) &&
		e.blocking.keys.len == 0 && (slow < 0 || slow >= leastSlowMicros) {
		return 0, 0
	}
	now := e.Clock.Elapsed()
	took, calls = now-e.elapsed, e.sharing
	e.elapsed, e.sharing = now, 0
	return took, calls
}

// observe records a command that has run, for INFO, SLOWLOG, LATENCY and MONITOR.
// took is the time of so many calls, of which this is the last.
func (e *Engine) observe(spec *command.Spec, args [][]byte, took time.Duration, calls int64, err error) {
	cfg, counts := e.tx.Config, &e.Counters.Commands[spec.ID]
	e.Counters.Processed++
	e.current.commands++
	counts.Calls++
	if err != nil {
		counts.Failed++
	}
	if len(e.monitors) > 0 && !spec.IsScripting() {
		e.monitor(spec, args)
	}
	if calls == 0 {
		return
	}
	if counts.Time += took; cfg.LatencyTracking {
		counts.Record(took/time.Duration(calls), calls)
	}
	if cfg.SlowlogMicros >= 0 && took.Microseconds() >= cfg.SlowlogMicros {
		e.logSlow(spec, args, took)
	}
	if cfg.LatencyMillis > 0 && spec.Flags.Has(command.Fast) {
		e.noteLatency("fast-command", took)
	} else if cfg.LatencyMillis > 0 {
		e.noteLatency("command", took)
	}
}

func (e *Engine) logSlow(spec *command.Spec, args [][]byte, took time.Duration) {
	if !spec.Flags.Has(command.SkipSlowlog) {
		call := stats.SlowCall{UnixSeconds: e.nowMs() / 1000, Took: took, ClientAddr: e.current.Addr, ClientName: e.current.Name}
		e.Slowlog.Add(call, redacted(spec, args), e.tx.Config.SlowlogEntries)
	}
}

func (e *Engine) noteLatency(event string, took time.Duration) {
	if threshold := e.tx.Config.LatencyMillis; threshold > 0 && took.Milliseconds() >= threshold {
		e.Latency.Add(event, stats.Spike{UnixSeconds: e.nowMs() / 1000, Millis: took.Milliseconds()})
	}
}

func redacted(spec *command.Spec, args [][]byte) [][]byte {
	if spec.Secret == nil {
		return args
	}
	shown := slices.Clone(args)
	for i := range args {
		if spec.Secret(args, i) {
			shown[i] = []byte("(redacted)")
		}
	}
	return shown
}

// monitor queues a line for the monitors, who may be in the middle of a reply.
func (e *Engine) monitor(spec *command.Spec, args [][]byte) {
	// Scripts are marked SkipMonitor only because they are shown early. A command
	// that blocks is shown when it first runs.
	if len(e.monitors) == 0 || e.current.waiter != nil || spec.Flags.Has(command.SkipMonitor|command.Admin) && !spec.IsScripting() {
		return
	}
	source := e.current.Addr
	if e.context == fromScript {
		source = fromScript.String()
	}
	micros := e.NowMicros()
	line := fmt.Appendf(nil, "%d.%06d [%d %s]", micros/1e6, micros%1e6, e.tx.DB(), source)
	for _, arg := range redacted(spec, args) {
		line = resp.AppendQuoted(append(line, ' '), arg)
	}
	e.monitored = append(e.monitored, string(line))
}

func (e *Engine) feedMonitors() {
	for _, c := range e.monitors {
		for _, line := range e.monitored {
			e.writer(c).Status(line)
		}
	}
	e.monitored = nil
}
