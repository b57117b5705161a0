package integration

import (
	"strconv"
	"testing"
	"time"

	"github.com/redis/rueidis"
)

func dialRueidis(s *server, tracking ...string) rueidis.Client {
	options := rueidis.MustParseURL(s.url())
	options.ClientTrackingOptions = tracking
	options.PipelineMultiplex = -1 // one connection, so that a restart breaks only one
	client, err := rueidis.NewClient(options)
	must(s.t, err)
	s.t.Cleanup(client.Close)
	return client
}

// One sorted set, scored by due time. A script leases the next job by moving
// that time on, so a failed job comes back by itself.
func TestRueidis(t *testing.T) {
	r, ctx := startTrial(t), bounded(t)
	client := dialRueidis(r.server)
	lease := rueidis.NewLuaScript(`
		local job = redis.call('ZRANGE', KEYS[1], 0, ARGV[1], 'BYSCORE', 'LIMIT', 0, 1)[1]
		if not job then return false end
		redis.call('ZADD', KEYS[1], ARGV[1] + 100, job)
		return cjson.encode{Job = job, Attempt = redis.call('HINCRBY', KEYS[2], job, 1)}`)

	queuedMs := time.Now().UnixMilli()
	add := client.B().Zadd().Key("due").ScoreMember().ScoreMember(float64(queuedMs+delay.Milliseconds()), r.jobs[0])
	for i, job := range r.jobs[1:] {
		add = add.ScoreMember(float64(i), job)
	}
	must(t, client.Do(ctx, add.Build()).Error())

	// The count comes from the client-side cache: it reaches zero only if
	// tracking works, also after the restart.
	for {
		left, err := client.DoCache(ctx, client.B().Zcard().Key("due").Cache(), time.Hour).AsInt64()
		if must(t, err); left == 0 {
			return
		}
		var leased struct {
			Job     string
			Attempt int64
		}
		now := strconv.FormatInt(time.Now().UnixMilli(), 10)
		err = lease.Exec(ctx, client, []string{"due", "attempts"}, []string{now}).DecodeJSON(&leased)
		if rueidis.IsRedisNil(err) {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		if must(t, err); r.work(leased.Job, leased.Attempt, queuedMs) {
			must(t, client.Do(ctx, client.B().Zrem().Key("due").Member(leased.Job).Build().ToRetryable()).Error())
		}
	}
}

func TestRueidisCache(t *testing.T) {
	t.Parallel()
	for mode, tracking := range map[string][]string{"optin": nil, "broadcast": {"PREFIX", "limit:", "BCAST"}} {
		t.Run(mode, func(t *testing.T) {
			s, ctx := startServer(t), bounded(t)
			reader, writer := dialRueidis(s, tracking...), dialRueidis(s)
			for _, step := range []struct {
				write []string
				want  string
			}{
				{[]string{"PING"}, ""},
				{[]string{"SET", "limit:a", "1"}, "1"},
				{[]string{"EVAL", "return redis.call('INCR', 'limit:a')", "0"}, "2"},
				{[]string{"PEXPIRE", "limit:a", "50"}, ""},
				{[]string{"MSET", "other", "0", "limit:a", "3"}, "3"},
				{[]string{"FLUSHALL"}, ""},
			} {
				must(t, writer.Do(ctx, writer.B().Arbitrary(step.write...).Build()).Error())
				eventually(t, "a cache hit that shows "+step.write[0], func() bool {
					reply := reader.DoCache(ctx, reader.B().Get().Key("limit:a").Cache(), time.Hour)
					got, err := reply.ToString()
					if !rueidis.IsRedisNil(err) {
						must(t, err)
					}
					return got == step.want && reply.IsCacheHit()
				})
			}
		})
	}
}
