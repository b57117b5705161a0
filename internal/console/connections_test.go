package console_test

import (
	"io"
	"net"
	"strings"
	"testing"
)

func TestSlowStrangersShutNobodyOut(t *testing.T) {
	s := start(t, "requirepass", "p", "http-max-connections", "100")
	for range 150 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		// The server may have dropped it already.
		_, _ = io.WriteString(conn, "POST /api/session HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{")
	}
	s.want(200, "GET /healthz", "")
	s.want(200, "GET /metrics", "", "Authorization", "Bearer p")
	s.signIn("default", "p")
}
