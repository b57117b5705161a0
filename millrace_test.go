package millrace_test

import (
	"context"
	"errors"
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

func TestABadSettingIsNamed(t *testing.T) {
	_, err := millrace.Start(t.Context(), millrace.Options{Settings: map[string]string{"maxmemory": "lots"}})
	if err == nil || !strings.Contains(err.Error(), "maxmemory") {
		t.Errorf("got %v", err)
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

func TestAnEndedContextStartsNothing(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	listener := listen(t)
	if _, err := millrace.Start(ctx, millrace.Options{Dir: t.TempDir(), Listener: listener}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := listener.Close(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the listener was left open: %v", err)
	}
}
