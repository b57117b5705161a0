package millrace_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace"
	"github.com/redis/go-redis/v9"
)

func TestTheContextStopsTheServerAndFreesItsFolder(t *testing.T) {
	options := millrace.Options{Dir: t.TempDir()}
	for range 2 {
		ctx, stop := context.WithCancel(t.Context())
		server, err := millrace.Start(ctx, options)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := millrace.Start(ctx, options); err == nil {
			t.Error("a second server opened the folder")
		}
		stop()
		if err := server.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

// wrapped is a listener whose connections, like a tracer's, hide their sockets.
type wrapped struct{ net.Listener }

func (w wrapped) Accept() (net.Conn, error) {
	conn, err := w.Listener.Accept()
	return struct{ net.Conn }{conn}, err
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return wrapped{listener}
}

func TestTheCallersListenerIsServedAndClosed(t *testing.T) {
	listener := listen(t)
	server, err := millrace.Start(t.Context(), millrace.Options{Dir: t.TempDir(), Listener: listener})
	if err != nil {
		t.Fatal(err)
	}
	client := redis.NewClient(&redis.Options{Addr: listener.Addr().String()})
	if err := errors.Join(client.RPush(t.Context(), "jobs", "one").Err(), client.Close(), server.Close()); err != nil {
		t.Error(err)
	}
	if err := listener.Close(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the listener was left open: %v", err)
	}
}

func TestAFailedStartClosesTheListener(t *testing.T) {
	ended, stop := context.WithCancel(t.Context())
	stop()
	for cause, c := range map[string]struct {
		ctx      context.Context
		settings map[string]string
	}{
		"context canceled": {ended, nil},
		"maxmemory":        {t.Context(), map[string]string{"maxmemory": "lots"}},
		"raft-peers":       {t.Context(), map[string]string{"raft-id": "1"}},
	} {
		listener := listen(t)
		_, err := millrace.Start(c.ctx, millrace.Options{Dir: t.TempDir(), Settings: c.settings, Listener: listener})
		if err == nil || !strings.Contains(err.Error(), cause) || !errors.Is(err, c.ctx.Err()) && c.ctx.Err() != nil {
			t.Errorf("got %v, want %s", err, cause)
		}
		if err := listener.Close(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("after %s the listener was left open: %v", cause, err)
		}
	}
}

func TestEmbeddedNodesFailOver(t *testing.T) {
	var peers, addrs []string
	reserved := []net.Listener{listen(t), listen(t), listen(t)}
	clients := []net.Listener{listen(t), listen(t), listen(t)}
	for i, listener := range reserved {
		peers = append(peers, fmt.Sprint(i+1, "=", listener.Addr()))
	}
	servers := map[string]*millrace.Server{}
	for i, listener := range clients {
		_ = reserved[i].Close()
		server, err := millrace.Start(t.Context(), millrace.Options{Dir: t.TempDir(), Listener: listener, Settings: map[string]string{
			"raft-id": fmt.Sprint(i + 1), "raft-peers": strings.Join(peers, ","), "log-prepare-bytes": "0",
		}})
		if err != nil {
			t.Fatal(err)
		}
		defer server.Close() //nolint:errcheck // The leader's is checked.
		servers[server.Addr()], addrs = server, append(addrs, server.Addr())
	}
	client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "mymaster", SentinelAddrs: addrs, MaxRetries: 200})
	defer client.Close() //nolint:errcheck // It holds nothing.
	if err := client.Set(t.Context(), "job", "resize", 0).Err(); err != nil {
		t.Fatal(err)
	}
	leader, err := client.Do(t.Context(), "SENTINEL", "get-master-addr-by-name", "mymaster").StringSlice()
	if err != nil {
		t.Fatal(err)
	}
	if err := servers[net.JoinHostPort(leader[0], leader[1])].Close(); err != nil {
		t.Fatal(err)
	}
	if job, err := client.Get(t.Context(), "job").Result(); job != "resize" {
		t.Errorf("the next leader has %q (%v)", job, err)
	}
}
