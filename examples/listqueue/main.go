// Listqueue is a reliable queue on lists. A worker moves each job to a list of
// its own while it works, so a job whose worker dies can be put back.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/millrace-mq/millrace/examples/internal/demo"
	"github.com/redis/go-redis/v9"
)

const todoKey, doingKey = "jobs.todo", "jobs.doing.worker1"

var errDied = errors.New("the worker died")

func main() { demo.Main(run) }

// work does jobs until none comes for a second.
func work(ctx context.Context, client *redis.Client, do func(job string) error) error {
	// What this worker held when it last stopped goes back to the front.
	var err error
	for err == nil {
		err = client.LMove(ctx, doingKey, todoKey, "RIGHT", "LEFT").Err()
	}
	if !errors.Is(err, redis.Nil) {
		return err
	}
	for {
		job, err := client.BLMove(ctx, todoKey, doingKey, "LEFT", "RIGHT", time.Second).Result()
		if errors.Is(err, redis.Nil) {
			return nil
		}
		if err == nil {
			err = do(job)
		}
		if err == nil {
			err = client.LRem(ctx, doingKey, 1, job).Err()
		}
		if err != nil {
			return err
		}
	}
}

func run(ctx context.Context, client *redis.Client, out io.Writer) error {
	release, err := demo.Claim(ctx, client, todoKey, doingKey)
	if err != nil {
		return err
	}
	defer release()
	if err := client.RPush(ctx, todoKey, "resize", "encode", "publish").Err(); err != nil {
		return err
	}

	died := false
	do := func(job string) error {
		if job == "encode" && !died {
			died = true
			fmt.Fprintln(out, "died during", job)
			return errDied
		}
		fmt.Fprintln(out, "did", job)
		return nil
	}
	for {
		if err := work(ctx, client, do); !errors.Is(err, errDied) {
			return err
		}
	}
}
