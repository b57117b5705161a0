//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// clientWorkloads are driven by the clients that people use, which take much of
// the machine for themselves.
func clientWorkloads() []workload {
	var all []workload
	someKeys := []repeated{{300_000, "SET k000{seq} {val}"}} // its random numbers have twelve digits
	for _, w := range []workload{
		xadd(), xadd().with("xadd-unpipelined", unpipelined),
		// It has no counter, so a few buyers come twice.
		sale().with("sale", func(w *workload) { w.check = "EXISTS stream.orders = 1" }),
		{name: "set", fill: someKeys, op: "SET k{seq} {val}", check: "DBSIZE = 300000"},
		{name: "get", fill: someKeys, op: "GET k{seq}", check: "DBSIZE = 300000"},
	} {
		all = append(all, w.with("redis-benchmark-"+w.name, func(w *workload) { w.measure = viaRedisBenchmark }))
	}
	for _, w := range []workload{xadd(), xadd().with("xadd-unpipelined", unpipelined), queue()} {
		all = append(all, w.with("go-redis-"+w.name, func(w *workload) { w.measure = viaGoRedis }))
	}
	return append(all, workload{name: "bullmq", measure: viaBullMQ, check: "ZCARD bull:jobs:completed = {ops}"})
}

func rate(ops int, seconds float64) []figure {
	return []figure{{float64(ops) / seconds / 1000, "k/s"}}
}

// viaRedisBenchmark uses the redis-benchmark that lies beside Redis, with a random number for {seq}.
func viaRedisBenchmark(s *server, w *workload) ([]figure, error) {
	redisPath, err := peerPath("redis", s.redis)
	if err != nil {
		return nil, err
	}
	keys := 1_000_000_000
	if len(w.fill) > 0 {
		keys = w.fill[0].times
	}
	op := strings.ReplaceAll(w.expand(w.op), "{seq}", "__rand_int__")
	ops := w.conns * w.depth * int(s.duration.Seconds()*1000+1)
	argv := strings.Fields(fmt.Sprintf("-q -p %s -c %d -P %d -n %d -r %d %s", portOf(s.front.address), w.conns, w.depth, ops, keys, op))
	seconds, err := timed(exec.Command(filepath.Join(filepath.Dir(redisPath), "redis-benchmark"), argv...).Run)
	if err != nil {
		return nil, fmt.Errorf("redis-benchmark: %w", err)
	}
	return rate(ops, seconds), s.verify(s, w, ops)
}

// viaGoRedis adds to a stream, and reads it if the workload has consumers, with
// a goroutine for each connection.
func viaGoRedis(s *server, w *workload) ([]figure, error) {
	client := redis.NewClient(&redis.Options{Addr: s.front.address, PoolSize: w.conns + w.consumers})
	defer func() { _ = client.Close() }()
	clients, ctx := errgroup.WithContext(context.Background())
	var added, acked, producing atomic.Int64
	start, entry := time.Now(), &redis.XAddArgs{Stream: "s", Values: []string{"f", letters(w.payload)}}
	producing.Store(int64(w.conns))
	for range w.conns {
		clients.Go(func() (err error) {
			defer producing.Add(-1)
			for pipe := client.Pipeline(); err == nil && time.Since(start) < s.duration; added.Add(int64(w.depth)) {
				for range w.depth {
					pipe.XAdd(ctx, entry)
				}
				_, err = pipe.Exec(ctx)
			}
			return err
		})
	}
	for i := range w.consumers {
		read := &redis.XReadGroupArgs{Group: "g", Consumer: strconv.Itoa(i), Streams: []string{"s", ">"}, Count: 128, Block: 5 * time.Millisecond}
		clients.Go(func() error {
			for producing.Load() > 0 || acked.Load() < added.Load() {
				n, err := readAndAck(ctx, client, read)
				if acked.Add(n); err != nil && !errors.Is(err, redis.Nil) {
					return err
				}
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		return nil, err
	}
	return rate(int(added.Load()), time.Since(start).Seconds()), s.verify(s, w, int(added.Load()))
}

func readAndAck(ctx context.Context, client *redis.Client, read *redis.XReadGroupArgs) (int64, error) {
	streams, err := client.XReadGroup(ctx, read).Result()
	if err != nil {
		return 0, err
	}
	ids := make([]string, len(streams[0].Messages))
	for i, message := range streams[0].Messages {
		ids[i] = message.ID
	}
	return client.XAck(ctx, "s", "g", ids...).Result()
}

// viaBullMQ runs from the root of a checkout in which integration/run has installed BullMQ.
func viaBullMQ(s *server, w *workload) ([]figure, error) {
	jobs := int(s.duration.Seconds()*10+1) * 1000
	out, err := exec.Command("node", "integration/node/bullmq-rate.js", "redis://"+s.front.address, strconv.Itoa(jobs)).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("node: %w\n%s", err, out)
	}
	var adding, working float64
	if _, err := fmt.Sscan(string(out), &adding, &working); err != nil {
		return nil, fmt.Errorf("node printed %q: %w", out, err)
	}
	figures := append(rate(jobs, adding+working), figure{float64(jobs) / adding / 1000, "k added/s"}, figure{float64(jobs) / working / 1000, "k completed/s"})
	return figures, s.verify(s, w, jobs)
}
