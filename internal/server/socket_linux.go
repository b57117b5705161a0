package server

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socket is the transport of a connection that a [loop] reads.
type socket struct {
	server  *Server
	loop    *loop
	reading atomic.Bool // someone is in ready

	// mu keeps fd from being closed, and its number used again, during a call.
	mu      sync.RWMutex
	fd      int // -1 once closed
	session *session

	interestMu sync.Mutex
	interest   uint32        // the events that the loop waits for
	writable   chan struct{} // closed when a Write that waits may go on
}

// want adds events to those that the loop waits for, or takes them away. A
// socket that wants nothing leaves the loop, which would else report its
// hang-up for ever. The caller holds interestMu.
func (s *socket) want(events uint32, on bool) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	was := s.interest
	if s.interest &^= events; on {
		s.interest |= events
	}
	s.loop.mu.Lock()
	defer s.loop.mu.Unlock()
	switch {
	case s.fd < 0:
		return net.ErrClosed
	case s.interest == was:
		return nil
	case s.interest == 0:
		delete(s.loop.sockets, int32(s.fd))
		return s.loop.control(unix.EPOLL_CTL_DEL, s.fd, 0)
	case was == 0:
		s.loop.sockets[int32(s.fd)] = s
		return s.loop.control(unix.EPOLL_CTL_ADD, s.fd, s.interest)
	}
	return s.loop.control(unix.EPOLL_CTL_MOD, s.fd, s.interest)
}

func (s *socket) read(session *session) {
	s.mu.Lock()
	s.session = session
	s.mu.Unlock()
	s.interestMu.Lock()
	err := s.want(unix.EPOLLIN, true)
	s.interestMu.Unlock()
	if err != nil {
		session.engine.HangUp(session.client, nil)
	}
}

// drop stops waiting for events, and wakes a Write that waits.
func (s *socket) drop(events uint32) {
	s.interestMu.Lock()
	defer s.interestMu.Unlock()
	_ = s.want(events, false) // fails only once the socket is closed
	if events&unix.EPOLLOUT != 0 && s.writable != nil {
		close(s.writable)
		s.writable = nil
	}
}

// ready returns the number of requests that it has run.
func (s *socket) ready(events uint32, othersWait bool) (requests int) {
	if events&^unix.EPOLLIN != 0 {
		s.drop(unix.EPOLLOUT)
	}
	if events == unix.EPOLLOUT || s.reading.Swap(true) {
		return 0
	}
	s.mu.RLock()
	session, fd := s.session, s.fd
	if session == nil || fd < 0 { // the event was for the descriptor's last owner
		s.mu.RUnlock()
		s.reading.Store(false)
		return 0
	}
	n, err := transfer(unix.SYS_RECVFROM, fd, session.space())
	s.mu.RUnlock()
	requests, open := session.received(n, n == 0 && !wouldWait(err), othersWait)
	if open {
		s.reading.Store(false)
	} else {
		s.drop(unix.EPOLLIN)
	}
	return requests
}

func wouldWait(err error) bool { return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) }

// TryWrite implements [engine.Conn].
func (s *socket) TryWrite(p []byte) (int, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.fd < 0 {
		return 0, net.ErrClosed
	}
	n, err := transfer(unix.SYS_SENDTO, s.fd, p)
	if wouldWait(err) {
		return 0, nil
	}
	return n, err
}

// Write implements [engine.Conn].
func (s *socket) Write(p []byte) (written int, _ error) {
	for {
		n, err := s.TryWrite(p[written:])
		if written += n; err != nil || written == len(p) {
			return written, err
		}
		if n > 0 {
			continue
		}
		writable := make(chan struct{})
		s.interestMu.Lock()
		s.writable, err = writable, s.want(unix.EPOLLOUT, true)
		s.interestMu.Unlock()
		if err != nil {
			return written, err
		}
		<-writable
	}
}

// Close implements [engine.Conn].
func (s *socket) Close() error {
	defer s.server.forget(s)
	s.interestMu.Lock()
	_ = s.want(unix.EPOLLIN|unix.EPOLLOUT, false) // fails only if the socket is closed already
	s.mu.Lock()
	fd, session := s.fd, s.session
	s.fd = -1
	s.mu.Unlock()
	s.interestMu.Unlock()
	if fd < 0 {
		return nil
	}
	s.drop(unix.EPOLLOUT)
	err := unix.Close(fd)
	if session != nil {
		session.engine.HangUp(session.client, nil)
	}
	return err
}

// transfer receives or sends without waiting. Going round the file layer and
// the scheduler's bookkeeping saves a twentieth of an unpipelined request's cost.
func transfer(call uintptr, fd int, p []byte) (int, error) {
	const maxBytes = 1 << 20 // the garbage collector waits for a raw call
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(min(len(p), maxBytes)),
		unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
