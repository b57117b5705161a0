package cluster

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/replica"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Where Redis gives an offset in bytes, ROLE and INFO give an index in the log.

func (c *Cluster) roleCommands() []command.Spec {
	return []command.Spec{{
		Name: "role", Arity: 1, Flags: command.NoScript | command.Fast | command.AllowBusy,
		ACL: command.CatAdmin | command.CatDangerous, Handler: c.role,
		Summary: "Return the role in replication: master, or slave on a follower.",
	}}
}

// fed returns the members that this node, as their leader, is sending its log.
func (v view) fed() []replica.Member {
	return slices.DeleteFunc(v.replicas(), func(m replica.Member) bool { return !v.leads() || !m.Connected })
}

func (c *Cluster) role(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	var v view // in which a single node leads
	if c.replica != nil {
		v = c.view()
	}
	if v.leads() {
		fed := v.fed()
		w.Array(3)
		w.BulkString("master")
		w.Int(int64(v.Applied))
		w.Array(len(fed))
		for _, m := range fed {
			host, port := hostAndPort(m)
			w.BulkStrings(host, port, strconv.FormatUint(m.Match, 10))
		}
		return nil
	}
	host, port := hostAndPort(v.master)
	number, _ := strconv.Atoi(port)
	w.Array(5)
	w.BulkString("slave")
	w.BulkString(host)
	w.Count(number)
	w.BulkString(either(v.Ready, "connected", either(v.led(), "sync", "connect")))
	w.Int(int64(v.Applied))
	return nil
}

// Info writes the lines of INFO replication.
func (c *Cluster) Info(w io.Writer) {
	if c.replica == nil {
		fmt.Fprint(w, "role:master\nconnected_slaves:0\nmaster_repl_offset:0\n")
		return
	}
	v := c.view()
	fmt.Fprintf(w, "role:%s\n", either(v.leads(), "master", "slave"))
	if !v.leads() {
		host, port := hostAndPort(v.master)
		fmt.Fprintf(w, "master_host:%s\nmaster_port:%s\nmaster_link_status:%s\nmaster_last_io_seconds_ago:%s\nmaster_sync_in_progress:%s\n"+
			"slave_read_repl_offset:%d\nslave_repl_offset:%d\nslave_priority:%s\nslave_read_only:1\nreplica_announced:1\n",
			host, port, either(v.Ready, "up", "down"), either(v.led(), "0", "-1"), either(v.led() && !v.Ready, "1", "0"),
			v.Last, v.Applied, priority(v.Self))
	}
	fed := v.fed()
	fmt.Fprintf(w, "connected_slaves:%d\n", len(fed))
	for i, m := range fed {
		host, port := hostAndPort(m)
		// Redis's lag is the seconds since a replica was heard, and a silent one is not connected.
		fmt.Fprintf(w, "slave%d:ip=%s,port=%s,state=%s,offset=%d,lag=0\n", i, host, port, either(readable(m), "online", "send_bulk"), m.Match)
	}
	fmt.Fprintf(w, "master_failover_state:no-failover\nmaster_replid:%s\nmaster_repl_offset:%d\n"+
		"raft_id:%d\nraft_role:%s\nraft_ready:%s\nraft_leader:%d\nraft_term:%d\nraft_commit_index:%d\nraft_applied_index:%d\n",
		v.runID(0), v.Applied, v.Self.ID, v.Self.Role, either(v.Ready, "1", "0"), v.Leader.ID, v.Term, v.Commit, v.Applied)
}

// priority is 0 for a replica that cannot be promoted.
func priority(m replica.Member) string { return either(m.Role == replica.Learner, "0", "100") }
