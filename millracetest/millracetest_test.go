package millracetest_test

import (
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
