package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

const (
	batchOrders = 50
	// abandonedAfter is how long an order may stay unacknowledged before another
	// worker takes it over.
	abandonedAfter = 500 * time.Millisecond
)

type worker struct {
	name   string
	client *redis.Client
	db     orders
	out    io.Writer
}

// writeOrders runs three workers until the sale is over and every order is in db.
func writeOrders(ctx context.Context, client *redis.Client, db orders, saleOver <-chan struct{}, out io.Writer) error {
	if err := (worker{"ada", client, db, out}).die(ctx); err != nil {
		return err
	}
	workers, ctx := errgroup.WithContext(ctx)
	for _, name := range []string{"kai", "lin"} {
		workers.Go(func() error { return worker{name, client, db, out}.work(ctx, saleOver) })
	}
	return workers.Wait()
}

// read returns new orders, or none if none comes soon.
func (w worker) read(ctx context.Context) ([]redis.XMessage, error) {
	streams, err := w.client.XReadGroup(ctx, &redis.XReadGroupArgs{
		Group: group, Consumer: w.name, Streams: []string{ordersKey, ">"}, Count: batchOrders, Block: 100 * time.Millisecond,
	}).Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return streams[0].Messages, nil
}

// die takes some orders, writes half of them, and acknowledges none.
func (w worker) die(ctx context.Context) (err error) {
	var held []redis.XMessage
	for len(held) == 0 {
		if held, err = w.read(ctx); err != nil {
			return err
		}
	}
	fmt.Fprintf(w.out, "  worker %s dies holding %d orders\n", w.name, len(held))
	return w.db.write(ctx, held[:(len(held)+1)/2])
}

func (w worker) work(ctx context.Context, saleOver <-chan struct{}) error {
	for {
		batch, _, err := w.client.XAutoClaim(ctx, &redis.XAutoClaimArgs{
			Stream: ordersKey, Group: group, Consumer: w.name, MinIdle: abandonedAfter, Start: "0", Count: batchOrders,
		}).Result()
		if len(batch) > 0 {
			fmt.Fprintf(w.out, "  worker %s takes over %d orders\n", w.name, len(batch))
		} else if err == nil {
			batch, err = w.read(ctx)
		}
		if err == nil {
			err = w.handle(ctx, batch)
		}
		if err != nil {
			return err
		}
		select {
		case <-saleOver:
			groups, err := w.client.XInfoGroups(ctx, ordersKey).Result()
			if err != nil || groups[0].Pending+groups[0].Lag == 0 {
				return err
			}
		default:
		}
	}
}

// handle acknowledges only what the database has, so a crash between the two
// repeats an order and never loses one.
func (w worker) handle(ctx context.Context, batch []redis.XMessage) error {
	if len(batch) == 0 {
		return nil
	}
	if err := w.db.write(ctx, batch); err != nil {
		return err
	}
	var ids []string
	for _, order := range batch {
		ids = append(ids, order.ID)
	}
	return w.client.XAck(ctx, ordersKey, group, ids...).Err()
}
