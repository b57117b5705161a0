package test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

// A ledger is the load for crash tests. Its writer's nth transaction sets a
// counter to n and adds entry n to a stream and a list, so what survives shows
// whether transactions were whole. Other clients look on in each way that a
// write can show.
type ledger struct {
	name string
	sent int
	// The last transaction of which any client has had a sign, and the last
	// that the group's consumer was given.
	shown, delivered atomic.Int64
}

func (l *ledger) key(part string) string { return l.name + ":" + part }

// entry is of uneven size, so that records end at all sorts of offsets.
func entry(n int) string { return strconv.Itoa(n) + strings.Repeat(".", n*n*37%900) }

func (l *ledger) transaction(n int) [][]string {
	commands := [][]string{
		{"MULTI"},
		{"INCR", l.key("count")},
		{"XADD", l.key("stream"), fmt.Sprint(n, "-0"), "entry", entry(n)},
		{"PUBLISH", l.name, strconv.Itoa(n)},
		{"RPUSH", l.key("list"), entry(n)},
	}
	if n == 1 {
		commands = append(commands, []string{"XGROUP", "CREATE", l.key("stream"), "g", "0"})
	}
	return append(commands, []string{"EXEC"})
}

func raise(mark *atomic.Int64, to int) {
	for old := mark.Load(); old < int64(to) && !mark.CompareAndSwap(old, int64(to)); old = mark.Load() {
	}
}

// ledgerClients holds the connections of one run, dialled before any fault.
type ledgerClients struct{ writer, reader, subscriber, consumer *servertest.Client }

func dialLedger(dial func() *servertest.Client) ledgerClients {
	return ledgerClients{dial(), dial(), dial(), dial()}
}

// run writes until the server fails, and now and then asks for a checkpoint.
func (l *ledger) run(t *testing.T, c ledgerClients) {
	const checkpointEvery = 50
	var onlookers sync.WaitGroup
	defer onlookers.Wait()
	defer c.reader.Close()
	defer c.subscriber.Close()
	defer c.consumer.Close()
	defer c.writer.Close()
	onlookers.Go(func() {
		for r := c.subscriber.Do("SUBSCRIBE", l.name); !r.Failed(); r = c.subscriber.Read() {
			if r.Elems[0].Text == "message" {
				raise(&l.shown, r.Elems[2].Int())
			}
		}
	})
	consume := sync.OnceFunc(func() { onlookers.Go(func() { l.consume(c.consumer) }) })
	for {
		l.sent++
		commands := l.transaction(l.sent)
		if l.sent%checkpointEvery == 0 {
			commands = slices.Insert(commands, 0, []string{"BGREWRITEAOF"})
		}
		// The read races with the sync of the write.
		c.writer.Send(commands...)
		raise(&l.shown, c.reader.Do("GET", l.key("count")).Int())
		var r servertest.Reply
		for range commands {
			if r = c.writer.Read(); r.Kind == servertest.Broken {
				return
			}
		}
		if !r.Matches(fmt.Sprintf(`[:%d, "%[1]d-0", :…, :%[1]d…`, l.sent)) {
			t.Errorf("transaction %d of %s: %s", l.sent, l.name, r)
			return
		}
		raise(&l.shown, l.sent)
		consume()
	}
}

func (l *ledger) consume(c *servertest.Client) {
	for {
		r := c.Do("XREADGROUP", "GROUP", "g", "c", "COUNT", "1", "BLOCK", "0", "STREAMS", l.key("stream"), ">")
		if r.Failed() {
			return
		}
		n, _ := strconv.Atoi(strings.TrimSuffix(r.Elems[0].Elems[1].Elems[0].Elems[0].Text, "-0"))
		raise(&l.shown, n)
		raise(&l.delivered, n)
	}
}

// verify checks a recovered server, which from then on owes all that it showed.
func (l *ledger) verify(t *testing.T, c *servertest.Client) {
	t.Helper()
	n := c.Must("GET", l.key("count")).Int()
	if shown := int(l.shown.Load()); n < shown || n > l.sent {
		t.Fatalf("%s has %d transactions, but %d were shown and %d sent", l.name, n, shown, l.sent)
	}
	list, stream := c.Must("LRANGE", l.key("list"), "0", "-1").Elems, c.Must("XRANGE", l.key("stream"), "-", "+").Elems
	if len(list) != n || len(stream) != n {
		t.Fatalf("%s has part of a transaction: count %d, list %d, stream %d", l.name, n, len(list), len(stream))
	}
	for i := range n {
		if want := fmt.Sprintf(`["%d-0", ["entry", %q]]`, i+1, entry(i+1)); list[i].Text != entry(i+1) || stream[i].String() != want {
			t.Fatalf("%s has a wrong entry %d: %s and %s", l.name, i+1, list[i], stream[i])
		}
	}
	if n > 0 {
		pending := c.Must("XPENDING", l.key("stream"), "g").Elems[0].Int()
		if delivered := int(l.delivered.Load()); pending < delivered {
			t.Fatalf("%s has %d entries pending, but %d were delivered", l.name, pending, delivered)
		}
		raise(&l.delivered, pending)
	}
	l.sent = n
	raise(&l.shown, n)
}
