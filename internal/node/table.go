package node

import (
	"log/slog"
	"net"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/cluster"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/script"
)

// Table returns the commands of a node that is never started: to be read, not run.
func Table() *command.Table {
	cfg := config.Default()
	e := engine.New(keyspace.New(cfg, 0), clock.System(), slog.New(slog.DiscardHandler))
	n := &Node{engine: e, scripts: script.New(e), cluster: cluster.New(e), listeners: []net.Listener{unbound{}}}
	return n.commands(Options{Config: cfg})
}

type unbound struct{ net.Listener }

func (unbound) Addr() net.Addr { return new(net.TCPAddr) }
