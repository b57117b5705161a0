// Package peer carries Raft's messages and snapshots between the nodes of a
// cluster.
//
// Invariants:
//   - Send never waits. A message may be lost, but its sender is never misnamed.
//   - Nothing is read from a connection until the Handler has accepted its Hello.
//   - Heartbeats and votes never queue behind entries or a snapshot.
package peer

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"sync"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
)

// A Dump emits a snapshot's effects in pieces, whose bytes it may reuse.
type Dump = func(emit func(effects []byte) error) error

// Handler is the node that a Transport serves. Any goroutine calls it.
type Handler interface {
	Hello() Hello
	// Greet decides whether to talk to the sender of h, which this node has
	// dialled or been dialled by.
	Greet(h Hello, dialled bool) error
	Receive(m *pb.Message)
	// ReceiveSnapshot may return before it has read all the effects.
	ReceiveSnapshot(m *pb.Message, effects Dump) error
}

// Network is how nodes reach each other. Tests replace it.
type Network interface {
	Listen(address string) (net.Listener, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Arrive gets each message that has been read, and calls deliver for it.
	Arrive(m *pb.Message, deliver func(*pb.Message))
}

// TCP is the real network.
type TCP struct{}

// Listen implements [Network].
func (TCP) Listen(address string) (net.Listener, error) { return net.Listen("tcp", address) }

// Dial implements [Network].
func (TCP) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// Arrive implements [Network].
func (TCP) Arrive(m *pb.Message, deliver func(*pb.Message)) { deliver(m) }

// Options describe a Transport.
type Options struct {
	Network Network
	// Credentials is nil if nodes do not authenticate each other.
	Credentials *tls.Config
	Logger      *slog.Logger
	// Beat is how often a connection shows that it is alive, or is dialled again.
	Beat time.Duration
}

// silentBeats without a sign of life end a connection, well before TCP would.
const silentBeats = 50

// Transport is one node's connections.
type Transport struct {
	Options
	listener net.Listener
	handler  Handler
	ctx      context.Context // ends at Close
	cancel   func()
	running  sync.WaitGroup

	mu    sync.Mutex
	links map[uint64]*link
	// complaints holds what has been logged of peers, so that retries stay quiet.
	complaints map[string]bool
}

// Listen takes up a node's address, and does nothing more until Start.
func Listen(address string, o Options) (*Transport, error) {
	listener, err := o.Network.Listen(address)
	if err != nil {
		return nil, err
	}
	t := &Transport{Options: o, listener: listener, links: map[uint64]*link{}, complaints: map[string]bool{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t, nil
}

// Start begins to accept connections for h. It comes before any Connect.
func (t *Transport) Start(h Handler) {
	t.handler = h
	t.running.Go(t.accept)
}

// Close ends every connection, and waits until the handler is called no more.
func (t *Transport) Close() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	_ = t.listener.Close() // nothing is buffered in it
	t.running.Wait()
}

// wire frames conn, which is closed when ctx ends or hangUp is called.
func (t *Transport) wire(ctx context.Context, conn net.Conn, secure func(net.Conn) net.Conn) (w *wire, hangUp func()) {
	// Closing below TLS never waits, and frames make a cut-off plain to see.
	closeConn := func() { _ = conn.Close() }
	stop := context.AfterFunc(ctx, closeConn)
	w = &wire{Conn: conn, patience: silentBeats * t.Beat}
	if t.Credentials != nil {
		w.Conn = secure(conn)
	}
	return w, func() { stop(); closeConn() }
}

func (t *Transport) complain(message, address string, err error) {
	const remembered = 100
	if opErr, ok := err.(*net.OpError); ok { //nolint:errorlint // Only its own text holds a passing port.
		err = opErr.Err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if text := address + err.Error(); !t.complaints[text] && len(t.complaints) < remembered && t.ctx.Err() == nil {
		t.complaints[text] = true
		t.Logger.Warn(message, "address", address, "error", err)
	}
}

func sleep(ctx context.Context, d time.Duration) (woke bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
