package test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
)

const (
	soakTick  = 50 * time.Millisecond
	soakBatch = 10 // messages that each lane sends in a tick
)

// A lane is one way for numbered messages to pass through the server, from one
// producer to one consumer. Both keep reconnecting.
type lane struct {
	key  string
	list bool
	// send returns the command for message n. Unless it is repeatable, the
	// batch is a transaction that also notes how far the producer has come.
	send       func(n int) []string
	repeatable bool
	backlog    int64 // how far the consumer stays behind

	sent, finished atomic.Int64 // as far as the server has acknowledged
	// Only the consumer uses these.
	done     map[int]bool
	doubtful []int // their acknowledgement got no reply
}

func soakLanes(backlog time.Duration) []*lane {
	behind := int64(backlog / soakTick * soakBatch)
	return []*lane{
		{key: "stream", backlog: behind, repeatable: true, send: func(n int) []string {
			return []string{"XADD", "stream", "IDMP", "producer", strconv.Itoa(n), "*", "body", entry(n)}
		}},
		{key: "list", list: true, backlog: behind, send: func(n int) []string { return []string{"RPUSH", "list", entry(n)} }},
		{key: "scripted", list: true, send: func(n int) []string {
			const push = `redis.call('SET', KEYS[2], cjson.encode{body = ARGV[1]}, 'PX', 1000) return redis.call('RPUSH', KEYS[1], ARGV[1])`
			return []string{"EVAL", push, "2", "scripted", fmt.Sprint("job:", n), entry(n)}
		}},
		{key: "scheduled", send: func(n int) []string {
			return []string{"XSCHEDULE", "scheduled", "DELAY", strconv.Itoa(1 + n%500), "*", "body", entry(n)}
		}},
		{key: "captured", send: func(n int) []string { return []string{"PUBLISH", "news", entry(n)} }},
	}
}

type soakLoad struct {
	t                 *testing.T
	addr              net.Addr
	lanes             []*lane
	draining, stopped atomic.Bool
	producers         sync.WaitGroup
	connections       atomic.Int64
}

func (s *soakLoad) prepare(c *servertest.Client) {
	for _, l := range s.lanes {
		if l.done = map[int]bool{}; !l.list {
			c.Must("XGROUP", "CREATE", l.key, "g", "0", "MKSTREAM")
			c.Must("XGROUP", "CONFIG", l.key, "g", "REDELIVER", "300", "CONSUMERTTL", "2000")
			c.Must("XCFGSET", l.key, "RETAIN", "UNACKED")
		}
	}
	c.Must("XCFGSET", "captured", "CAPTURE", "news")
}

func (s *soakLoad) start(clients *sync.WaitGroup) {
	for _, l := range s.lanes {
		s.producers.Go(func() { s.churn(&s.draining, func(c *servertest.Client) { s.produce(c, l) }) })
		clients.Go(func() { s.churn(&s.stopped, func(c *servertest.Client) { s.consume(c, l) }) })
	}
	clients.Go(s.producers.Wait)
	clients.Go(func() { s.churn(&s.draining, s.subscribe) })
	clients.Go(func() { s.churn(&s.draining, abandon) })
}

// churn runs one connection after another.
func (s *soakLoad) churn(over *atomic.Bool, session func(*servertest.Client)) {
	for ; !over.Load() && !s.stopped.Load(); time.Sleep(soakTick) {
		if conn, err := net.Dial(s.addr.Network(), s.addr.String()); err == nil {
			s.connections.Add(1)
			session(servertest.Over(s.t, conn))
			_ = conn.Close()
		}
	}
}

// answered reports whether every reply came. Only a kill excuses one.
func (s *soakLoad) answered(replies ...servertest.Reply) bool {
	for _, r := range replies {
		if r.Kind == servertest.Error || slices.ContainsFunc(r.Elems, servertest.Reply.Failed) || r.Failed() && strings.Contains(r.Text, "timeout") {
			s.t.Errorf("the server replied %s", r)
		}
	}
	return !slices.ContainsFunc(replies, servertest.Reply.Failed)
}

func (s *soakLoad) produce(c *servertest.Client, l *lane) {
	if !l.repeatable {
		r := c.Do("GET", l.key+":sent")
		if !s.answered(r) {
			return
		}
		if kept, sent := int64(r.Int()), l.sent.Swap(int64(r.Int())); kept != sent && kept != sent+soakBatch {
			s.t.Errorf("%s kept %d messages, of %d acknowledged", l.key, kept, sent)
		}
	}
	tick := time.Tick(soakTick)
	for range 1 + rand.N(20) {
		var batch [][]string
		last := int(l.sent.Load()) + soakBatch
		for n := last - soakBatch + 1; n <= last; n++ {
			batch = append(batch, l.send(n))
		}
		if !l.repeatable {
			batch = slices.Concat([][]string{{"MULTI"}}, batch, [][]string{{"SET", l.key + ":sent", strconv.Itoa(last)}, {"EXEC"}})
		}
		if !s.answered(c.Pipeline(batch...)...) {
			return
		}
		l.sent.Store(int64(last))
		<-tick
	}
}

// consume ends as a worker that dies does, with messages in hand.
func (s *soakLoad) consume(c *servertest.Client, l *lane) {
	name := fmt.Sprint("worker-", rand.Int())
	for left := rand.N(40); !s.stopped.Load(); left-- {
		if !s.draining.Load() && l.sent.Load()-l.finished.Load() < l.backlog {
			time.Sleep(soakTick)
			continue
		}
		bodies, ack := s.take(c, l, name)
		if ack == nil || left == 0 {
			return
		}
		var numbers []int
		for _, body := range bodies {
			n := numberOf(body)
			if numbers = append(numbers, n); body != entry(n) || l.done[n] {
				s.t.Errorf("%s gave message %d altered, twice, or after its acknowledgement: %q", l.key, n, body)
			}
			l.doubtful = slices.DeleteFunc(l.doubtful, func(doubt int) bool { return doubt == n })
		}
		if len(numbers) > 0 && !s.answered(c.Do(ack...)) {
			l.doubtful = append(l.doubtful, numbers...)
			return
		}
		for _, n := range numbers {
			l.done[n] = true
		}
		finished := l.finished.Load()
		for l.done[int(finished)+1] || slices.Contains(l.doubtful, int(finished)+1) {
			finished++
		}
		l.finished.Store(finished)
	}
}

// take returns messages and the command that acknowledges them, which is nil if the server has gone.
func (s *soakLoad) take(c *servertest.Client, l *lane, name string) (bodies, ack []string) {
	if l.list {
		move := []string{"LMOVE", l.key, l.key + ":working", "LEFT", "RIGHT"}
		replies := c.Pipeline(slices.Concat([][]string{slices.Concat([]string{"BLMOVE"}, move[1:], []string{"0.1"})},
			slices.Repeat([][]string{move}, 2*soakBatch), [][]string{{"LRANGE", move[2], "0", "-1"}})...)
		if !s.answered(replies...) {
			return nil, nil
		}
		bodies = replies[len(replies)-1].Texts()
		return bodies, []string{"LTRIM", move[2], strconv.Itoa(len(bodies)), "-1"}
	}
	r := c.Do("XREADGROUP", "GROUP", "g", name, "COUNT", strconv.Itoa(2*soakBatch), "BLOCK", "100", "STREAMS", l.key, ">")
	if !s.answered(r) {
		return nil, nil
	}
	ack = []string{"XACK", l.key, "g"}
	for _, stream := range r.Elems {
		for _, e := range stream.Elems[1].Elems {
			fields := e.Elems[1].Texts()
			bodies, ack = append(bodies, fields[len(fields)-1]), append(ack, e.Elems[0].Text)
		}
	}
	return bodies, ack
}

func numberOf(body string) int {
	n, _ := strconv.Atoi(strings.TrimRight(body, "."))
	return n
}

func (s *soakLoad) subscribe(c *servertest.Client) {
	if !s.answered(c.Do("SUBSCRIBE", "news")) {
		return
	}
	// The PING's reply keeps a read from waiting for ever once the producers stop.
	for last, left := 0, rand.N(20); left > 0; left-- {
		time.Sleep(soakTick)
		r := c.Do("PING")
		for ; !r.Failed() && r.Elems[0].Text == "message"; r = c.Read() {
			n := numberOf(r.Elems[2].Text)
			if last > 0 && n != last+1 {
				s.t.Errorf("a subscriber got message %d after %d", n, last)
			}
			last = n
		}
		if !s.answered(r) {
			return
		}
	}
}

// abandon leaves the server holding something for a client that has gone.
func abandon(c *servertest.Client) {
	name := fmt.Sprint("gone-", rand.Int())
	unfinished := []string{
		"BLPOP $ 0\r\n", "XREAD BLOCK 0 STREAMS $ 0\r\n", "WATCH $\r\nMULTI\r\nSET $ 1\r\n", "PSUBSCRIBE $*\r\n",
		"HELLO 3\r\nCLIENT TRACKING ON BCAST PREFIX $\r\n", "LRANGE list 0 500\r\n", "*2\r\n$3\r\nGET\r\n$100000\r\n",
	}
	c.SendRaw(strings.NewReplacer(" $", " "+name).Replace(unfinished[rand.N(len(unfinished))]))
	time.Sleep(rand.N(soakTick))
}

// drain stops the producers, and returns how many messages there were once all have come out.
func (s *soakLoad) drain(c *servertest.Client) (messages int64) {
	s.draining.Store(true)
	s.producers.Wait()
	for _, l := range s.lanes {
		s.produce(c, l) // settles a batch that the last kill left in doubt
		for at := l.finished.Load(); at < l.sent.Load(); at = l.finished.Load() {
			servertest.Eventually(s.t, fmt.Sprintf("message %d of %s", at+1, l.key), func() bool { return l.finished.Load() > at })
		}
		servertest.Eventually(s.t, l.key+" to empty", func() bool {
			if l.list {
				return c.Must("EXISTS", l.key, l.key+":working").Int() == 0
			}
			return c.Must("XLEN", l.key).Int() == 0
		})
		messages += l.sent.Load()
	}
	return messages
}
