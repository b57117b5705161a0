package engine_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/commands/hash"
	"github.com/millrace-mq/millrace/internal/commands/list"
	"github.com/millrace-mq/millrace/internal/commands/set"
	"github.com/millrace-mq/millrace/internal/commands/str"
	"github.com/millrace-mq/millrace/internal/commands/stream"
	"github.com/millrace-mq/millrace/internal/commands/zset"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/script"
)

// nowhere is a connection and a log that cost nothing.
type nowhere struct{}

func (nowhere) Write(p []byte) (int, error)    { return len(p), nil }
func (nowhere) TryWrite(p []byte) (int, error) { return len(p), nil }
func (nowhere) Close() error                   { return nil }
func (nowhere) Last() uint64                   { return 0 }
func (nowhere) Commit([]byte) (uint64, error)  { return 0, nil }
func (nowhere) Room() error                    { return nil }

const depth = 32

func hotPaths() []string {
	return []string{"XADD s * f VALUE", "MULTI;INCR n;XADD s * f VALUE;EXEC", "LPUSH l VALUE;BRPOP l 0", "SET k VALUE;GET k", "HSET h f VALUE",
		"XADD q * f VALUE;XREADGROUP GROUP g c COUNT 1 STREAMS q >;XACK q g 1-1", "ZADD z 1 VALUE", "PUBLISH c VALUE"}
}

// pipeline returns a function that takes commands, depth times over, from bytes to replies.
func pipeline(tb testing.TB, commands string) func() {
	e := engine.New(keyspace.New(config.Default(), 1), clock.System(), slog.New(slog.DiscardHandler))
	table := command.NewTable(command.Family{
		Commands: slices.Concat(stream.Commands(), list.Commands(), str.Commands(), hash.Commands(), set.Commands(), zset.Commands(),
			e.TransactionCommands(), e.PubSubCommands(), script.New(e).Commands()),
	})
	if err := e.Start(table, nowhere{}, nil); err != nil {
		tb.Fatal(err)
	}
	c, err := e.Connect(nowhere{}, engine.Peer{Local: true}, 1)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if e.Stop(); e.Counters.ErrorReplies > 0 || e.Counters.Processed == 0 {
			tb.Errorf("%d of %d commands failed", e.Counters.ErrorReplies, e.Counters.Processed)
		}
	})
	var w resp.Writer
	for line := range strings.SplitSeq(strings.ReplaceAll(commands, "VALUE", strings.Repeat("v", 100)), ";") {
		w.BulkStrings(strings.Fields(line)...)
	}
	input := slices.Repeat(w.Bytes(), depth)
	var parser resp.Parser
	serve := func(input []byte) {
		for rest := input; len(rest) > 0; {
			n := copy(parser.Space(), rest)
			parser.Filled(n)
			requests, _ := parser.Next(e.Limits(c))
			e.Serve(c, requests, n, false)
			e.Flush(true)
			rest = rest[n:]
		}
	}
	serve([]byte("XGROUP CREATE q g $ MKSTREAM\r\n"))
	return func() { serve(input) }
}

func TestHotPathsDoNotAllocateForEachCommand(t *testing.T) {
	for _, commands := range hotPaths() {
		// A few for a whole pipeline allow for new chunks, and for the race detector emptying pools.
		if allocs := testing.AllocsPerRun(200, pipeline(t, commands)); allocs > depth/4 {
			t.Errorf("%s: %v allocations for %d", commands, allocs, depth)
		}
	}
}

func TestAScriptAllocatesOnlyToUndoItsXADD(t *testing.T) {
	const sale = "EVAL redis.call('incrby','n',-1)redis.call('sadd','b',ARGV[1])return(redis.call('xadd','s','*','f',ARGV[1])) 0 VALUE"
	if allocs := testing.AllocsPerRun(200, pipeline(t, sale)); allocs > depth+depth/4 {
		t.Errorf("%v allocations for %d", allocs, depth)
	}
}

func BenchmarkPipeline(b *testing.B) {
	for _, commands := range hotPaths() {
		b.Run(strings.Fields(commands)[0], func(b *testing.B) {
			run := pipeline(b, commands)
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*depth), "ns/each")
		})
	}
}
