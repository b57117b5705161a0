package servertest

import (
	"bufio"
	"net"
	"testing"
)

// Over returns a client on conn, which the caller closes.
func Over(t testing.TB, conn net.Conn) *Client {
	return &Client{t: t, conn: conn, in: bufio.NewReader(conn)}
}
