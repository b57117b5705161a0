package server

import (
	"bufio"
	"net"
)

const tlsRecordBytes = 16 << 10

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
	// The wait for input holds this small buffer, not one of the shared ones.
	in := bufio.NewReaderSize(c.Conn, tlsRecordBytes)
	for open := true; open; s.engine.Flush(false) {
		n := 0
		_, err := in.Peek(1)
		if space := s.space(); err == nil {
			n, err = in.Read(space)
		}
		_, open = s.received(n, err != nil, false)
	}
}
