package millrace_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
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

// The program chooses the socket and the settings, and stops the server through
// its context.
func ExampleStart() {
	dir, err := os.MkdirTemp("", "millrace")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Only a temporary folder.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}

	ctx, stop := context.WithCancel(context.Background())
	server, err := millrace.Start(ctx, millrace.Options{
		Dir:      dir,
		Listener: listener,
		Settings: map[string]string{"maxmemory": "1gb", "http": "127.0.0.1:0"},
	})
	if err != nil {
		log.Fatal(err)
	}
	health, err := http.Get(server.ConsoleURL() + "/readyz")
	if err != nil {
		log.Fatal(err)
	}
	_ = health.Body.Close()
	fmt.Println(health.Status)

	stop()
	fmt.Println("stopped with", server.Wait())
	// Output:
	// 200 OK
	// stopped with <nil>
}
