// Reliablequeue shows what millrace adds to a consumer group: redelivery, dead
// letters, delays and retention. Only the set-up uses new commands; the worker
// is an ordinary XREADGROUP and XACK loop.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/millrace-mq/millrace/examples/internal/demo"
	"github.com/redis/go-redis/v9"
)

const queueKey, deadKey, group = "mail", "mail.dead", "senders"

func main() { demo.Main(run) }

// work handles so many deliveries, and acknowledges those that succeed.
func work(ctx context.Context, client *redis.Client, deliveries int, send func(to string) bool) error {
	for range deliveries {
		streams, err := client.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: group, Consumer: "worker1", Streams: []string{queueKey, ">"}, Count: 1,
		}).Result()
		if err != nil {
			return err
		}
		if mail := streams[0].Messages[0]; send(fmt.Sprint(mail.Values["to"])) {
			if err := client.XAck(ctx, queueKey, group, mail.ID).Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

func run(ctx context.Context, client *redis.Client, out io.Writer) error {
	release, err := demo.Claim(ctx, client, queueKey, deadKey)
	if err != nil {
		return err
	}
	defer release()
	if err := errors.Join(
		client.XGroupCreateMkStream(ctx, queueKey, group, "0").Err(),
		client.Do(ctx, "XGROUP", "CONFIG", queueKey, group, "REDELIVER", 200, "MAXDELIVERIES", 2, "DEADLETTER", deadKey).Err(),
		client.Do(ctx, "XCFGSET", queueKey, "RETAIN", "UNACKED").Err(),
		client.XAdd(ctx, &redis.XAddArgs{Stream: queueKey, Values: []string{"to", "ada"}}).Err(),
		client.XAdd(ctx, &redis.XAddArgs{Stream: queueKey, Values: []string{"to", "kai"}}).Err(),
		client.Do(ctx, "XSCHEDULE", queueKey, "DELAY", 1000, "reminder", "to", "lin").Err(),
	); err != nil {
		return err
	}

	unreachable := "kai"
	send := func(to string) bool {
		if to == unreachable {
			fmt.Fprintln(out, "could not reach", to)
			return false
		}
		fmt.Fprintln(out, "sent to", to)
		return true
	}
	if err := work(ctx, client, 4, send); err != nil {
		return err
	}
	dead, err := client.XRead(ctx, &redis.XReadArgs{Streams: []string{deadKey, "0"}}).Result()
	if err != nil {
		return err
	}
	letter := dead[0].Messages[0].Values
	fmt.Fprintf(out, "set aside the mail to %s after %s deliveries\n", letter["to"], letter["_deliveries"])

	unreachable = ""
	if err := client.Do(ctx, "XGROUP", "REDRIVE", queueKey, group).Err(); err != nil {
		return err
	}
	if err := work(ctx, client, 1, send); err != nil {
		return err
	}
	left, err := client.XLen(ctx, queueKey).Result()
	fmt.Fprintln(out, left, "entries are left")
	return err
}
