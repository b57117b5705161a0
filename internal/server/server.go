// Package server carries clients' bytes between sockets and the engine.
package server

import (
	"errors"
	"math"
	"net"
	"sync"
	"time"

	"github.com/millrace-mq/millrace/internal/engine"
	"golang.org/x/sys/unix"
)

// Server accepts connections for an engine.
type Server struct {
	engine     *engine.Engine
	listeners  []net.Listener
	maxClients int // that the limit on open files leaves room for
	accepting  sync.WaitGroup
	open       sync.WaitGroup // connections not yet closed

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// Serve starts accepting on listeners, which it takes over.
func Serve(e *engine.Engine, listeners []net.Listener) *Server {
	const reservedFiles = 128 // for the data folder
	s := &Server{engine: e, listeners: listeners, maxClients: math.MaxInt32, conns: map[*conn]struct{}{}}
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) == nil {
		s.maxClients = max(1, int(min(files.Cur, math.MaxInt32))-reservedFiles)
	}
	for _, l := range listeners {
		s.accepting.Go(func() { s.accept(l) })
	}
	return s
}

func (s *Server) accept(l net.Listener) {
	const retryAfter = 100 * time.Millisecond
	for {
		socket, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.engine.Logger.Warn("could not accept a connection", "error", err)
			time.Sleep(retryAfter)
			continue
		}
		c := newConn(s, socket)
		s.open.Add(1)
		s.mu.Lock()
		s.conns[c] = struct{}{}
		s.mu.Unlock()
		go c.serve()
	}
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.conns[c]; known {
		delete(s.conns, c)
		s.open.Done()
	}
}

// StopAccepting closes the listeners.
func (s *Server) StopAccepting() {
	closeAll(s.listeners)
	s.accepting.Wait()
}

// Close gives connections some time to send their last replies, and then closes
// those that are left.
func (s *Server) Close(grace time.Duration) {
	timer := time.AfterFunc(grace, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for c := range s.conns {
			go c.Close() //nolint:errcheck // Nothing more is sent. Closing TLS may wait.
		}
	})
	defer timer.Stop()
	s.open.Wait()
}
