package server

import "net"

// netConn is the transport that works for any connection, TLS included: it has
// a goroutine to read, and borrows one to write.
type netConn struct {
	net.Conn
	server *Server
}

// TryWrite implements [engine.Conn]. A net.Conn cannot promise not to wait.
func (*netConn) TryWrite([]byte) (int, error) { return 0, nil }

// Close implements [engine.Conn].
func (c *netConn) Close() error {
	defer c.server.forget(c)
	return c.Conn.Close()
}

func (c *netConn) read(s *session) {
	for open := true; open; s.engine.Flush(false) {
		n, err := c.Read(s.parser.Space())
		open = s.received(n, err != nil)
	}
}
