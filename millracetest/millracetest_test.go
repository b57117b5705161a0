package millracetest_test

import (
	"errors"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/millracetest"
	"github.com/redis/go-redis/v9"
)

func TestAdvanceAndCrash(t *testing.T) {
	s := millracetest.Start(t, "databases", "1")
	client := redis.NewClient(&redis.Options{Addr: s.Addr()})
	t.Cleanup(func() { _ = client.Close() })
	ctx := t.Context()

	client.Set(ctx, "lock", "mine", time.Minute)
	client.RPush(ctx, "jobs", "one")
	s.Advance(59 * time.Second)
	s.Crash()
	if left, err := client.TTL(ctx, "lock").Result(); left != time.Second {
		t.Errorf("the lock has %v left (%v), want a second", left, err)
	}
	s.Advance(2 * time.Second)
	if keys, err := client.DBSize(ctx).Result(); keys != 1 {
		t.Errorf("%d keys are left (%v), want only the list", keys, err)
	}
}

func TestAWorkerThatDiesIsReplaced(t *testing.T) {
	s := millracetest.Start(t)
	client := redis.NewClient(&redis.Options{Addr: s.Addr()})
	t.Cleanup(func() { _ = client.Close() })
	ctx := t.Context()
	read := func(worker string) error {
		return client.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "g", Consumer: worker, Streams: []string{"jobs", ">"}, Block: -1}).Err()
	}

	client.XGroupCreateMkStream(ctx, "jobs", "g", "0")
	client.Do(ctx, "XGROUP", "CONFIG", "jobs", "g", "REDELIVER", 30_000)
	client.XAdd(ctx, &redis.XAddArgs{Stream: "jobs", Values: []string{"task", "resize"}})
	first := read("dies")
	s.Crash()
	early := read("next")
	s.Advance(time.Minute)
	if late := read("next"); first != nil || !errors.Is(early, redis.Nil) || late != nil {
		t.Errorf("the reads gave %v, %v and %v; want the job, nothing, and the job again", first, early, late)
	}
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		millracetest.Start(b)
	}
}

func TestAdvanceByYearsIsExactAtTheEnd(t *testing.T) {
	const decade = 10 * 365 * 24 * time.Hour
	s := millracetest.Start(t)
	client := redis.NewClient(&redis.Options{Addr: s.Addr()})
	t.Cleanup(func() { _ = client.Close() })
	for name, delay := range map[string]time.Duration{"soon": time.Hour, "last": decade, "beyond": decade + time.Millisecond} {
		client.Do(t.Context(), "XSCHEDULE", "jobs", "DELAY", delay.Milliseconds(), name, "f", "v")
	}
	s.Advance(decade)
	if arrived, err := client.XLen(t.Context(), "jobs").Result(); arrived != 2 {
		t.Errorf("%d entries arrived (%v), want 2", arrived, err)
	}
}
