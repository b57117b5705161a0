// Package demo gives the examples a server to talk to.
package demo

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/millrace-mq/millrace"
	"github.com/redis/go-redis/v9"
)

// An Example does its work through client, and tells out about it.
type Example func(ctx context.Context, client *redis.Client, out io.Writer) error

// Main runs example against -addr, or else against a server of its own.
func Main(example Example) {
	addr := flag.String("addr", "", "use the server at this `host:port` instead of an embedded one")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := Run(ctx, *addr, os.Stdout, example)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Run runs example against addr. If that is empty, it embeds a server on a
// temporary folder.
func Run(ctx context.Context, addr string, out io.Writer, example Example) error {
	if addr == "" {
		dir, err := os.MkdirTemp("", "millrace-example")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir) //nolint:errcheck // Only a temporary folder.
		server, err := millrace.Start(ctx, millrace.Options{Dir: dir})
		if err != nil {
			return err
		}
		return errors.Join(Run(ctx, server.Addr(), out, example), server.Close())
	}
	client := redis.NewClient(&redis.Options{Addr: addr, PoolSize: 100})
	return errors.Join(example(ctx, client, out), client.Close())
}

// Claim returns an error if any of an example's keys exists, and otherwise a
// function that deletes them afterwards. So an example harms no data on a
// shared server.
func Claim(ctx context.Context, client *redis.Client, keys ...string) (release func(), _ error) {
	taken, err := client.Exists(ctx, keys...).Result()
	if err == nil && taken > 0 {
		err = fmt.Errorf("the example needs the keys %q, and some of them exist", keys)
	}
	return func() { client.Del(context.WithoutCancel(ctx), keys...) }, err
}
