package console_test

import (
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/servertest"
)

// BenchmarkLargeServer times what each page asks of a server with 100,000
// streams, a million other keys and a backlog of 2 GB, on the real disk.
// With -short the backlog is 20 MB.
func BenchmarkLargeServer(b *testing.B) {
	s, addr := largeServer(b)
	for _, page := range [][]string{
		{"overview", "QUEUES TRENDS", "QUEUES LIST SORTBY backlog LIMIT 0 6", "INFO server clients persistence"},
		{"queues", "QUEUES LIST SORTBY backlog LIMIT 0 50"},
		{"search", "QUEUES LIST MATCH *:777* SORTBY backlog LIMIT 0 50"},
		{"last-page", "QUEUES LIST SORTBY name LIMIT 99950 50"},
		{"messages", "QUEUES INFO backlog", "XRANGE backlog - + COUNT 25"},
		{"group", "QUEUES INFO backlog", "XINFO CONSUMERS backlog g", "XPENDING backlog g - + 50"},
	} {
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				for _, command := range page[1:] {
					lacks(b, s.run(command), "$error")
				}
			}
		})
	}
	b.Run("metrics", func(b *testing.B) {
		for b.Loop() {
			holds(b, s.want(200, "GET /metrics", ""), `millrace_queues{db="0"} 100001`)
		}
	})
	b.Run("watched", func(b *testing.B) { watched(b, s, addr) })
}

// watched works a queue flat out, and asks for the costliest page for half of
// the time. From the messages that each request cost, it reports the share of
// the rate that an open page takes, given its rests (see web/poll.js).
func watched(b *testing.B, s *site, addr net.Addr) {
	const rest, leastRest = 60, 2 * time.Second
	var done atomic.Int64
	var workers sync.WaitGroup
	var stop atomic.Bool
	defer workers.Wait()
	defer stop.Store(true)
	round := slices.Concat(slices.Repeat([][]string{{"LPUSH", "work", strings.Repeat("x", 100)}}, 32), [][]string{{"RPOP", "work", "32"}})
	for range 16 {
		c := servertest.Dial(b, addr)
		workers.Go(func() {
			for !stop.Load() && !c.Pipeline(round...)[0].Failed() {
				done.Add(32)
			}
		})
	}
	var asking time.Duration
	var whileAsking, otherwise int64
	for b.Loop() {
		began, before := time.Now(), done.Load()
		s.run("QUEUES LIST SORTBY backlog LIMIT 0 50")
		took, between := time.Since(began), done.Load()
		time.Sleep(took)
		asking, whileAsking, otherwise = asking+took, whileAsking+between-before, otherwise+done.Load()-between
	}
	took := asking / time.Duration(b.N)
	b.ReportMetric(took.Seconds()*1000, "ms/page")
	b.ReportMetric(float64(otherwise)/asking.Seconds(), "messages/s")
	b.ReportMetric(100*(1-float64(whileAsking)/float64(otherwise))*took.Seconds()/(took+max(leastRest, rest*took)).Seconds(), "%lost")
}

func largeServer(b *testing.B) (*site, net.Addr) {
	cfg, err := config.With(map[string]string{"dir": b.TempDir(), "http": "0"})
	if err != nil {
		b.Fatal(err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	n, err := node.Start(node.Options{Config: cfg, Listener: l})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(n.Abort)
	c := servertest.Dial(b, n.Addr())
	// repeat runs a script's statement, for i from 1 to thousands * 1000.
	repeat := func(thousands int, statement string) {
		for from := range thousands {
			c.Must("EVAL", "local kb = ('x'):rep(1000) for i = ARGV[1] + 1, ARGV[1] + 1000 do "+statement+" end", "0", strconv.Itoa(from*1000))
		}
	}
	repeat(1000, "redis.call('SET', 'key:' .. i, i)")
	repeat(100, `local k = 'queue:' .. i
		redis.call('XGROUP', 'CREATE', k, 'g', 0, 'MKSTREAM')
		redis.call('XGROUP', 'CONFIG', k, 'g', 'DEADLETTER', k .. ':dead')
		for n = 0, 1 + i % 5 do redis.call('XADD', k, '*', 'task', n) end
		redis.call('XREADGROUP', 'GROUP', 'g', 'w', 'COUNT', 1, 'STREAMS', k, '>')`)
	megabytes := 2000
	if testing.Short() {
		megabytes = 20
	}
	repeat(megabytes, "redis.call('XADD', 'backlog', '*', 'data', kb)")
	c.Must("XGROUP", "CREATE", "backlog", "g", "0")
	c.Must("XREADGROUP", "GROUP", "g", "w", "COUNT", "1000", "STREAMS", "backlog", ">")
	return &site{t: b, url: n.ConsoleURL(), web: newWebClient()}, n.Addr()
}
