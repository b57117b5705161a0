package integration

import (
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// A consumer group. Failed jobs stay pending until they are claimed again, and
// a script moves delayed jobs to the stream.
func TestGoRedis(t *testing.T) {
	r, ctx := startTrial(t), bounded(t)
	options, err := redis.ParseURL(r.url())
	must(t, err)
	client := redis.NewClient(options)
	defer func() { must(t, client.Close()) }()
	promote := redis.NewScript(`
		for _, job in ipairs(redis.call('ZRANGE', KEYS[1], 0, ARGV[1], 'BYSCORE')) do
			redis.call('XADD', KEYS[2], '*', 'job', job)
		end
		return redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, ARGV[1])`)

	queuedMs := time.Now().UnixMilli()
	_, err = client.TxPipelined(ctx, func(p redis.Pipeliner) error {
		p.XGroupCreateMkStream(ctx, "jobs", "workers", "$")
		p.ZAdd(ctx, "later", redis.Z{Score: float64(queuedMs + delay.Milliseconds()), Member: r.jobs[0]})
		for _, job := range r.jobs[1:] {
			p.XAdd(ctx, &redis.XAddArgs{Stream: "jobs", Values: []string{"job", job}})
		}
		return nil
	})
	must(t, err)

	for acked := int64(0); acked < int64(len(r.jobs)); {
		must(t, promote.Run(ctx, client, []string{"later", "jobs"}, time.Now().UnixMilli()).Err())
		messages, _, err := client.XAutoClaim(ctx, &redis.XAutoClaimArgs{
			Stream: "jobs", Group: "workers", Consumer: "w", MinIdle: 100 * time.Millisecond, Start: "0",
		}).Result()
		must(t, err)
		fresh, err := client.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: "workers", Consumer: "w", Streams: []string{"jobs", ">"}, Count: 7, Block: 50 * time.Millisecond,
		}).Result()
		if !errors.Is(err, redis.Nil) {
			must(t, err)
			messages = append(messages, fresh[0].Messages...)
		}
		for _, m := range messages {
			pending, err := client.XPendingExt(ctx, &redis.XPendingExtArgs{
				Stream: "jobs", Group: "workers", Start: m.ID, End: m.ID, Count: 1,
			}).Result()
			if err != nil || len(pending) != 1 {
				t.Fatalf("XPENDING of %v: %v, %v", m, pending, err)
			}
			if r.work(m.Values["job"].(string), pending[0].RetryCount, queuedMs) {
				n, err := client.XAck(ctx, "jobs", "workers", m.ID).Result()
				must(t, err)
				acked += n
			}
		}
	}

	groups, err := client.XInfoGroups(ctx, "jobs").Result()
	if err != nil || len(groups) != 1 || groups[0].Pending != 0 || groups[0].Lag != 0 || groups[0].EntriesRead != int64(len(r.jobs)) {
		t.Errorf("XINFO GROUPS: %+v, %v", groups, err)
	}
}
