package server

import (
	"errors"
	"net"
	"syscall"
	"time"

	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/resp"
)

// conn is one client's connection, as an [engine.Conn].
type conn struct {
	net.Conn
	server *Server
	raw    syscall.RawConn // nil if the socket cannot be written directly, as under TLS

	// TryWrite's argument and results, kept here so that it allocates nothing.
	writeOnce func(fd uintptr) bool
	pending   []byte
	written   int
	writeErr  error
}

func newConn(s *Server, socket net.Conn) *conn {
	c := &conn{Conn: socket, server: s}
	switch direct := socket.(type) {
	case *net.TCPConn:
		c.raw, _ = direct.SyscallConn()
	case *net.UnixConn:
		c.raw, _ = direct.SyscallConn()
	}
	c.writeOnce = func(fd uintptr) bool {
		c.written, c.writeErr = syscall.Write(int(fd), c.pending)
		return true
	}
	return c
}

// TryWrite implements [engine.Conn].
func (c *conn) TryWrite(p []byte) (int, error) {
	if c.raw == nil {
		return 0, nil
	}
	c.pending = p
	err := c.raw.Write(c.writeOnce)
	c.pending = nil
	switch {
	case err != nil:
		return 0, err
	case errors.Is(c.writeErr, syscall.EAGAIN), errors.Is(c.writeErr, syscall.EINTR):
		return 0, nil
	}
	return max(0, c.written), c.writeErr
}

// Close implements [engine.Conn].
func (c *conn) Close() error {
	defer c.server.forget(c)
	return c.Conn.Close()
}

func (c *conn) peer() engine.Peer {
	p := engine.Peer{Addr: c.RemoteAddr().String(), LocalAddr: c.LocalAddr().String()}
	switch remote := c.RemoteAddr().(type) {
	case *net.TCPAddr:
		p.Local = remote.IP.IsLoopback()
	case *net.UnixAddr:
		p.LocalAddr += ":0"
		p.Addr, p.Local, p.Unix = p.LocalAddr, true, true
	}
	if c.raw != nil {
		_ = c.raw.Control(func(fd uintptr) { p.FD = int(fd) }) // only shown in CLIENT LIST
	}
	return p
}

// serve reads and runs requests until the input ends. The engine closes the
// connection once the replies have left.
func (c *conn) serve() {
	e := c.server.engine
	keepAlive(c.Conn, e.Config().KeepAliveSecs)
	client, err := e.Connect(c, c.peer(), c.server.maxClients)
	if err != nil {
		c.refuse(err)
		return
	}
	var parser resp.Parser
	for {
		n, readErr := c.Read(parser.Space())
		parser.Filled(n)
		for {
			before := parser.Buffered()
			requests, err := parser.Next(e.Limits(client))
			if requests.Len() == 0 && err == nil && readErr == nil {
				break
			}
			if requests.Len() == 0 || !e.Serve(client, requests, before-parser.Buffered()) {
				e.HangUp(client, err)
				return
			}
		}
		client.Buffered.Store(int64(parser.Buffered()))
	}
}

func (c *conn) refuse(why error) {
	var w resp.Writer
	w.Error(why)
	// The client is being turned away, so failures change nothing.
	_ = c.SetDeadline(time.Now().Add(time.Second))
	_, _ = c.Write(w.Bytes())
	_ = c.Close()
}

func keepAlive(socket net.Conn, seconds int) {
	if wrapper, ok := socket.(interface{ NetConn() net.Conn }); ok {
		socket = wrapper.NetConn()
	}
	if tcp, ok := socket.(*net.TCPConn); ok {
		idle := time.Duration(seconds) * time.Second
		// This fails only if the peer has gone, which the first read finds too.
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: seconds > 0, Idle: idle, Interval: max(idle/3, time.Second), Count: 3})
	}
}
