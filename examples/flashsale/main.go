// Flashsale sells 1,000 coupons to 100,000 buyers. A script takes each order
// atomically, and workers in a consumer group write the orders to SQLite. One
// worker dies on the way, and no order is lost or written twice.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace-mq/millrace/examples/internal/demo"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

const (
	stockKey  = "sale.stock"
	buyersKey = "sale.buyers"
	ordersKey = "stream.orders"
	group     = "writers"
)

type sale struct{ buyers, coupons int }

func main() { demo.Main(sale{buyers: 100_000, coupons: 1_000}.run) }

func (s sale) run(ctx context.Context, client *redis.Client, out io.Writer) error {
	release, err := demo.Claim(ctx, client, stockKey, buyersKey, ordersKey)
	if err != nil {
		return err
	}
	defer release()
	dir, err := os.MkdirTemp("", "flashsale")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Only a temporary folder.
	db, err := openOrders(ctx, filepath.Join(dir, "orders.db"))
	if err != nil {
		return err
	}
	return errors.Join(s.sell(ctx, client, db, out), db.Close())
}

func (s sale) sell(ctx context.Context, client *redis.Client, db orders, out io.Writer) error {
	if err := errors.Join(
		client.Set(ctx, stockKey, s.coupons, 0).Err(),
		client.XGroupCreateMkStream(ctx, ordersKey, group, "0").Err(),
	); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d buyers, a tenth of them twice, want %d coupons.\n", s.buyers, s.coupons)

	var result rush
	saleOver := make(chan struct{})
	running, runningCtx := errgroup.WithContext(ctx)
	running.Go(func() (err error) {
		defer close(saleOver)
		result, err = buy(runningCtx, client, s.buyers, out)
		return err
	})
	running.Go(func() error { return writeOrders(runningCtx, client, db, saleOver, out) })
	if err := running.Wait(); err != nil {
		return err
	}
	result.print(out)
	return s.verify(ctx, client, db, result.replies[ordered], out)
}

// verify checks that the replies, the stock, the stream and the database agree.
func (s sale) verify(ctx context.Context, client *redis.Client, db orders, sold int, out io.Writer) error {
	stock, stockErr := client.Get(ctx, stockKey).Int()
	buyers, buyersErr := client.SMembers(ctx, buyersKey).Result()
	entries, entriesErr := client.XRange(ctx, ordersKey, "-", "+").Result()
	written, writtenErr := db.users(ctx)
	if err := errors.Join(stockErr, buyersErr, entriesErr, writtenErr); err != nil {
		return err
	}
	var streamed []string
	for _, entry := range entries {
		streamed = append(streamed, fmt.Sprint(entry.Values["user"]))
	}
	slices.Sort(buyers)
	slices.Sort(streamed)
	figures := fmt.Sprintf("%d sold, %d in stock, %d in the stream, %d in the database", sold, stock, len(streamed), len(written))
	if stock != 0 || sold != s.coupons || len(buyers) != sold || !slices.Equal(buyers, streamed) || !slices.Equal(buyers, written) {
		return errors.New("they disagree: " + figures)
	}
	fmt.Fprintf(out, "All agree: %s.\n", figures)
	return nil
}
