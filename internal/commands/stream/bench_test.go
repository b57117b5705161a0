package stream

import (
	"bytes"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// rig runs handlers on a keyspace, with no engine around them.
type rig struct {
	testing.TB
	tx       *keyspace.Tx
	w        resp.Writer
	handlers map[string]command.Handler
	ids      [][]byte // those of the last round
}

func newRig(tb testing.TB, setup ...string) *rig {
	r := &rig{TB: tb, tx: keyspace.New(config.Default(), 1), handlers: map[string]command.Handler{}}
	for _, spec := range Commands() {
		r.handlers[spec.Name] = spec.Handler
		for _, sub := range spec.Subcommands {
			r.handlers[spec.Name+" "+sub.Name] = sub.Handler
		}
	}
	r.tx.Mode.Write = true
	r.tx.SetNow(1.8e12)
	for _, line := range setup {
		r.prepare(line)()
	}
	return r
}

// prepare returns a function that runs a command and reports how much it logged.
func (r *rig) prepare(line string, more ...[]byte) func() int {
	args := append(bytes.Fields([]byte(line)), more...)
	handler := r.handlers[string(args[0])]
	if handler == nil {
		handler = r.handlers[string(args[0])+" "+string(args[1])]
	}
	return func() int {
		r.w.Truncate(0)
		if err := handler(r.tx, args, &r.w); err != nil {
			r.Fatal(line, ": ", err)
		}
		return len(r.tx.TakeEffects())
	}
}

const makeGroup = "xgroup create jobs g 0 mkstream"

func payload() string { return " body " + strings.Repeat("x", 100) }

// round returns a function that adds, delivers and acknowledges a batch.
func (r *rig) round(batch int, add string) func() {
	const msDigits = 13
	for seq := range batch {
		r.ids = append(r.ids, []byte(strings.Repeat("0", msDigits)+"-"+strconv.Itoa(seq)))
	}
	xadd, xack := r.prepare(add+payload()), r.prepare("xack jobs g", r.ids...)
	xreadgroup := r.prepare("xreadgroup group g c streams jobs >")
	return func() {
		r.tx.SetNow(r.tx.NowMs() + 1)
		ms := strconv.AppendInt(r.ids[0][:0], r.tx.NowMs(), 10)
		for _, id := range r.ids {
			copy(id, ms)
			xadd()
		}
		r.tx.RunTimers(10)
		r.tx.Select(0)
		xreadgroup()
		xack()
	}
}

func TestQueueDoesNotAllocate(t *testing.T) {
	r := newRig(t, makeGroup)
	if n := testing.AllocsPerRun(1000, r.round(8, "xadd jobs maxlen ~ 1000 *")); n > 0 || string(r.w.Bytes()) != ":8\r\n" {
		t.Errorf("%v allocations for a round that ends in %q", n, r.w.Bytes())
	}
}

func TestLogIsCompact(t *testing.T) {
	r := newRig(t, makeGroup, "xgroup config jobs g redeliver 100 consumerttl 900", "xgroup createconsumer jobs g c")
	read := r.prepare("xreadgroup group g c streams jobs >")
	if n := read(); n != 0 {
		t.Errorf("an empty poll logged %d bytes", n)
	}
	for range 1000 {
		r.prepare("xadd jobs * f v")()
	}
	if n := read(); n > 64 {
		t.Errorf("delivering 1000 entries logged %d bytes", n)
	}
}

func BenchmarkAdd(b *testing.B) {
	add := newRig(b).prepare("xadd jobs maxlen ~ 10000 *" + payload())
	for b.Loop() {
		add()
	}
}

// BenchmarkQueue times one entry's whole way through a queue.
func BenchmarkQueue(b *testing.B) {
	const batch = 128
	run := func(name, add string, setup ...string) {
		b.Run(name, func(b *testing.B) {
			round := newRig(b, setup...).round(batch, add)
			b.ResetTimer()
			for i := 0; i < b.N; i += batch {
				round()
			}
		})
	}
	run("plain", "xadd jobs *", makeGroup)
	run("reliable", "xadd jobs *", makeGroup, "xgroup config jobs g redeliver 30000", "xcfgset jobs retain unacked")
	run("delayed", "xschedule jobs delay 0 *", makeGroup, "xcfgset jobs retain unacked")
}
