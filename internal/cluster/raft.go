package cluster

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const errAlone = resp.Error("ERR this node is not in a cluster: start it with raft-id and raft-peers")

const manages = command.Admin | command.NoScript | command.NoMulti

func (c *Cluster) raftCommands() []command.Spec {
	return []command.Spec{{Name: "raft", Arity: -2, Summary: "Inspect and change the cluster.", Subcommands: []command.Spec{
		{Name: "status", Arity: 2, Flags: command.NoScript | command.AllowBusy, ACL: command.CatDangerous, Handler: c.raftStatus,
			Summary: "Describe this node, its leader and the other members."},
		{Name: "add", Arity: 4, Flags: manages, Handler: c.raftAdd,
			Syntax: "id host:port", Summary: "Add a node as a learner, which becomes a voter once it has caught up."},
		{Name: "remove", Arity: 3, Flags: manages, Handler: c.raftRemove,
			Syntax: "id", Summary: "Remove a node for good."},
		{Name: "transfer", Arity: 3, Flags: manages, Handler: c.raftTransfer,
			Syntax: "id", Summary: "Make another node the leader."},
	}}}
}

func (c *Cluster) raftStatus(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	if c.replica == nil {
		return errAlone
	}
	text := func(name, value string) {
		w.BulkString(name)
		w.BulkString(value)
	}
	number := func(name string, value uint64) {
		w.BulkString(name)
		w.Int(int64(value))
	}
	s := c.replica.Status()
	w.Map(11)
	text("cluster", s.Cluster)
	number("id", s.Self.ID)
	text("role", string(s.Self.Role))
	number("leader", s.Leader.ID)
	number("term", s.Term)
	number("commit-index", s.Commit)
	number("applied-index", s.Applied)
	number("last-index", s.Last)
	number("leader-changes", uint64(s.LeaderChanges))
	w.BulkString("ready")
	w.Flag(s.Ready)
	w.BulkString("members")
	w.Array(len(s.Members))
	for _, m := range s.Members {
		w.Map(7)
		number("id", m.ID)
		text("address", m.Address)
		text("client-address", m.ClientAddress)
		text("role", string(m.Role))
		number("match-index", m.Match)
		w.BulkString("lag")
		w.Int(m.Lag)
		w.BulkString("connected")
		w.Flag(m.Connected)
	}
	return nil
}

func (c *Cluster) raftAdd(_ *keyspace.Tx, args [][]byte, _ *resp.Writer) error {
	p, err := config.ParsePeer(string(args[2]), string(args[3]))
	return c.manage(err, func() error { return c.replica.Add(p) })
}

func (c *Cluster) raftRemove(_ *keyspace.Tx, args [][]byte, _ *resp.Writer) error {
	id, err := config.ParseNodeID(string(args[2]))
	return c.manage(err, func() error { return c.replica.Remove(id) })
}

func (c *Cluster) raftTransfer(_ *keyspace.Tx, args [][]byte, _ *resp.Writer) error {
	id, err := config.ParseNodeID(string(args[2]))
	return c.manage(err, func() error { return c.replica.Transfer(id) })
}

// manage finishes a command with change, unless its arguments were refused.
func (c *Cluster) manage(refusal error, change func() error) error {
	if c.replica == nil {
		return errAlone
	} else if refusal != nil {
		return refusal
	}
	return c.engine.StepDownWith(func(send func([]byte) error) error {
		if err := change(); err != nil {
			return err
		}
		return send([]byte("+OK\r\n"))
	})
}
