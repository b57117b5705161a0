package millrace_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/millrace-mq/millrace"
	"github.com/redis/go-redis/v9"
)

// A job that was acknowledged is there again when the program next starts.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "millrace")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Only a temporary folder.

	for _, job := range []string{"resize", "publish"} {
		server, err := millrace.Start(ctx, millrace.Options{Dir: dir})
		if err != nil {
			log.Fatal(err)
		}
		client := redis.NewClient(&redis.Options{Addr: server.Addr()})
		client.RPush(ctx, "jobs", job)
		fmt.Println(client.LRange(ctx, "jobs", 0, -1).Val())
		if err := server.Close(); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// [resize]
	// [resize publish]
}
