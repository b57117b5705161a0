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
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/servertest"
)

// Server is a server that stops when its test ends.
type Server struct {
	t     testing.TB
	clock *stridingClock
	node  *servertest.Node
	addr  string
}

// Start runs a server on a free loopback port. settings holds names and values
// in turn, as CONFIG SET takes them.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	// Delays round up to a whole millisecond. From one, advancing by a delay reaches it.
	fake := &stridingClock{Fake: clock.NewFake(time.Now().Truncate(time.Millisecond))}
	n := servertest.Start(t, servertest.Options{Settings: settings, Clock: fake})
	n.ListenAt = n.Addr()
	return &Server{t: t, clock: fake, node: n, addr: n.Addr().String()}
}

// Addr returns the address that clients connect to. A crash does not change it.
func (s *Server) Addr() string { return s.addr }

// Now returns the server's time, which starts as the real one.
func (s *Server) Now() time.Time { return s.clock.Now() }

// Advance moves the server's time on. Keys expire, blocked commands time out and
// scheduled entries arrive only then, and before Advance returns. More than an
// hour passes in 3,600 steps, and what falls due within one happens at its end.
func (s *Server) Advance(d time.Duration) { s.clock.Advance(d) }

// Crash cuts the server's power and starts it again. Connections break, and
// whatever was not synced is lost or torn.
func (s *Server) Crash() {
	s.t.Helper()
	s.node.Restart()
}
