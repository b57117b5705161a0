// Package server carries clients' bytes between sockets and the engine.
package server

import (
	"errors"
	"math"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/resp"
	"golang.org/x/sys/unix"
)

// A transport carries one connection.
type transport interface {
	engine.Conn
	// read feeds s from now on. It may return at once or when the input ends.
	read(s *session)
}

// Server accepts connections for an engine.
type Server struct {
	engine     *engine.Engine
	listeners  []net.Listener
	loops      loops
	parsers    sync.Pool
	maxClients int // that the limit on open files leaves room for
	accepting  sync.WaitGroup
	open       sync.WaitGroup // connections not yet closed

	mu    sync.Mutex
	conns map[transport]struct{}
}

// Serve starts accepting on listeners, which it takes over.
func Serve(e *engine.Engine, listeners []net.Listener) *Server {
	const reservedFiles = 256 // for the data folder
	s := &Server{engine: e, listeners: listeners, maxClients: math.MaxInt32, conns: map[transport]struct{}{}}
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) == nil {
		limit := int(min(files.Cur, math.MaxInt32))
		s.maxClients = max(limit/2, limit-reservedFiles)
	}
	s.parsers.New = func() any { return new(resp.Parser) }
	// Only plain sockets are read by loops.
	if slices.ContainsFunc(listeners, func(l net.Listener) bool { _, plain := l.(syscall.Conn); return plain }) {
		s.startLoops()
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
		keepAlive(socket, s.engine.Config().KeepAliveSecs)
		peer := peerOf(socket)
		conn := s.transportFor(socket, &peer)
		s.open.Add(1)
		s.mu.Lock()
		s.conns[conn] = struct{}{}
		s.mu.Unlock()
		go s.admit(conn, peer)
	}
}

func (s *Server) admit(conn transport, peer engine.Peer) {
	client, err := s.engine.Connect(conn, peer, s.maxClients)
	if err == nil {
		conn.read(&session{engine: s.engine, client: client, parsers: &s.parsers})
		return
	}
	var w resp.Writer
	w.Error(err)
	// The client is being turned away, so failures change nothing.
	timeout := time.AfterFunc(time.Second, func() { _ = conn.Close() })
	_, _ = conn.Write(w.Bytes())
	timeout.Reset(0)
}

func (s *Server) forget(conn transport) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.conns[conn]; known {
		delete(s.conns, conn)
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
		for conn := range s.conns {
			go conn.Close() //nolint:errcheck // Nothing more is sent. Closing TLS may wait.
		}
	})
	defer timer.Stop()
	s.open.Wait()
	s.stopLoops()
}
