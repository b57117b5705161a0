// Package server carries clients' bytes between sockets and the engine.
package server

import (
	"container/list"
	"context"
	"crypto/tls"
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
	listening  context.Context // ends with StopAccepting
	stop       context.CancelFunc
	open       sync.WaitGroup // connections not yet closed

	mu sync.Mutex
	// conns holds each connection's place in arriving, or nil once it is a client.
	conns map[transport]*list.Element
	// arriving holds, oldest first, those that are shaking hands, waiting to be
	// admitted or being refused.
	arriving list.List
}

// spareFiles are for telling clients that there is no room for them.
const spareFiles = 64

// Serve starts accepting on listeners, which it takes over.
func Serve(e *engine.Engine, listeners []net.Listener) *Server {
	reservedFiles := 256 + spareFiles // for the data folder
	if cfg := e.Config(); cfg.HTTPAddr != "" {
		reservedFiles += cfg.HTTPConnections
	}
	s := &Server{engine: e, listeners: listeners, maxClients: math.MaxInt32, conns: map[transport]*list.Element{}}
	s.listening, s.stop = context.WithCancel(context.Background())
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
		if oldest := s.arrive(conn); oldest != nil {
			_ = oldest.Close() // it is owed nothing
		}
		go s.admit(conn, socket, peer)
	}
}

// arrive keeps conn, and returns the connection that must make room for it, if any.
func (s *Server) arrive(conn transport) transport {
	const burst = 4096 // that may wait to be told that maxclients is reached
	s.open.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conns[conn] = s.arriving.PushBack(conn)
	if len(s.conns) > s.maxClients+spareFiles || s.arriving.Len() > s.engine.Config().MaxClients+burst {
		return s.arriving.Front().Value.(transport)
	}
	return nil
}

// arrived takes conn off the arriving. The caller holds mu.
func (s *Server) arrived(conn transport) {
	if place := s.conns[conn]; place != nil {
		s.arriving.Remove(place)
		s.conns[conn] = nil
	}
}

// shakeHands keeps a TLS peer from counting as a client until it has proved itself.
func (s *Server) shakeHands(socket net.Conn) error {
	secure, ok := socket.(*tls.Conn)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.listening, time.Duration(s.engine.Config().LoginSeconds)*time.Second)
	defer cancel()
	return secure.HandshakeContext(ctx)
}

func (s *Server) admit(conn transport, socket net.Conn, peer engine.Peer) {
	if err := s.shakeHands(socket); err != nil {
		s.engine.Logger.Debug("a TLS handshake failed", "addr", peer.Addr, "error", err)
		_ = conn.Close() // nothing can be sent
		return
	}
	client, err := s.engine.Connect(conn, peer, s.maxClients)
	if err == nil {
		s.mu.Lock()
		s.arrived(conn)
		s.mu.Unlock()
		conn.read(&session{engine: s.engine, client: client, parsers: &s.parsers})
		return
	}
	if errors.Is(err, engine.ErrStopping) {
		_ = conn.Close() // clients take that for a reason to try elsewhere, and an error reply for final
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
		s.arrived(conn)
		delete(s.conns, conn)
		s.open.Done()
	}
}

// StopAccepting closes the listeners.
func (s *Server) StopAccepting() {
	s.stop()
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
