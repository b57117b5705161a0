// Balance lets many clients spend from one balance at once. WATCH makes a
// payment fail if the balance changed after it was read, and it is then tried
// again, so the balance never goes below zero.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/millrace-mq/millrace/examples/internal/demo"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

const balanceKey, spentKey = "card.balance", "card.spent"

var errNoFunds = errors.New("not enough money")

func main() { demo.Main(run) }

func pay(ctx context.Context, client *redis.Client, amount int64) error {
	for {
		err := client.Watch(ctx, func(tx *redis.Tx) error {
			balance, err := tx.Get(ctx, balanceKey).Int64()
			if err != nil {
				return err
			}
			if balance < amount {
				return errNoFunds
			}
			_, err = tx.TxPipelined(ctx, func(multi redis.Pipeliner) error {
				multi.DecrBy(ctx, balanceKey, amount)
				multi.IncrBy(ctx, spentKey, amount)
				return nil
			})
			return err
		}, balanceKey)
		if !errors.Is(err, redis.TxFailedErr) {
			return err
		}
	}
}

func run(ctx context.Context, client *redis.Client, out io.Writer) error {
	release, err := demo.Claim(ctx, client, balanceKey, spentKey)
	if err != nil {
		return err
	}
	defer release()
	if err := client.Set(ctx, balanceKey, 100, 0).Err(); err != nil {
		return err
	}

	var payments errgroup.Group
	var refused atomic.Int64
	for range 20 {
		payments.Go(func() error {
			err := pay(ctx, client, 7)
			if errors.Is(err, errNoFunds) {
				refused.Add(1)
				return nil
			}
			return err
		})
	}
	if err := payments.Wait(); err != nil {
		return err
	}
	card, err := client.MGet(ctx, balanceKey, spentKey).Result()
	if err == nil {
		fmt.Fprintf(out, "20 payments of 7 from 100: %d refused, %s spent, %s left.\n", refused.Load(), card[1], card[0])
	}
	return err
}
