package test

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/millrace-mq/millrace/internal/servertest"
)

// TestGoRedisQueue has a worker die holding jobs and the server lose power.
// Every job must still be done, and counted once.
func TestGoRedisQueue(t *testing.T) {
	t.Parallel()
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			const jobs, held = 300, 7
			ctx, node := t.Context(), servertest.Start(t, servertest.Options{})
			connect := func() *redis.Client {
				client := redis.NewClient(&redis.Options{Addr: node.Addr().String(), Protocol: protocol, ReadTimeout: servertest.Patience})
				t.Cleanup(func() { _ = client.Close() })
				return client
			}
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			client := connect()
			read := func(consumer string) ([]redis.XStream, error) {
				return client.XReadGroup(ctx, &redis.XReadGroupArgs{
					Group: "g", Consumer: consumer, Streams: []string{"jobs", ">"}, Count: held, Block: 20 * time.Millisecond,
				}).Result()
			}
			finish := func(messages []redis.XMessage) error {
				_, err := client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
					for _, m := range messages {
						tx.SAdd(ctx, "done", m.Values["job"])
						tx.Incr(ctx, "runs")
						tx.XAck(ctx, "jobs", "g", m.ID)
					}
					return nil
				})
				return err
			}

			check(client.XGroupCreateMkStream(ctx, "jobs", "g", "$").Err())
			producer := client.Pipeline()
			for job := range jobs {
				producer.XAdd(ctx, &redis.XAddArgs{Stream: "jobs", Values: []string{"job", strconv.Itoa(job)}})
			}
			_, err := producer.Exec(ctx)
			check(err)
			_, err = read("doomed")
			check(err)

			node.Restart()
			client = connect()
			var workers sync.WaitGroup
			for worker := range 4 {
				workers.Go(func() {
					for {
						streams, err := read(strconv.Itoa(worker))
						if err == nil {
							err = finish(streams[0].Messages)
						}
						if err != nil {
							if !errors.Is(err, redis.Nil) {
								t.Error(err)
							}
							return
						}
					}
				})
			}
			workers.Wait()
			claimed, _, err := client.XAutoClaim(ctx, &redis.XAutoClaimArgs{Stream: "jobs", Group: "g", Consumer: "heir", Start: "0"}).Result()
			check(err)
			check(finish(claimed))

			groups, err := client.XInfoGroups(ctx, "jobs").Result()
			check(err)
			done, runs := client.SCard(ctx, "done").Val(), client.Get(ctx, "runs").Val()
			if len(claimed) != held || done != jobs || runs != strconv.Itoa(jobs) || groups[0].Pending != 0 || groups[0].Lag != 0 {
				t.Errorf("claimed %d, done %d in %s runs, groups %+v", len(claimed), done, runs, groups)
			}
		})
	}
}
