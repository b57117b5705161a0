package test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
)

var number = regexp.MustCompile(`^-?\d+`)

// extremeCalls returns random calls in which some numbers are at the edge of their type.
func extremeCalls(seed uint64) (calls [][]string) {
	edges := strings.Fields("9223372036854775807 -9223372036854775808 -9223372036854775807 9223372036854775806 4611686018427387904 " +
		"18446744073709551615 9223372036854775 9223370036854775807 4294967296 2147483647 -2147483648 1e308 inf 0 -1")
	families, random := gen.Families(), rand.New(rand.NewPCG(seed, 2))
	g := gen.New(families[seed%uint64(len(families))], seed, gen.MillraceOnly)
	for range 150 {
		for _, args := range g.Next().Commands {
			for i := range args {
				if random.IntN(5) == 0 {
					args[i] = number.ReplaceAllString(args[i], edges[random.IntN(len(edges))])
				}
			}
			calls = append(calls, args)
		}
	}
	return calls
}

// FuzzCommands gives a live server extreme calls and then the lines of text.
// Each gets one well-formed reply, and a power cut then changes nothing.
func FuzzCommands(f *testing.F) {
	for seed := range uint64(2 * len(gen.Families())) {
		var text []byte
		for _, args := range extremeCalls(seed)[:6] {
			for _, arg := range args {
				text = append(resp.AppendQuoted(text, []byte(arg)), ' ')
			}
			text = append(text, '\n')
		}
		f.Add(seed, string(text))
	}
	f.Add(uint64(0), "QUEUES LIST MATCH * SORTBY dead LIMIT 1 2147483647\nCOMMAND GETKEYS XREAD COUNT 1 STREAMS a b\nMEMORY USAGE k SAMPLES 0\nINFO all")
	f.Fuzz(func(t *testing.T, seed uint64, text string) {
		calls := extremeCalls(seed)
		for line := range strings.Lines(text) {
			words, _ := resp.SplitWords([]byte(line))
			var args []string
			for _, word := range words {
				args = append(args, string(word))
			}
			calls = append(calls, args)
		}
		options, clock := optionsFor(seed), servertest.NewClock()
		options.Clock, options.Settings = clock, append(options.Settings, "proto-max-bulk-len", "1mb", "memory-limit", "64mb")
		node := servertest.Start(t, options)
		c := node.Dial()
		for i, args := range calls {
			if !fuzzable(node.Commands(), args) {
				continue
			}
			// In a transaction nothing blocks.
			if got := c.Pipeline([]string{"MULTI"}, args, []string{"EXEC"}, []string{"ECHO", "next"}); got[3].Text != "next" {
				t.Fatalf("%q: got %.300s", args, got)
			}
			if i%20 == 0 {
				clock.Advance(300 * time.Millisecond)
			}
		}
		before := node.Dial().FullDigest()
		node.Restart()
		if diff := node.Dial().FullDigest().Diff(before); diff != "" {
			t.Errorf("a restart changed the data:\n%s", diff)
		}
	})
}

// fuzzable leaves out what changes the connection or the server, and scripts,
// which a fake clock would never stop.
func fuzzable(table *command.Table, args []string) bool {
	if len(args) == 0 || strings.EqualFold(args[0], "post") || strings.EqualFold(args[0], "host:") {
		return false
	}
	words := make([][]byte, len(args))
	for i, arg := range args {
		words[i] = []byte(arg)
	}
	spec, _ := table.Find(words)
	return spec == nil || !spec.Flags.Has(command.Admin|command.NoScript|command.Unqueued) && spec.Family != "connection"
}
