package crash

import (
	"bytes"
	"io"
	"net"
	"sync"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// A process is one run of a node, with its connections.
type process struct {
	*node.Node
	door    door
	clients map[string]*client
}

type client struct {
	*servertest.Client
	replies *buffer
}

func (s *simulation) start(disk vfs.FS, clk clock.Clock) (*process, error) {
	p := &process{door: make(door), clients: map[string]*client{}}
	var err error
	p.Node, err = node.Start(node.Options{Config: s.config.Clone(), FS: disk, Clock: clk, Seed: s.seed, Listener: p.door})
	return p, err
}

// connect returns the client of that name. sent is called for all that the node sends it.
func (s *simulation) connect(p *process, name string, sent func()) *client {
	if p.clients[name] == nil {
		requests, replies := newBuffer(func() {}), newBuffer(sent)
		p.door <- socket{in: requests, out: replies}
		p.clients[name] = &client{servertest.Over(findings{s.t}, socket{in: replies, out: requests}), replies}
	}
	return p.clients[name]
}

// exiting is for a node at rest.
func (p *process) exiting() bool { return isClosed(p.door) }

// isClosed is for a channel on which nobody waits to send.
func isClosed[T any](c chan T) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// A door is a listener.
type door chan net.Conn

func (d door) Accept() (net.Conn, error) {
	if conn, open := <-d; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (d door) Close() error { close(d); return nil }
func (door) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

// A socket is one end of a connection whose writes never wait.
type socket struct{ in, out *buffer }

func (s socket) Read(b []byte) (int, error) {
	s.in.L.Lock()
	defer s.in.L.Unlock()
	for s.in.data.Len() == 0 && !s.in.closed {
		s.in.Wait()
	}
	return s.in.data.Read(b)
}

func (s socket) Write(b []byte) (n int, err error) {
	s.out.written()
	s.out.change(func() {
		if err = io.ErrClosedPipe; !s.out.closed {
			n, err = s.out.data.Write(b)
		}
	})
	return n, err
}

func (s socket) Close() error {
	s.in.change(func() { s.in.closed = true })
	s.out.change(func() { s.out.closed = true })
	return nil
}

func (socket) LocalAddr() net.Addr              { return door(nil).Addr() }
func (socket) RemoteAddr() net.Addr             { return door(nil).Addr() }
func (socket) SetDeadline(time.Time) error      { return nil }
func (socket) SetReadDeadline(time.Time) error  { return nil }
func (socket) SetWriteDeadline(time.Time) error { return nil }

type buffer struct {
	sync.Cond
	data    bytes.Buffer
	closed  bool
	written func()
}

func newBuffer(written func()) *buffer {
	return &buffer{Cond: sync.Cond{L: new(sync.Mutex)}, written: written}
}

func (b *buffer) change(f func()) {
	b.L.Lock()
	defer b.L.Unlock()
	f()
	b.Broadcast()
}

// take empties the buffer.
func (b *buffer) take() (text string) {
	b.change(func() { text = string(b.data.Next(b.data.Len())) })
	return text
}
