package admin

import (
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/version"
)

// InfoLines adds lines, each "name:value\n", to a section of INFO. Write runs
// inside the executor.
type InfoLines struct {
	Section string
	Write   func(w io.Writer)
}

func (a *admin) info(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	asked := func(name string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool { return command.Is(arg, strings.ToLower(name)) })
	}
	// Only replication can be described without the keyspace, and probes need it most then.
	if tx == nil && (len(args) != 2 || !asked("replication")) {
		return a.Busy()
	}
	fixed := func(lines string) func(*keyspace.Tx, io.Writer) {
		return func(_ *keyspace.Tx, w io.Writer) { fmt.Fprint(w, lines) }
	}
	var text strings.Builder
	for _, section := range []struct {
		name  string
		write func(tx *keyspace.Tx, w io.Writer)
	}{
		{"Server", a.infoServer},
		{"Clients", a.infoClients},
		{"Memory", a.infoMemory},
		{"Persistence", fixed("loading:0\nasync_loading:0\n")}, // the data is loaded before any client is served
		{"Stats", a.infoStats},
		{"Replication", fixed("")},
		{"CPU", infoCPU},
		{"Modules", fixed("")},
		{"Commandstats", a.infoCommands},
		{"Timings", a.infoTimings},
		{"Errorstats", a.infoErrors},
		{"Cluster", fixed("cluster_enabled:0\n")},
		{"Keyspace", infoKeyspace},
	} {
		usual := section.name != "Commandstats" && section.name != "Timings" && (len(args) == 1 || asked("default"))
		if !usual && !asked(section.name) && !asked("all") && !asked("everything") {
			continue
		}
		if text.Len() > 0 {
			text.WriteString("\n")
		}
		text.WriteString("# " + section.name + "\n")
		section.write(tx, &text)
		a.writeExtraInfo(section.name, &text)
	}
	w.Verbatim("txt", strings.ReplaceAll(text.String(), "\n", "\r\n"))
	return nil
}

func (a *admin) writeExtraInfo(section string, w io.Writer) {
	for _, extra := range a.options.Info {
		if extra.Section == section {
			extra.Write(w)
		}
	}
}

func (a *admin) infoServer(tx *keyspace.Tx, w io.Writer) {
	port := 0
	if tcp, ok := a.options.Addr.(*net.TCPAddr); ok {
		port = tcp.Port
	}
	uptime := int64((a.Clock.Elapsed() - a.started).Seconds())
	fmt.Fprintf(w, "redis_version:%s\nserver_name:millrace\nmillrace_version:%s\nredis_mode:standalone\nos:%s %s\narch_bits:%d\n"+
		"go_version:%s\nprocess_id:%d\nrun_id:%s\ntcp_port:%d\nserver_time_usec:%d\nuptime_in_seconds:%d\nuptime_in_days:%d\nconfig_file:%s\n",
		version.Redis, version.Own(), runtime.GOOS, runtime.GOARCH, strconv.IntSize, runtime.Version(), os.Getpid(), a.runID, port,
		a.NowMicros(), uptime, uptime/86400, strings.NewReplacer("\r", " ", "\n", " ").Replace(tx.Config.File))
}

type figure struct {
	name  string
	value int64
}

func writeFigures(w io.Writer, figures []figure) {
	for _, f := range figures {
		fmt.Fprintf(w, "%s:%d\n", f.name, f.value)
	}
}

func (a *admin) infoClients(tx *keyspace.Tx, w io.Writer) {
	n := a.Census()
	writeFigures(w, []figure{
		{"connected_clients", n.Clients},
		{"maxclients", int64(tx.Config.MaxClients)},
		{"blocked_clients", n.Blocked},
		{"tracking_clients", n.Tracking},
		{"pubsub_clients", n.Subscribed},
		{"watching_clients", n.Watching},
		{"total_watched_keys", n.WatchedKeys},
		{"total_blocking_keys", n.AwaitedKeys},
		{"total_blocking_keys_on_nokey", n.AwaitedEvenIfGone},
	})
}

func (a *admin) infoStats(tx *keyspace.Tx, w io.Writer) {
	n, c := a.Census(), &a.Counters
	writeFigures(w, []figure{
		{"total_connections_received", c.Connections},
		{"total_commands_processed", c.Processed},
		{"instantaneous_ops_per_sec", n.CommandsPerSecond},
		{"total_net_input_bytes", c.InputBytes},
		{"total_net_output_bytes", c.OutputBytes},
		{"rejected_connections", c.Rejected},
		{"expired_subkeys", tx.Stats.ExpiredSubkeys},
		{"expired_keys", tx.Stats.ExpiredKeys},
		{"evicted_keys", tx.Stats.EvictedKeys},
		{"evicted_clients", c.EvictedClients},
		{"keyspace_hits", tx.Stats.Hits},
		{"keyspace_misses", tx.Stats.Misses},
		{"total_messages_in", tx.Stats.MessagesIn},
		{"total_messages_out", tx.Stats.MessagesOut},
		{"total_messages_redelivered", tx.Stats.MessagesRetaken},
		{"stream_redelivered", tx.StreamStats().Redelivered},
		{"stream_dead_lettered", tx.StreamStats().DeadLettered},
		{"stream_lost_entries", tx.StreamStats().Lost},
		{"migrate_cached_sockets", 0},
		{"pubsub_channels", n.Channels},
		{"pubsub_patterns", n.Patterns},
		{"pubsubshard_channels", n.ShardChannels},
		{"tracking_total_keys", n.TrackedKeys},
		{"tracking_total_items", n.TrackedItems},
		{"tracking_total_prefixes", n.TrackedPrefixes},
		{"total_error_replies", c.ErrorReplies},
		{"client_query_buffer_limit_disconnections", c.InputCutoffs},
		{"client_output_buffer_limit_disconnections", c.OutputCutoffs},
		{"acl_access_denied_auth", a.Denials.Totals[acl.ByAuth]},
		{"acl_access_denied_cmd", a.Denials.Totals[acl.ByCommand]},
		{"acl_access_denied_key", a.Denials.Totals[acl.ByKey]},
		{"acl_access_denied_channel", a.Denials.Totals[acl.ByChannel]},
	})
}

func infoCPU(_ *keyspace.Tx, w io.Writer) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		fmt.Fprintf(w, "used_cpu_sys:%.6f\nused_cpu_user:%.6f\n",
			time.Duration(usage.Stime.Nano()).Seconds(), time.Duration(usage.Utime.Nano()).Seconds())
	}
}

func (a *admin) infoCommands(_ *keyspace.Tx, w io.Writer) {
	for _, spec := range a.Table.All() {
		if c := &a.Counters.Commands[spec.ID]; c.Calls+c.Rejected > 0 {
			fmt.Fprintf(w, "cmdstat_%s:calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d\n",
				spec.Name, c.Calls, c.Time.Microseconds(), c.Time.Seconds()*1e6/float64(max(c.Calls, 1)), c.Rejected, c.Failed)
		}
	}
}

func (a *admin) infoErrors(_ *keyspace.Tx, w io.Writer) {
	for _, code := range slices.Sorted(maps.Keys(a.Counters.Errors)) {
		fmt.Fprintf(w, "errorstat_%s:count=%d\n", code, a.Counters.Errors[code])
	}
}

// eachDB calls f with each database selected in turn.
func eachDB(tx *keyspace.Tx, f func()) {
	defer tx.Select(tx.DB())
	for db := range tx.Databases() {
		tx.Select(db)
		f()
	}
}

func infoKeyspace(tx *keyspace.Tx, w io.Writer) {
	eachDB(tx, func() {
		if tx.Len() > 0 {
			fmt.Fprintf(w, "db%d:keys=%d,expires=%d,avg_ttl=%d\n", tx.DB(), tx.Len(), tx.Expiring(), tx.MeanTTLMs())
		}
	})
}
