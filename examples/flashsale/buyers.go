package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

//go:embed sale.lua
var saleSource string

// The script's replies.
const (
	ordered = iota
	soldOut
	alreadyOrdered
)

// rush is how the sale went for the buyers.
type rush struct {
	replies   [alreadyOrdered + 1]int
	latencies []time.Duration
	took      time.Duration
}

// buy sends each buyer's request, and every tenth buyer's twice.
func buy(ctx context.Context, client *redis.Client, buyers int, out io.Writer) (rush, error) {
	const connections = 64
	var users []string
	for i := range buyers {
		if users = append(users, fmt.Sprint("user", i)); i%10 == 0 {
			users = append(users, users[len(users)-1])
		}
	}
	script, keys := redis.NewScript(saleSource), []string{stockKey, buyersKey, ordersKey}
	replies, r := make([]int, len(users)), rush{latencies: make([]time.Duration, len(users))}

	var taken atomic.Int64
	began := time.Now()
	senders, ctx := errgroup.WithContext(ctx)
	for range connections {
		senders.Go(func() (err error) {
			for i := int(taken.Add(1)) - 1; i < len(users) && err == nil; i = int(taken.Add(1)) - 1 {
				sent := time.Now()
				replies[i], err = script.Run(ctx, client, keys, users[i]).Int()
				r.latencies[i] = time.Since(sent)
				if (i+1)%(len(users)/5) == 0 {
					fmt.Fprintf(out, "  %d of %d requests\n", i+1, len(users))
				}
			}
			return err
		})
	}
	err := senders.Wait()
	r.took = time.Since(began)
	for _, reply := range replies {
		r.replies[reply]++
	}
	return r, err
}

func (r rush) print(out io.Writer) {
	slices.Sort(r.latencies)
	n := len(r.latencies)
	fmt.Fprintf(out, "%d ordered, %d sold out, %d already ordered.\n", r.replies[ordered], r.replies[soldOut], r.replies[alreadyOrdered])
	fmt.Fprintf(out, "%.0f requests a second; latency %v at p50 and %v at p99.\n", float64(n)/r.took.Seconds(),
		r.latencies[n/2].Round(time.Microsecond), r.latencies[n*99/100].Round(time.Microsecond))
}
