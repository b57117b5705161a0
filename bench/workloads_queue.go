//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const saleScript = `
local stock, buyers = 'stock:' .. ARGV[1], 'buyers:' .. ARGV[1]
if tonumber(redis.call('get', stock)) <= 0 then return 1 end
if redis.call('sismember', buyers, ARGV[2]) == 1 then return 2 end
redis.call('incrby', stock, -1)
redis.call('sadd', buyers, ARGV[2])
redis.call('xadd', 'stream.orders', '*', 'user', ARGV[2], 'voucher', ARGV[1], 'id', ARGV[3])
return 0`

const jobScript = `
local options = cjson.decode(ARGV[1])
local id = redis.call('incr', KEYS[1])
local key = string.format('job:%d', id)
redis.call('hset', key, 'data', ARGV[2], 'options', cjson.encode(options), 'attempts', 0)
redis.call('zadd', KEYS[2], options.priority * 4294967296 + id, key)
return id`

// moveDueScript is the usual way to delay jobs on Redis.
const moveDueScript = `
local now = redis.call('time')
local due = redis.call('zrangebyscore', KEYS[1], '-inf', now[1] * 1000 + now[2] / 1000, 'limit', 0, 1000)
for _, job in ipairs(due) do redis.call('xadd', KEYS[2], '*', 'f', job) end
if #due > 0 then redis.call('zrem', KEYS[1], unpack(due)) end
return #due`

func xadd() workload {
	return workload{name: "xadd", op: "XADD s * f {val}", check: "XLEN s = {ops}"}
}

func queue() workload {
	return workload{
		name: "queue", setup: "XGROUP CREATE s g $ MKSTREAM", op: "XADD s * f {val}", conns: 16,
		consume: "XREADGROUP GROUP g c{seq} COUNT 128 BLOCK 0 STREAMS s >", consumers: 16,
		check: "XLEN s = {ops}; XPENDING s g = [0 …",
	}
}

func multi() workload {
	return workload{name: "multi", op: "MULTI; INCR n; XADD s * f {val}; EXEC", depth: 8, check: "XLEN s = {ops}; GET n = {ops}"}
}

func unpipelined(w *workload) { w.depth = 1 }

func sale() workload {
	return workload{
		name: "sale", script: saleScript, setup: "SET stock:7 1000000000", op: "EVALSHA {sha} 0 7 u{seq} {seq}",
		check: "XLEN stream.orders = {ops}; SCARD buyers:7 = {ops}",
	}
}

func coreWorkloads() []workload {
	keys := []repeated{{300_000, "SET k{seq} {val}"}}
	return []workload{
		xadd(),
		xadd().with("xadd-unpipelined", unpipelined),
		xadd().with("xadd-one-client", func(w *workload) { w.conns, w.depth = 1, 1 }),
		xadd().with("xadd-8k", func(w *workload) { w.conns, w.depth, w.payload = 16, 8, 8192 }),
		queue(),
		{name: "list", op: "LPUSH l {val}", conns: 16, consume: "BRPOP l 0", consumers: 16, check: "LLEN l = 0"},
		multi(),
		{name: "pubsub", op: "PUBLISH c {val}", conns: 4, consume: "SUBSCRIBE c", consumers: 32, check: "PUBSUB CHANNELS = [c]"},
		sale(),
		sale().with("sale-unpipelined", unpipelined),
		{
			name: "job", script: jobScript, op: `EVALSHA {sha} 2 id waiting {"priority":3,"attempts":5,"name":"resize"} {val}`, depth: 16,
			check: "ZCARD waiting = {ops}",
		},
		{name: "set", fill: keys, op: "SET k{rand:300000} {val}", check: "DBSIZE = 300000"},
		{name: "get", fill: keys, op: "GET k{rand:300000}", check: "DBSIZE = 300000"},
		{name: "hset", op: "HSET h{seq} f {val}", check: "DBSIZE = {ops}"},
		{name: "zadd", op: "ZADD z {int:1000000} m{seq}", check: "ZCARD z = {ops}"},
	}
}

func featureWorkloads() []workload {
	const redeliver = "; XGROUP CONFIG s g REDELIVER 600000"
	timers := repeated{million, "XSCHEDULE s DELAY 3600000 t{seq} f {val}"}
	return []workload{
		queue().with("queue-reliable", func(w *workload) {
			w.baseline, w.check = "queue", "XLEN s = 0; XPENDING s g = [0 …"
			w.setup += redeliver + "; XCFGSET s RETAIN UNACKED"
		}),
		multi().with("multi-atomic", func(w *workload) {
			w.baseline, w.op = "multi", strings.Replace(w.op, "MULTI", "MULTI ATOMIC", 1)
		}),
		queue().with("queue-delayed", func(w *workload) {
			w.op, w.delay = "XSCHEDULE s DELAY 50 * f {val}", 50*time.Millisecond
			w.onPeers = func(w *workload) {
				w.script, w.op, w.alongside = moveDueScript, "ZADD delayed {due} {seq}{val}", "EVALSHA {sha} 2 delayed s"
			}
		}),
		queue().with("timer-lateness", func(w *workload) {
			w.oursOnly, w.fill, w.rate, w.depth = true, []repeated{timers}, 5000, 1
			w.op, w.delay = "XSCHEDULE s DELAY 50 * f {sent}{val}", 50*time.Millisecond
		}),
		{
			name: "idle-with-timers", oursOnly: true, measure: idleCPU, setup: queue().setup + redeliver,
			fill: []repeated{timers, {million, xadd().op}, {1000, readThousand}}, check: "XPENDING s g = [1000000 …",
		},
	}
}

const readThousand = "XREADGROUP GROUP g c COUNT 1000 STREAMS s >"

// byTens adds items ten to a command, which is quicker. In item, # is a digit.
func byTens(items int, command, item string) repeated {
	for i := range 10 {
		command += " " + strings.ReplaceAll(item, "#", strconv.Itoa(i))
	}
	return repeated{items / 10, command}
}

func latencyWorkloads() []workload {
	paced := func(name, disturb string, fill ...repeated) workload {
		return queue().with(name, func(w *workload) {
			w.pacedBy, w.op, w.depth = "queue-unpipelined", "XADD s * f {sent}{val}", 1
			if w.disturb, w.fill = disturb, fill; fill != nil {
				w.atLeast = 6 * time.Second
			}
		})
	}
	return []workload{
		queue().with("queue-unpipelined", unpipelined),
		paced("latency-steady", ""),
		// Without the swap, millrace would write only the keys that have changed.
		paced("latency-checkpoint", "SWAPDB 1 2; BGREWRITEAOF", byTens(5*million, "MSET", "k#{seq} {seq}")),
		paced("latency-expiry", "").with("latency-expiry", func(w *workload) { w.measure, w.atLeast = expiringTogether, 6*time.Second }),
		paced("latency-delete", "DEL huge", byTens(5*million, "SADD huge", "m#{seq}")),
		// Starts just short of 2^22 keys, where hash tables double.
		paced("latency-resize", "", byTens(4_180_000, "MSET", "k#{seq} {seq}")).with("latency-resize", func(w *workload) {
			w.alongside = byTens(0, "MSET", "n#{seq} 1").op
		}),
	}
}

// expiringTogether has a million keys expire at one moment of the timed run. It
// sets them twice, the first time to learn how long that takes.
func expiringTogether(s *server, w *workload) ([]figure, error) {
	const set = "SET k{seq} {seq}"
	seconds, err := timed(func() error { return s.repeat(repeated{million, set}, 100, w) })
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(time.Duration((2*seconds + 2) * float64(time.Second)))
	if err := s.repeat(repeated{million, fmt.Sprint(set, " PXAT ", deadline.UnixMilli())}, 100, w); err != nil {
		return nil, err
	}
	lead := s.warmUp() + 200*time.Millisecond
	if time.Until(deadline) < lead {
		return nil, errors.New("the keys were due before the run began")
	}
	time.Sleep(time.Until(deadline) - lead)
	return underLoad(s, w)
}

// scaleWorkloads come at a tenth of the size too, and should cost the same there.
func scaleWorkloads() []workload {
	var all []workload
	for _, n := range []int{1000, 10_000} {
		all = append(all,
			queue().with(fmt.Sprint("blocked-", n), func(w *workload) { w.parked = repeated{n, "XREAD BLOCK 0 STREAMS idle{seq} $"} }),
			workload{
				name: fmt.Sprint("streams-", n*10), fill: []repeated{{n * 10, "XADD s{seq} * f {val}"}},
				op: fmt.Sprintf("XADD s{rand:%d} * f {val}", n*10), check: fmt.Sprint("DBSIZE = ", n*10),
			},
			workload{
				name: fmt.Sprint("patterns-", n/10), parked: repeated{n / 10, "PSUBSCRIBE user.{seq}.*"},
				op: "PUBLISH order.{seq} {val}", check: fmt.Sprint("PUBSUB NUMPAT = ", n/10),
			},
			queue().with(fmt.Sprint("pending-", n*1000), func(w *workload) {
				w.fill, w.check = []repeated{{n * 1000, "XADD s * f v"}, {n, readThousand}}, fmt.Sprintf("XPENDING s g = [%d …", n*1000)
			}),
		)
	}
	return all
}

// sustainedWorkloads show whether a short run's rate holds while checkpoints come and go.
func sustainedWorkloads() []workload {
	var all []workload
	for _, short := range coreWorkloads() {
		if slices.Contains([]string{"xadd", "queue", "list", "multi", "sale", "job"}, short.name) {
			all = append(all, short.with("sustained-"+short.name, func(w *workload) { w.baseline, w.atLeast = short.name, time.Minute }))
		}
	}
	return all
}

// limitWorkloads measure what the machine allows any server.
func limitWorkloads() []workload {
	var all []workload
	for _, w := range coreWorkloads() {
		if strings.HasPrefix(w.name, "xadd") {
			all = append(all, w.with("limit-"+w.name, func(w *workload) { w.servers = "millrace,answerer,answerer-off" }))
		}
	}
	for _, kilobytes := range []int{4, 64, 1024} {
		all = append(all, workload{name: fmt.Sprint("limit-sync-", kilobytes, "k"), servers: "answerer-off", payload: kilobytes << 10, measure: syncLoop})
	}
	return all
}
