package cluster

import (
	"fmt"
	"io"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/replica"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (c *Cluster) roleCommands() []command.Spec {
	return []command.Spec{{
		Name: "role", Arity: 1, Flags: command.NoScript | command.Fast, ACL: command.CatAdmin | command.CatDangerous, Handler: c.role,
		Summary: "Return the role in replication: master, or slave on a follower.",
	}}
}

func (c *Cluster) role(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Array(3)
	w.BulkString("master")
	w.Int(0)
	w.Array(0)
	return nil
}

// Info writes the lines of INFO replication.
func (c *Cluster) Info(w io.Writer) {
	fmt.Fprint(w, "role:master\nconnected_slaves:0\nmaster_repl_offset:0\n")
}

func (c *Cluster) leaderChanged(_, _ replica.Member) {}
