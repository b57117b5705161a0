package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/replica"
	"github.com/millrace-mq/millrace/internal/resp"
)

const errNoSuchMaster = resp.Error("ERR No such master with that name")

func (c *Cluster) sentinelCommands() []command.Spec {
	// Finding the leader is part of connecting, so it takes no administrator's rights.
	ask := func(name, syntax string, answer func(v view, args [][]byte, w *resp.Writer) error, summary string) command.Spec {
		spec := command.Spec{
			Name: name, Arity: 2, Flags: command.NoScript | command.AllowBusy, ACL: command.CatConnection, Syntax: syntax, Summary: summary,
			Handler: func(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
				if c.replica == nil { // tools take whatever answers SENTINEL for a Sentinel, and look no further
					return errAlone
				}
				return answer(c.view(), args, w)
			},
		}
		if syntax != "" {
			spec.Arity++
		}
		return spec
	}
	return []command.Spec{{Name: "sentinel", Arity: -2, Summary: "Find the leader, as from Redis Sentinel.", Subcommands: []command.Spec{
		ask("get-master-addr-by-name", "name", c.masterAddress, "Return the leader's host and port, or CLUSTERDOWN while none takes writes."),
		ask("master", "name", c.master, "Describe the leader."),
		ask("masters", "", c.masters, "Describe the leader, in a list of one."),
		ask("replicas", "name", c.replicas, "Describe the followers."),
		ask("slaves", "name", c.replicas, "The same as SENTINEL REPLICAS."),
		ask("sentinels", "name", c.sentinels, "Describe the other nodes."),
		ask("myid", "", myID, "Return this node's ID as a Sentinel."),
		ask("ckquorum", "name", c.checkQuorum, "Check that this node reaches a majority."),
		{Name: "failover", Arity: 3, Flags: manages, Handler: c.failover,
			Syntax: "name", Summary: "Make another node the leader: this one, if it is a follower."},
	}}}
}

func (c *Cluster) masterName() string { return c.engine.Config().MasterName }

func (c *Cluster) checkName(args [][]byte) error {
	if string(args[2]) != c.masterName() {
		return errNoSuchMaster
	}
	return nil
}

func (c *Cluster) masterAddress(v view, args [][]byte, w *resp.Writer) error {
	switch {
	case c.checkName(args) != nil:
		w.NullArray()
	case !v.led(): // null would say that the name is unknown, which go-redis does not retry
		return resp.Error("CLUSTERDOWN this node knows of no leader")
	default:
		w.BulkStrings(hostAndPort(v.Leader))
	}
	return nil
}

// describe writes what Sentinel says of any instance, and then more.
func (c *Cluster) describe(w *resp.Writer, v view, m replica.Member, name, kind string, up bool, more ...string) {
	host, port := hostAndPort(m)
	flags := either(up, kind, either(kind == "master", "s_down,o_down,", "s_down,")+kind+",disconnected")
	fields := []string{"name", name, "ip", host, "port", port, "runid", v.runID(m.ID), "flags", flags,
		"down-after-milliseconds", strconv.Itoa(c.engine.Config().RaftElectionMs)}
	if !up { // rueidis goes by this field's presence
		fields = append(fields, "s-down-time", "0")
	}
	fields = append(fields, more...)
	w.Map(len(fields) / 2)
	for _, text := range fields {
		w.BulkString(text)
	}
}

func (c *Cluster) describeMaster(w *resp.Writer, v view) {
	c.describe(w, v, v.master, c.masterName(), "master", v.led(), "role-reported", "master",
		"config-epoch", strconv.FormatUint(v.Term, 10), "num-slaves", strconv.Itoa(len(v.replicas())),
		"num-other-sentinels", strconv.Itoa(len(v.sentinels())), "quorum", strconv.Itoa(v.quorum))
}

func (c *Cluster) master(v view, args [][]byte, w *resp.Writer) error {
	c.describeMaster(w, v)
	return c.checkName(args)
}

func (c *Cluster) masters(v view, _ [][]byte, w *resp.Writer) error {
	w.Array(1)
	c.describeMaster(w, v)
	return nil
}

func (c *Cluster) replicas(v view, args [][]byte, w *resp.Writer) error {
	host, port := hostAndPort(v.master)
	replicas := v.replicas()
	w.Array(len(replicas))
	for _, m := range replicas {
		c.describe(w, v, m, m.ClientAddress, "slave", readable(m), "role-reported", "slave",
			"master-link-status", either(v.led() && readable(m), "ok", "err"), "master-host", host, "master-port", port,
			"slave-priority", priority(m), "slave-repl-offset", strconv.FormatUint(m.Match, 10), "replica-announced", "1")
	}
	return c.checkName(args)
}

func (c *Cluster) sentinels(v view, args [][]byte, w *resp.Writer) error {
	sentinels := v.sentinels()
	w.Array(len(sentinels))
	for _, m := range sentinels {
		c.describe(w, v, m, v.runID(m.ID), "sentinel", m.Connected)
	}
	return c.checkName(args)
}

func myID(v view, _ [][]byte, w *resp.Writer) error {
	w.BulkString(v.runID(v.Self.ID))
	return nil
}

// votersUp returns the voters that this node reaches, itself included.
func (v view) votersUp() []replica.Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m replica.Member) bool { return !readable(m) })
}

func (c *Cluster) checkQuorum(v view, args [][]byte, w *resp.Writer) error {
	if err := c.checkName(args); err != nil {
		return err
	}
	up := len(v.votersUp())
	if up < v.quorum {
		return resp.Errorf("NOQUORUM %d usable Sentinels. Not enough available Sentinels to reach the majority and authorize a failover", up)
	}
	w.Status(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", up))
	return nil
}

func (c *Cluster) failover(_ *keyspace.Tx, args [][]byte, _ *resp.Writer) error {
	return c.manage(c.checkName(args), func() error {
		v := c.view()
		if !v.leads() {
			return c.replica.TakeOver()
		}
		heirs := slices.DeleteFunc(v.votersUp(), func(m replica.Member) bool { return m.ID == v.Self.ID })
		if len(heirs) == 0 {
			return resp.Error("NOGOODSLAVE No suitable replica to promote")
		}
		return c.replica.Transfer(slices.MaxFunc(heirs, func(a, b replica.Member) int { return cmp.Compare(a.Match, b.Match) }).ID)
	})
}
