// Package console serves the HTTP port: the web console, /metrics and the
// health checks.
//
// It has no access to data of its own. Each request connects to the engine as a
// client, signs in as the request's user, and runs ordinary commands; the pages
// in web/ decide which.
package console

import (
	"context"
	"embed"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/millrace-mq/millrace/internal/engine"
)

//go:embed web
var files embed.FS

const (
	maxRequests    = 64
	maxTails       = 32
	requestTimeout = 30 * time.Second
)

// Options says what a console serves.
type Options struct {
	Engine *engine.Engine
	// Loaded is closed once Engine has started.
	Loaded <-chan struct{}
	// Ready returns why the node cannot serve clients, or nil. It must not wait.
	Ready func() error
}

// Console is a running HTTP server.
type Console struct {
	Options
	server          *http.Server
	sessions        sessions
	requests, tails slots
	connections     connections
	served          chan struct{}
}

// Serve answers on l, which it takes over. Until the data is loaded only the
// health checks succeed.
func Serve(l net.Listener, o Options) *Console {
	c := &Console{Options: o, requests: make(slots, maxRequests), tails: make(slots, maxTails), served: make(chan struct{})}
	c.sessions.clock, c.connections.limit = o.Engine.Clock, o.Engine.Config().HTTPConnections
	c.server = &http.Server{
		Handler:           withHeaders(c.routes()),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout + 5*time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ConnContext:       c.connections.add,
		ConnState:         c.connections.changed,
		ErrorLog:          slog.NewLogLogger(o.Engine.Logger.Handler(), slog.LevelDebug),
	}
	go func() {
		defer close(c.served)
		_ = c.server.Serve(l) // it returns once l is closed
	}()
	return c
}

// Close ends every request and closes the listener.
func (c *Console) Close() {
	_ = c.server.Close() // nothing is written through a listener
	<-c.served
}

func (c *Console) routes() http.Handler {
	web, _ := fs.Sub(files, "web") // the folder is embedded
	pages := http.FileServerFS(web)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", c.readyz)
	mux.Handle("GET /metrics", c.handle(c.requests, requestTimeout, c.metrics))
	for route, h := range map[string]handler{
		"GET /api/session":    c.whoAmI,
		"DELETE /api/session": c.signOut,
		"POST /api/commands":  c.commands,
	} {
		mux.Handle(route, c.sameSite(c.handle(c.requests, requestTimeout, h)))
	}
	mux.Handle("POST /api/session", c.sameSite(http.HandlerFunc(c.signIn)))
	mux.Handle("POST /api/tail", c.sameSite(c.handle(c.tails, tailTimeout, c.tail)))
	mux.Handle("GET /", c.sameSite(c.protected(pages)))
	return mux
}

func (c *Console) readyz(w http.ResponseWriter, _ *http.Request) {
	err := c.loading()
	if err == nil {
		err = c.Ready()
	}
	if err != nil {
		http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ready\n")
}

func (c *Console) loading() error {
	select {
	case <-c.Loaded:
		return nil
	default:
		return errLoading
	}
}

// slots bounds how many requests of a kind run at once.
type slots chan struct{}

// A handler that returns an error has written nothing.
type handler func(w http.ResponseWriter, r *http.Request) error

// handle runs a handler that uses the engine, within its limits.
func (c *Console) handle(free slots, timeout time.Duration, h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := c.loading(); err != nil {
			refuse(w, err)
			return
		}
		select {
		case free <- struct{}{}:
			defer func() { <-free }()
		default:
			refuse(w, errCrowded)
			return
		}
		defer c.connections.spare(r)()
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		if err := h(w, r.WithContext(ctx)); err != nil {
			refuse(w, err)
		}
	})
}
