// Package node assembles one server from its parts, and starts and stops it.
package node

import (
	"cmp"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/cluster"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/peer"
	"github.com/millrace-mq/millrace/internal/persist"
	"github.com/millrace-mq/millrace/internal/script"
	"github.com/millrace-mq/millrace/internal/server"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// Options says how to start a node. Zero fields get defaults.
type Options struct {
	Config *config.Config
	FS     vfs.FS
	Clock  clock.Clock
	// Seed drives commands such as SPOP.
	Seed   uint64
	Logger *slog.Logger
	// Listener, if set, is used in place of the sockets that Config asks for.
	Listener net.Listener
	// Configured, if set, is called with the settings after each CONFIG SET.
	Configured func(*config.Config)
	// Network, if set, is used in place of TCP between the nodes of a cluster.
	Network peer.Network
}

// Node is a running server.
type Node struct {
	fs        vfs.FS
	engine    *engine.Engine
	log       *persist.Log // nil under appendonly no
	cluster   *cluster.Cluster
	scripts   *script.Scripts
	saver     saver
	listeners []net.Listener
	server    *server.Server
	console   webConsole

	stopping atomic.Bool
	started  chan struct{}
	done     chan struct{}
	err      error
}

// assemble returns a node that has opened no file or socket yet.
func assemble(o Options) *Node {
	tx := keyspace.New(o.Config, cmp.Or(o.Seed, rand.Uint64()))
	e := engine.New(tx, cmp.Or(o.Clock, clock.System()), cmp.Or(o.Logger, slog.New(slog.DiscardHandler)))
	return &Node{
		fs:        cmp.Or(o.FS, vfs.OS()),
		engine:    e,
		cluster:   cluster.New(e),
		scripts:   script.New(e),
		listeners: []net.Listener{o.Listener},
		started:   make(chan struct{}),
		done:      make(chan struct{}),
	}
}

// Start loads the data and begins to serve.
func Start(o Options) (_ *Node, err error) {
	if o.Config == nil {
		o.Config = config.Default()
	}
	if err := o.Config.Check(); err != nil {
		return nil, err
	}
	n := assemble(o)
	// Listening comes first, so that a port in use leaves no folder behind.
	if o.Listener == nil {
		if n.listeners, err = server.Listen(&o.Config.Network); err != nil {
			return nil, err
		}
	}
	defer close(n.started)
	if err = n.startConsole(); err == nil {
		err = n.open(n.engine.Tx(), o)
	}
	if err != nil {
		n.console.close()
		for _, l := range n.listeners {
			err = errors.Join(err, l.Close())
		}
		return nil, err
	}
	n.server = server.Serve(n.engine, n.listeners)
	return n, nil
}

// Addr returns the first address that the node listens on.
func (n *Node) Addr() net.Addr { return n.listeners[0].Addr() }

// Addrs returns all the addresses that the node listens on.
func (n *Node) Addrs() (addrs []net.Addr) {
	for _, l := range n.listeners {
		addrs = append(addrs, l.Addr())
	}
	return addrs
}

// Config returns the current settings, which are read-only.
func (n *Node) Config() *config.Config { return n.engine.Config() }

// Commands returns the command table.
func (n *Node) Commands() *command.Table { return n.engine.Table }

// Activity returns the memory that the data holds, and a count of commands run.
func (n *Node) Activity() (dataBytes, commands int64) {
	n.engine.Glance(0, nil, func(tx *keyspace.Tx) { dataBytes, commands = tx.Bytes(), n.engine.Counters.Processed })
	return dataBytes, commands
}

// Close stops the node cleanly, and returns what Err will.
func (n *Node) Close() error {
	const grace = 2 * time.Second
	n.stop(grace, nil)
	return n.err
}

// Abort stops the node as a crash would: no file is touched again.
func (n *Node) Abort() {
	if n.log != nil {
		n.log.Abort()
	}
	n.stop(0, errAborted)
}

var errAborted = errors.New("the server was aborted")

// fail stops the node because its data can no longer be kept.
func (n *Node) fail(err error) {
	if <-n.started; n.server != nil {
		n.stop(0, err)
	}
}

// stop gives clients some grace to read their last replies. cause is nil for a
// clean stop.
func (n *Node) stop(grace time.Duration, cause error) {
	if n.stopping.Swap(true) {
		<-n.done
		return
	}
	defer close(n.done)
	n.console.close()
	left := n.cluster.Leave(cause == nil)
	n.server.StopAccepting()
	n.engine.Stop()
	n.server.Close(grace)
	n.err = cmp.Or(cause, left, n.closeData(cause == nil))
}

// Done is closed once the node has stopped, for whatever reason.
func (n *Node) Done() <-chan struct{} { return n.done }

// Err waits for the node to stop, and returns nil if it stopped cleanly.
func (n *Node) Err() error {
	<-n.done
	return n.err
}
