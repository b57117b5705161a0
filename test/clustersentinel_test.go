package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

func (m *member) named() string { return fmt.Sprintf(`["127.0.0.1", %q]`, m.port()) }

func wantFields(t *testing.T, r servertest.Reply, namesAndValues ...string) {
	t.Helper()
	for pair := range slices.Chunk(namesAndValues, 2) {
		if got := field(r, pair[0]); got.Kind != servertest.Bulk || got.Text != pair[1] {
			t.Errorf("%s is not %q in %s", pair[0], pair[1], r)
		}
	}
}

func TestSentinelDescribesTheCluster(t *testing.T) {
	all := startCluster(t, "sentinel-master-name", "jobs")
	leader, followers := all.settle()
	for _, m := range all {
		for protocol, kind := range map[string]servertest.Kind{"2": servertest.Array, "3": servertest.Map} {
			c := m.dial()
			c.Must("HELLO", protocol)
			c.Want(leader.named(), "SENTINEL", "get-master-addr-by-name", "jobs")
			master := c.Must("SENTINEL", "master", "jobs")
			wantFields(t, master, "name", "jobs", "ip", "127.0.0.1", "port", leader.port(), "flags", "master",
				"runid", leader.do("SENTINEL", "myid").Text, "num-slaves", "2", "num-other-sentinels", "2", "quorum", "2")
			if listed := c.Must("SENTINEL", "masters"); master.Kind != kind || len(listed.Elems) != 1 || !listed.Elems[0].Equal(master) {
				t.Errorf("RESP%s: the master is %s, and the masters are %s", protocol, master, listed)
			}
			for list, want := range map[string]members{"replicas": followers, "slaves": followers, "sentinels": all.without(m)} {
				got := c.Must("SENTINEL", list, "jobs").Elems
				if len(got) != len(want) {
					t.Fatalf("%s: %s", list, got)
				}
				for i, other := range want {
					if list == "sentinels" {
						wantFields(t, got[i], "name", other.do("SENTINEL", "myid").Text, "port", other.port(), "flags", "sentinel")
					} else {
						wantFields(t, got[i], "name", other.addr.String(), "flags", "slave", "master-link-status", "ok", "master-port", leader.port())
					}
				}
			}
		}
	}
	c := followers[0].dial()
	c.Want("+OK 3 usable Sentinels. …", "SENTINEL", "ckquorum", "jobs")
	if r := c.Do("SENTINEL", "get-master-addr-by-name", "mymaster"); r.Kind != servertest.Array || !r.Nil {
		t.Errorf("an unknown master is at %s", r)
	}
	for _, subcommand := range []string{"master", "replicas", "sentinels", "ckquorum", "failover"} {
		c.Want("-ERR No such master with that name", "SENTINEL", subcommand, "mymaster")
	}
	c.Want(fmt.Sprintf(`["slave", "127.0.0.1", :%s, "connected", :…]`, leader.port()), "ROLE")
	wantWords(t, c.Must("INFO", "replication").Text, "role:slave\r", "master_port:"+leader.port(), "master_link_status:up", "raft_ready:1")
	c = leader.dial()
	c.Want(fmt.Sprintf(`["master", :…, [["127.0.0.1", %q, "…"], ["127.0.0.1", %q, "…"]]]`, followers[0].port(), followers[1].port()), "ROLE")
	wantWords(t, c.Must("INFO").Text, "role:master\r", "connected_slaves:2", "slave1:ip=127.0.0.1,port="+followers[1].port()+",state=online")
}

func TestSingleNodeIsNoSentinel(t *testing.T) {
	t.Parallel()
	c := servertest.Start(t, servertest.Options{}).Dial()
	for _, args := range []string{"SENTINEL masters", "SENTINEL failover mymaster", "RAFT STATUS", "RAFT REMOVE 1"} {
		c.Want("-ERR this node is not in a cluster…", strings.Fields(args)...)
	}
	c.Want(":0", "PUBLISH", "+switch-master", "like any other")
}

func TestSentinelEvents(t *testing.T) {
	all := startCluster(t)
	old, followers := all.settle()
	var listeners []*servertest.Client
	for _, m := range followers {
		listeners = append(listeners, m.dial())
		listeners[len(listeners)-1].Must("PSUBSCRIBE", "[-+]*")
	}
	// skipTo passes over the events that depend on when a node happened to look.
	skipTo := func(c *servertest.Client, channel, message string) {
		t.Helper()
		for r := c.Read(); !slices.Equal(r.Texts(), []string{"pmessage", "[-+]*", channel, message}); r = c.Read() {
			if r.Failed() {
				t.Fatalf("no %s %s: %s", channel, message, r)
			}
			t.Log("passing over", r)
		}
	}
	old.dial().Want("-ERR the channel +switch-master is for Sentinel's events alone", "PUBLISH", "+switch-master", "forged")
	old.dial().Want("-ERR the channel +sentinel is …", "EVAL", "return redis.call('PUBLISH', '+sentinel', 'forged')", "0")

	old.dial().Want("+OK", "SENTINEL", "failover", "mymaster")
	leader, _ := all.settle()
	master := "mymaster 127.0.0.1 " + leader.port()
	asReplica := fmt.Sprintf("slave %s 127.0.0.1 %s @ %s", old.addr, old.port(), master)
	for _, c := range listeners {
		skipTo(c, "+switch-master", fmt.Sprintf("mymaster 127.0.0.1 %s 127.0.0.1 %s", old.port(), leader.port()))
		skipTo(c, "+slave", asReplica)
	}
	old.node.Abort()
	skipTo(listeners[0], "+sdown", asReplica)
	wantWords(t, leader.do("SENTINEL", "replicas", "mymaster").String(), `"s_down,slave,disconnected"`, `"s-down-time"`)
	old.node.Restart()
	skipTo(listeners[0], "-sdown", asReplica)

	all.settle()
	old.dial().Want("+OK", "SENTINEL", "failover", "mymaster")
	old.dial().Want(old.named(), "SENTINEL", "get-master-addr-by-name", "mymaster")
}

func TestSentinelAnswersWhileAScriptIsBusy(t *testing.T) {
	leader, _ := startCluster(t, "busy-reply-threshold", "10").settle()
	leader.dial().Send([]string{"EVAL", "while true do end", "0"})
	leader.await("-BUSY …", "PING")
	c := leader.dial()
	c.Want(leader.named(), "SENTINEL", "get-master-addr-by-name", "mymaster")
	c.Want(`["master", …`, "ROLE")
	wantWords(t, c.Must("INFO", "replication").Text, "role:master", "raft_ready:1")
	c.Want("-BUSY …", "INFO")
	c.Want("+OK", "SCRIPT", "KILL")
}

func TestSentinelNeedsAPasswordButNoAdministrator(t *testing.T) {
	all := startCluster(t, "requirepass", "secret", "raft-announce", "queue.example:6380")
	servertest.Dial(t, all[0].addr).Want("-NOAUTH …", "SENTINEL", "get-master-addr-by-name", "mymaster")
	for _, m := range all {
		m.password = "secret"
	}
	leader, _ := all.settle()
	c := leader.dial()
	c.Must("ACL", "SETUSER", "worker", "on", ">w", "+@connection")
	c.Must("AUTH", "worker", "w")
	c.Want(`["queue.example", "6380"]`, "SENTINEL", "get-master-addr-by-name", "mymaster")
	c.Want("-NOPERM …", "SENTINEL", "failover", "mymaster")
}
