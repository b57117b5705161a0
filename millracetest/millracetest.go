// Package millracetest gives a test a real millrace server within milliseconds.
// It is the production engine, on a disk in memory and a clock that stands
// still until the test moves it.
//
//	s := millracetest.Start(t)
//	client := redis.NewClient(&redis.Options{Addr: s.Addr()})
//	client.Set(ctx, "lock", "mine", time.Minute)
//	s.Advance(2 * time.Minute) // the lock has expired
//	s.Crash()                  // the client reconnects, and finds what was acknowledged
package millracetest

import (
	"net"
	"slices"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// Server is a server that stops when its test ends.
type Server struct {
	t      testing.TB
	config *config.Config
	clock  *clock.Fake
	disk   *memfs.FS
	addr   string
	node   *node.Node
}

// Start runs a server on a free loopback port. settings holds names and values
// in turn, as CONFIG SET takes them.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s := &Server{t: t, config: config.Default(), clock: clock.NewFake(time.Now()), disk: memfs.New(1), addr: "127.0.0.1:0"}
	s.config.LogPrepareBytes = 0 // it would only slow a disk in memory
	for setting := range slices.Chunk(settings, 2) {
		if len(setting) < 2 {
			t.Fatalf("millracetest: %s has no value", setting[0])
		}
		if err := s.config.Set(setting[0], setting[1]); err != nil {
			t.Fatalf("millracetest: %s: %v", setting[0], err)
		}
	}
	s.start()
	t.Cleanup(func() { s.node.Abort() })
	return s
}

func (s *Server) start() {
	s.t.Helper()
	listener, err := net.Listen("tcp", s.addr)
	if err != nil {
		s.t.Fatalf("millracetest: %v", err)
	}
	n, err := node.Start(node.Options{Config: s.config, FS: s.disk, Clock: s.clock, Listener: listener})
	if err != nil {
		s.t.Fatalf("millracetest: %v", err)
	}
	s.node, s.addr = n, listener.Addr().String()
}

// Addr returns the address that clients connect to. A crash does not change it.
func (s *Server) Addr() string { return s.addr }

// Now returns the server's time, which starts as the real one.
func (s *Server) Now() time.Time { return s.clock.Now() }

// Advance moves the server's time on. Keys expire, blocked commands time out and
// scheduled entries arrive only then, and before Advance returns.
func (s *Server) Advance(d time.Duration) { s.clock.Advance(d) }

// Crash cuts the server's power and starts it again. Connections break, and
// whatever was not synced is lost or torn.
func (s *Server) Crash() {
	s.t.Helper()
	s.node.Abort()
	s.disk = s.disk.PowerLoss()
	s.start()
}
