package node

import (
	"net"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
)

// Table returns the commands of a node that is never started: to be read, not run.
func Table() *command.Table {
	o := Options{Config: config.Default(), Listener: unbound{}}
	return assemble(o).commands(o)
}

type unbound struct{ net.Listener }

func (unbound) Addr() net.Addr { return new(net.TCPAddr) }
