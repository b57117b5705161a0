package test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

// A large keyspace has a pipeline's keys, values and members looked up ahead of it.
func TestLongPipelinesOverMuchDataAnswerAsSingleCommandsDo(t *testing.T) {
	const seed, keys, rounds, depth = 1, 12_000, 60, 50
	const fill = `for i = 1, ARGV[1] do
		local key = 'k' .. i
		if i % 3 == 0 then redis.call('xadd', key, '*', 'f', i) elseif i % 3 == 1 then redis.call('rpush', key, i) else redis.call('set', key, i) end
		redis.call('sadd', 'seen', string.rep('m', 60) .. 2 * i)
	end`
	var clients [2]*servertest.Client
	for i := range clients {
		clients[i] = servertest.Start(t, servertest.Options{Clock: servertest.NewClock(), Settings: []string{"chunk-bytes", "64"}}).Dial()
		clients[i].Must("EVAL", fill, "0", fmt.Sprint(keys))
	}
	shapes := []string{
		"XADD KEY * f v", "XTRIM KEY MAXLEN 0", "XLEN KEY", "LPOP KEY", "DEL KEY", "PING", "SISMEMBER seen MEMBER",
		"EVAL return(redis.call('sadd','seen',ARGV[1])+redis.call('exists',KEYS[1])) 1 KEY MEMBER",
		"EVAL return(redis.call('sadd','seen',ARGV[1])+redis.call('exists',KEYS[1])) 0",
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	for range rounds {
		commands, usual := make([][]string, depth), rng.IntN(len(shapes))
		for i := range commands {
			shape := shapes[usual]
			if rng.IntN(5) == 0 {
				shape = shapes[rng.IntN(len(shapes))]
			}
			n := fmt.Sprint(rng.IntN(depth * 4))
			commands[i] = strings.Fields(strings.NewReplacer(" KEY", " k"+n, "MEMBER", strings.Repeat("m", 60)+n).Replace(shape))
		}
		for i, got := range clients[0].Pipeline(commands...) {
			if want := clients[1].Do(commands[i]...); !got.Equal(want) {
				t.Fatalf("seed %d: %q gave %s in a pipeline, and %s alone", seed, commands[i], got, want)
			}
		}
	}
}
