package test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
)

func startWith(t *testing.T, settings ...string) *servertest.Node {
	t.Parallel()
	return servertest.Start(t, servertest.Options{Settings: settings})
}

func awaitInfo(t *testing.T, c *servertest.Client, field, want string) {
	t.Helper()
	servertest.Eventually(t, field+" is "+want, func() bool { return c.Info("all", field) == want })
}

func TestASlowSubscriberIsClosedAndHoldsUpNobody(t *testing.T) {
	s := startWith(t, "client-output-buffer-limit", "pubsub 1mb 0 0")
	slow, quick, publisher := s.Dial(), s.Dial(), s.Dial()
	slow.Must("SUBSCRIBE", "c")
	quick.Must("SUBSCRIBE", "c")
	message := strings.Repeat("m", 100_000)
	for sent := 0; publisher.Must("PUBLISH", "c", message).Int() == 2; sent++ {
		if got := quick.Read(); len(got.Elems) != 3 || got.Elems[2].Text != message || sent > 1000 {
			t.Fatalf("message %d: got %.60s", sent, got)
		}
	}
	awaitInfo(t, publisher, "client_output_buffer_limit_disconnections", "1")
}

func TestAPipelineWhoseRepliesPassThePauseIsAnsweredInFull(t *testing.T) {
	s := startWith(t, "client-output-pause", "64kb", "client-output-buffer-limit", "normal 1mb 0 0")
	c, value := s.Dial(), strings.Repeat("v", 10_000)
	c.Must("SET", "k", value)
	// The requests too are more than the sockets hold, and all are sent before any reply is read.
	requests := slices.Repeat([][]string{{"GET", "k"}, {"ECHO", value}, {"INCR", "n"}}, 2000)
	for i, reply := range c.Pipeline(requests...) {
		if want := []string{value, value, fmt.Sprint(i/3 + 1)}[i%3]; reply.Text != want {
			t.Fatalf("reply %d is %.60s", i, reply)
		}
	}
}

func TestOneHugeReplyClosesOnlyItsClient(t *testing.T) {
	s := startWith(t, "client-output-buffer-limit", "normal 1mb 0 0")
	c := s.Dial()
	c.Must("SET", "k", strings.Repeat("v", 100_000))
	if reply := c.Do(append([]string{"MGET"}, slices.Repeat([]string{"k"}, 100_000)...)...); reply.Kind != servertest.Broken {
		t.Errorf("got %.60s", reply)
	}
	s.Dial().Want(":100000", "STRLEN", "k")
}

func TestWaitingInputIsBounded(t *testing.T) {
	s := startWith(t, "client-query-buffer-limit", "1mb")
	pushes := slices.Repeat([][]string{{"RPUSH", "l", strings.Repeat("v", 100_000)}}, 12)
	for i, first := range [][]string{{"MULTI"}, {"BLPOP", "q", "0"}} {
		s.Dial().Send(append([][]string{first}, pushes...)...)
		awaitInfo(t, s.Dial(), "client_query_buffer_limit_disconnections", fmt.Sprint(i+1))
	}
	s.Dial().Want(":0", "EXISTS", "l")
}

func TestTooManyClientsAreToldSo(t *testing.T) {
	s := startWith(t, "maxclients", "1")
	first := s.Dial()
	first.Must("PING")
	if got := s.Dial().Read(); !got.Matches("-ERR max number of clients reached") {
		t.Errorf("got %s", got)
	}
	first.Want("+PONG", "PING")
}

func TestIdleClientsAndStrangersAreClosed(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	s := servertest.Start(t, servertest.Options{Clock: clock, Settings: []string{"timeout", "100", "requirepass", "p"}})
	stranger, idle, waiting, subscribed := s.Dial(), s.Dial(), s.Dial(), s.Dial()
	for _, c := range []*servertest.Client{idle, waiting, subscribed} {
		c.Must("AUTH", "p")
	}
	stranger.Want("-NOAUTH …", "PING")
	subscribed.Must("SUBSCRIBE", "c")
	waiting.Send([]string{"BLPOP", "q", "0"})
	awaitInfo(t, idle, "blocked_clients", "1")

	for _, gone := range []*servertest.Client{stranger, idle} {
		clock.Advance(62 * time.Second)
		if got := gone.Read(); got.Kind != servertest.Broken {
			t.Errorf("got %s", got)
		}
	}
	c := s.Dial()
	c.Must("AUTH", "p")
	awaitInfo(t, c, "connected_clients", "3")
}

func TestTheLargestClientGoesWhenAllHoldTooMuch(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	s := servertest.Start(t, servertest.Options{Clock: clock, Settings: []string{"maxmemory-clients", "1mb"}})
	small, large := s.Dial(), s.Dial()
	small.Pipeline([]string{"MULTI"}, []string{"SET", "k", strings.Repeat("v", 400_000)})
	large.Pipeline([]string{"MULTI"}, []string{"SET", "k", strings.Repeat("v", 800_000)})
	clock.Advance(time.Second)
	if got := large.Read(); got.Kind != servertest.Broken {
		t.Errorf("got %s", got)
	}
	small.Want("[+OK]", "EXEC")
}

func TestAClientThatOnlyStopsSendingGetsItsReplies(t *testing.T) {
	s := startWith(t, "client-output-pause", "1kb")
	conn, err := net.DialTCP("tcp", nil, s.Addr().(*net.TCPAddr))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprint(conn, strings.Repeat("SET k v\r\n", 5000))
	if err := conn.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(conn); string(got) != strings.Repeat("+OK\r\n", 5000) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestMaxMemory(t *testing.T) {
	value := strings.Repeat("v", 1000)
	fill := func(c *servertest.Client, options ...string) (last servertest.Reply) {
		for i := range 2000 {
			last = c.Pipeline([]string{"GET", "kept"}, append([]string{"SET", fmt.Sprint(i), value}, options...))[1]
		}
		return last
	}
	t.Run("noeviction refuses only what adds", func(t *testing.T) {
		c := startWith(t, "maxmemory", "500kb").Dial()
		if last := fill(c); !last.Matches("-OOM …") {
			t.Errorf("got %s", last)
		}
		c.Want(":3", "DEL", "0", "1", "2")
		c.Want("+OK", "SET", "k", "v")
	})
	for _, policy := range []string{"volatile-ttl", "volatile-lru", "volatile-random", "allkeys-lfu"} {
		t.Run(policy, func(t *testing.T) {
			s := startWith(t, "maxmemory", "500kb", "maxmemory-policy", policy)
			c := s.Dial()
			c.Must("SET", "kept", "1")
			if last, keys := fill(c, "EX", "1000"), c.Must("DBSIZE").Int(); last.Failed() || keys < 300 || keys > 520 {
				t.Errorf("got %s with %d keys", last, keys)
			}
			c.Want(":1", "EXISTS", "kept")
			before := c.Must("DBSIZE").String()
			s.Restart()
			s.Dial().Want(before, "DBSIZE")
		})
	}
}

func TestTheWallClockSteppingBackUndoesNothing(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	s := servertest.Start(t, servertest.Options{Clock: clock})
	c, waiting := s.Dial(), s.Dial()
	c.Must("SET", "k", "v", "EX", "1")
	clock.Advance(2 * time.Second)
	first := c.Must("XADD", "s", "*", "f", "v").Text
	waiting.Send([]string{"BLPOP", "q", "1"})
	awaitInfo(t, c, "blocked_clients", "1")

	clock.Step(-time.Hour)
	clock.Advance(time.Second)
	if got := waiting.Read(); !got.Matches("*-1") {
		t.Errorf("the wait ended with %s", got)
	}
	s.Restart()
	c = s.Dial()
	c.Want(":0", "EXISTS", "k")
	c.Want(`"`+strings.TrimSuffix(first, "0")+`1"`, "XADD", "s", "*", "f", "v")
}

func TestAWorkerIsNotIdleJustAfterALongWait(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	s := servertest.Start(t, servertest.Options{Clock: clock, Settings: []string{"timeout", "10"}})
	worker := s.Dial()
	worker.Send([]string{"BLPOP", "q", "0"})
	awaitInfo(t, s.Dial(), "blocked_clients", "1")
	clock.Advance(time.Minute)
	s.Dial().Must("RPUSH", "q", "job")
	worker.Read()
	clock.Advance(5 * time.Second)
	worker.Want("+PONG", "PING")
}

func TestAClientThatDiesWithRepliesUnreadTakesNothing(t *testing.T) {
	s := startWith(t, "client-output-pause", "1kb")
	c, dying := s.Dial(), s.Dial()
	c.Must("SETRANGE", "big", "20000000", "x")
	c.Must("RPUSH", "q", "job")
	dying.Send([]string{"GET", "big"}, []string{"BLPOP", "q", "0"})
	awaitInfo(t, c, "keyspace_hits", "1")
	dying.Close()
	awaitInfo(t, c, "connected_clients", "1")
	c.Want(":1", "LLEN", "q")
}

func TestAWriteAfterAPauseBeginsLogsTheExpiryThatItSaw(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	s := servertest.Start(t, servertest.Options{Clock: clock})
	c := s.Dial()
	c.Must("SET", "k", "v", "PX", "10")
	clock.Step(time.Second) // no timer runs
	c.Pipeline([]string{"MULTI"}, []string{"CLIENT", "PAUSE", "10", "WRITE"}, []string{"RPUSH", "k", "x"}, []string{"EXEC"})
	s.Restart()
	s.Dial().Want(`["x"]`, "LRANGE", "k", "0", "-1")
}

func TestADelayIsNotEarlyByAFractionOfAMillisecond(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	c := servertest.Start(t, servertest.Options{Clock: clock}).Dial()
	clock.Advance(900 * time.Microsecond)
	c.Must("XSCHEDULE", "s", "DELAY", "10", "*", "f", "v")
	clock.Advance(9900 * time.Microsecond)
	c.Want(":0", "XLEN", "s")
	clock.Advance(time.Millisecond)
	c.Want(":1", "XLEN", "s")
}

func TestDataStopsShortOfTheProcessMemory(t *testing.T) {
	const limit = 4 << 20
	c, value := startWith(t, "memory-limit", fmt.Sprint(limit)).Dial(), strings.Repeat("v", 10_000)
	stored, reply := 0, c.Do("SET", "0", value)
	for ; reply.Text == "OK" && stored < limit/len(value); reply = c.Do("SET", fmt.Sprint(stored), value) {
		stored++
	}
	if bytes := stored * len(value); !strings.Contains(reply.Text, "'memory-limit'") || bytes < limit*6/10 || bytes > limit*3/4 {
		t.Fatalf("after %d bytes: %s", bytes, reply)
	}
	c.Want(":2", "DEL", "0", "1")
	c.Want("+OK", "SET", "0", value)
}
