package servertest

import (
	"fmt"
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// Options say how to run a [Node]. The zero value is a default server on an
// empty fake disk and the real clock.
type Options struct {
	Settings []string // names and values in turn, as CONFIG SET takes them
	Clock    clock.Clock
	Disk     *memfs.FS
	Seed     uint64
	// ListenAt is a free loopback port by default.
	ListenAt net.Addr
}

// TinyChunks returns settings under which a few elements fill a chunk, and
// every sealed chunk soon spills and is read back from disk.
func TinyChunks() []string { return []string{"chunk-bytes", "64", "chunk-cache-bytes", "0"} }

// NewClock returns a fake clock, which always starts at the same moment.
func NewClock() *clock.Fake { return clock.NewFake(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)) }

// Node is millrace inside the test's process, stopped when the test ends.
type Node struct {
	*node.Node
	Options
	t     testing.TB
	gated *gatedDisk
}

// Start runs millrace.
func Start(t testing.TB, o Options) *Node {
	t.Helper()
	n, err := TryStart(t, o)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// TryStart is Start for tests in which starting may fail.
func TryStart(t testing.TB, o Options) (*Node, error) {
	if o.Disk == nil {
		o.Disk = memfs.New(o.Seed)
	}
	if o.ListenAt == nil {
		o.ListenAt = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
	}
	n := &Node{Options: o, t: t}
	t.Cleanup(n.Abort)
	return n, n.start()
}

func (n *Node) start() error {
	cfg := config.Default()
	cfg.LogPrepareBytes = 0 // it would only slow the fake disk
	for setting := range slices.Chunk(n.Settings, 2) {
		if len(setting) < 2 {
			return fmt.Errorf("setting %s has no value", setting[0])
		}
		if err := cfg.Set(setting[0], setting[1]); err != nil {
			return fmt.Errorf("setting %s: %w", setting[0], err)
		}
	}
	listener, err := net.Listen(n.ListenAt.Network(), n.ListenAt.String())
	if err != nil {
		return err
	}
	n.gated = &gatedDisk{FS: n.Disk}
	n.Node, err = node.Start(node.Options{
		Config: cfg, FS: n.gated, Clock: n.Clock, Seed: n.Seed, Listener: listener,
		Logger: slog.New(slog.NewTextHandler(n.t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		_ = listener.Close()
	}
	return err
}

// Abort stops the node at once, if it is running.
func (n *Node) Abort() {
	if n.Node != nil {
		n.gated.open()
		n.Node.Abort()
		n.Node = nil
	}
}

// Dial implements [Server].
func (n *Node) Dial() *Client { return Dial(n.t, n.Addr()) }

// Restart implements [Server] with a power cut.
func (n *Node) Restart() {
	n.t.Helper()
	if err := n.TryRestart(); err != nil {
		n.t.Fatalf("starting after a power cut: %v", err)
	}
}

// TryRestart is Restart for tests in which starting may fail.
func (n *Node) TryRestart() error {
	n.Abort()
	n.Disk = n.Disk.PowerLoss()
	return n.start()
}
