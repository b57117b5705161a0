package sim

import (
	"context"
	"net"
	"sync"
	"syscall"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// weather is what the network does to Raft's messages.
type weather struct {
	lost, late, doubled float64 // chances
	// drops, if set, picks more to lose.
	drops func(*pb.Message) bool
}

// A route is one direction between two machines. Clients are on machine 0.
type route struct{ from, to uint64 }

// A pipe is one end of a connection. While its route is cut or its process is
// paused, bytes wait, as they do in TCP.
type pipe struct {
	net.Conn
	world   *world
	inbound route
	owner   *process // nil for a client
	closed  bool     // guarded by world.mu
	// writing keeps writers from net.Pipe's mutex, at which time would stand still.
	writing chan struct{}
}

func (p *pipe) Read(b []byte) (int, error) {
	n, err := p.Conn.Read(b)
	w := p.world
	w.await(func() bool { return p.closed || !w.cut[p.inbound] && (p.owner == nil || !p.owner.paused) })
	return n, err
}

func (p *pipe) Write(b []byte) (int, error) {
	p.writing <- struct{}{}
	defer func() { <-p.writing }()
	return p.Conn.Write(b)
}

func (p *pipe) Close() error {
	p.world.change(func() { p.closed = true; delete(p.world.pipes, p) })
	return p.Conn.Close()
}

func (*pipe) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

type listener struct {
	owner   *process
	address string
	conns   chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *listener) Addr() net.Addr {
	addr, _ := net.ResolveTCPAddr("tcp", l.address) // it is numeric
	return addr
}

// dial connects from a process, or from a client if that is nil.
func (w *world) dial(ctx context.Context, from *process, address string) (net.Conn, error) {
	w.mu.Lock()
	l := w.listeners[address]
	w.mu.Unlock()
	if l == nil {
		return nil, syscall.ECONNREFUSED
	}
	var id uint64
	if from != nil {
		id = from.id
	}
	a, b := net.Pipe()
	near := &pipe{Conn: a, world: w, inbound: route{l.owner.id, id}, owner: from, writing: make(chan struct{}, 1)}
	far := &pipe{Conn: b, world: w, inbound: route{id, l.owner.id}, owner: l.owner, writing: make(chan struct{}, 1)}
	select {
	case l.conns <- far:
		w.change(func() { w.pipes[near], w.pipes[far] = true, true })
		return near, nil
	case <-l.closed:
		return nil, syscall.ECONNREFUSED
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// hangUp closes the connections' ends for which which is true.
func (w *world) hangUp(which func(*pipe) bool) {
	var pipes []*pipe
	w.change(func() {
		for p := range w.pipes {
			if which(p) {
				pipes = append(pipes, p)
			}
		}
	})
	for _, p := range pipes {
		_ = p.Close() // a pipe cannot fail to
	}
}

// Listen implements [peer.Network].
func (p *process) Listen(address string) (net.Listener, error) {
	l := &listener{owner: p, address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
	p.change(func() { p.listeners[address] = l })
	return l, nil
}

// Dial implements [peer.Network].
func (p *process) Dial(ctx context.Context, address string) (net.Conn, error) {
	return p.dial(ctx, p, address)
}

// Arrive implements [peer.Network].
func (p *process) Arrive(m *pb.Message, deliver func(*pb.Message)) {
	p.mu.Lock()
	sky := p.weather
	p.deliver = deliver
	p.mu.Unlock()
	later := func(m *pb.Message) {
		p.AfterFunc(p.dice.upTo(p.dice.upTo(2*time.Second)), func() { deliver(m) })
	}
	if p.dice.chance(sky.doubled) {
		later(proto.CloneOf(m))
	}
	switch {
	case p.dice.chance(sky.lost), sky.drops != nil && sky.drops(m):
	case p.dice.chance(sky.late):
		later(m)
	default:
		p.spend(p.dice.upTo(time.Millisecond))
		deliver(m)
	}
}
