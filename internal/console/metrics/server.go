package metrics

import (
	"strconv"
	"strings"

	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/prometheus/client_golang/prometheus"
)

func (s *scrape) server() error {
	reply, err := s.conn.Do("INFO", "server", "clients", "memory", "persistence", "stats", "timings")
	if err != nil {
		return err
	}
	var info row
	commands := describe("command_duration_seconds", "Time that commands took to execute, without the wait for a sync.", "command")
	for line := range strings.Lines(reply.Text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch command, timed := strings.CutPrefix(name, "cmdtiming_"); {
		case timed:
			s.histogram(commands, value, command)
		case name == "sync_timing":
			s.histogram(describe("sync_duration_seconds", "Time that batches of writes took to become durable."), value)
		case strings.HasSuffix(name, "_status"):
			value = strconv.Itoa(int(bit(value != "ok")))
		}
		info.Elems = append(info.Elems, resp.Reply{Text: name}, resp.Reply{Text: value})
	}
	s.emitFields([]series{
		{"uptime_in_seconds", gauge, "uptime_seconds", "Time since the server started."},
		{"total_messages_in", counter, "messages_in_total", "Entries added to streams, and elements pushed to lists."},
		{"total_messages_out", counter, "messages_out_total", "Entries delivered to groups, and elements taken from lists."},
		{"total_messages_redelivered", counter, "redeliveries_total", "Pending entries that were delivered again or claimed."},
		{"stream_dead_lettered", counter, "dead_lettered_total", "Entries that groups gave up on."},
		{"stream_lost_entries", counter, "lost_entries_total", "Pending entries that fell due after they were deleted or trimmed."},
		{"total_commands_processed", counter, "commands_total", "Commands run."},
		{"total_error_replies", counter, "error_replies_total", "Error replies sent."},
		{"acl_access_denied_auth", counter, "failed_sign_ins_total", "Wrong user names or passwords."},
		{"connected_clients", gauge, "clients", "Clients connected."},
		{"maxclients", gauge, "clients_limit", "The maxclients setting."},
		{"blocked_clients", gauge, "clients_blocked", "Clients that wait in a blocking command."},
		{"rejected_connections", counter, "connections_rejected_total", "Connections turned away."},
		{"total_net_input_bytes", counter, "network_in_bytes_total", "Bytes read from clients."},
		{"total_net_output_bytes", counter, "network_out_bytes_total", "Bytes written to clients."},
		{"expired_keys", counter, "keys_expired_total", "Keys removed at their deadline."},
		{"evicted_keys", counter, "keys_evicted_total", "Keys removed to stay under maxmemory."},
		{"used_memory", gauge, "memory_bytes", "Memory that the data holds."},
		{"maxmemory", gauge, "memory_limit_bytes", "The maxmemory setting; 0 for none."},
		{"aof_current_size", gauge, "disk_log_bytes", "Size of the log and the checkpoint."},
		{"chunk_file_bytes", gauge, "disk_chunk_bytes", "Size of the files that backlogs are spilled to."},
		{"disk_free_bytes", gauge, "disk_free_bytes", "Free space on the data folder's disk."},
		{"disk_nearly_full", gauge, "disk_full", "Whether commands that add data are refused for want of space."},
		{"aof_last_bgrewrite_status", gauge, "checkpoint_failed", "Whether the last checkpoint failed."},
	}, nil, []row{info})
	return nil
}

// histogram emits one of INFO's timings, in buckets from 4 µs to 4 s that each
// span four times the last.
func (s *scrape) histogram(d *prometheus.Desc, timing string, labels ...string) {
	var count uint64
	var sumMicros float64
	buckets := map[float64]uint64{}
	for pair := range strings.SplitSeq(timing, ",") {
		name, value, _ := strings.Cut(pair, "=")
		n, _ := strconv.ParseUint(value, 10, 64)
		under, err := strconv.Atoi(strings.TrimPrefix(name, "under_"))
		if err != nil {
			sumMicros, n = float64(n), 0
		}
		count += n
		for micros := 4; micros <= 4<<20; micros *= 4 {
			buckets[float64(micros)/1e6] += n * uint64(bit(under <= micros))
		}
	}
	s.out <- prometheus.MustNewConstHistogram(d, count, sumMicros/1e6, buckets, labels...)
}

func (s *scrape) raft() error {
	reply, err := s.conn.Do("RAFT", "STATUS")
	if err != nil {
		return err
	}
	status := row{Reply: reply}
	s.emit(describe("raft_is_leader", "Whether this node leads its cluster."), gauge, bit(status.Field("role").Text == "leader"))
	s.emit(describe("raft_has_leader", "Whether this node knows of a leader."), gauge, bit(status.number("leader") != 0))
	s.emitFields([]series{
		{"term", gauge, "raft_term", "The current term."},
		{"last-index", gauge, "raft_last_index", "The last entry in this node's log."},
		{"commit-index", gauge, "raft_commit_index", "The last entry that a majority is known to have."},
		{"applied-index", gauge, "raft_applied_index", "The last entry that this node's data holds."},
		{"leader-changes", counter, "raft_leader_changes_total", "Changes of leader that this node has seen."},
	}, nil, []row{status})
	var members []row
	for _, member := range status.Field("members").Elems {
		members = append(members, row{member, []string{label(member.Field("id").Text)}})
	}
	s.emitFields([]series{
		{"lag", gauge, "raft_member_lag", "Entries that a member is behind, where this node can know."},
		{"connected", gauge, "raft_member_connected", "Whether this node is connected to a member."},
	}, []string{"member"}, members)
	return nil
}
