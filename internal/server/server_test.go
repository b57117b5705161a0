package server_test

import (
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/server"
)

func TestAStoppingServerHangsUpWithoutAnError(t *testing.T) {
	e := engine.New(keyspace.New(config.Default(), 1), clock.System(), slog.New(slog.DiscardHandler))
	if err := e.Start(node.Table(), nil, nil); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := server.Serve(e, []net.Listener{listener})
	defer s.Close(time.Second)
	defer s.StopAccepting()
	e.Stop()

	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close() //nolint:errcheck // The server has hung up.
	if got, err := io.ReadAll(conn); len(got) > 0 || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
