package console

import (
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/console/client"
)

func TestIdleSessionsEnd(t *testing.T) {
	clock := clock.NewFake(time.Unix(0, 0))
	s := sessions{clock: clock}
	alive := func(token string) bool {
		_, found := s.use(token)
		return found
	}
	busy, idle := s.add(client.Login{}), s.add(client.Login{})
	clock.Advance(time.Second)
	alive(busy)
	for range maxSessions - 1 {
		s.add(client.Login{})
	}
	if !alive(busy) || alive(idle) || len(s.byToken) != maxSessions {
		t.Error("the idlest session did not make room")
	}
	if clock.Advance(sessionIdle + 1); alive(busy) {
		t.Error("a session outlasted its idle time")
	}
}

func TestOneUserCannotEndAnothersSession(t *testing.T) {
	s := sessions{clock: clock.System()}
	token := s.add(client.Login{User: "quiet"})
	for range 2 * maxSessions {
		s.add(client.Login{User: "greedy"})
	}
	if _, found := s.use(token); !found {
		t.Error("the session has ended")
	}
}
