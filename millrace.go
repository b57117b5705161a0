// Package millrace runs the millrace server inside a Go program. Any Redis
// client then connects to [Server.Addr].
//
// For tests, package millracetest is quicker to start and has a clock to move.
package millrace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
)

// Options says how to start a server.
type Options struct {
	// Dir is the folder that holds the data; ./millrace-data if empty.
	Dir string
	// Settings holds further settings, named and written as in a config file.
	Settings map[string]string
	// Listener is where clients are accepted; the server closes it. If it is nil
	// and Settings names no port or socket, a free loopback port is used.
	Listener net.Listener
	// Logger gets the server's log; if nil, there is none.
	Logger *slog.Logger
}

// Server is a running server.
type Server struct{ node *node.Node }

// Start loads the data and returns once the server accepts clients. The server
// runs until ctx ends or Close is called. A node of a cluster may have no leader
// yet, since Start does not wait for the others.
func Start(ctx context.Context, o Options) (*Server, error) {
	cfg, err := config.With(o.Settings)
	if err == nil {
		err = cfg.Check()
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		if o.Listener != nil {
			err = errors.Join(err, o.Listener.Close())
		}
		return nil, fmt.Errorf("millrace: %w", err)
	}
	cfg.Dir = cmp.Or(o.Dir, cfg.Dir)
	if o.Listener == nil && !cfg.Given("port") && !cfg.Given("tls-port") && !cfg.Given("unixsocket") {
		if o.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
			return nil, fmt.Errorf("millrace: %w", err)
		}
	}
	n, err := node.Start(node.Options{Config: cfg, Listener: o.Listener, Logger: o.Logger})
	if err != nil {
		return nil, fmt.Errorf("millrace: %w", err)
	}
	go func() {
		select {
		case <-ctx.Done():
			_ = n.Close() // Wait reports it
		case <-n.Done():
		}
	}()
	return &Server{n}, nil
}

// Addr returns the address that clients connect to, such as "127.0.0.1:40123".
func (s *Server) Addr() string { return s.node.Addr().String() }

// ConsoleURL returns where the web console and /metrics are served, or "" unless
// the setting "http" gives them an address.
func (s *Server) ConsoleURL() string { return s.node.ConsoleURL() }

// Close stops the server cleanly and returns what Wait does.
func (s *Server) Close() error { return s.node.Close() }

// Wait returns once the server has stopped: nil after a clean stop, and
// otherwise why its data could no longer be kept.
func (s *Server) Wait() error { return s.node.Err() }
