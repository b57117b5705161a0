package server

import (
	"errors"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/millrace-mq/millrace/internal/engine"
	"golang.org/x/sys/unix"
)

// A loop reads many plain sockets on one goroutine. Against a goroutine for each,
// that saves a failed read and a trip through the scheduler on every request,
// and lets one commit cover all that were ready together.
type loop struct {
	engine *engine.Engine
	epoll  int
	stop   int // an eventfd
	// alone is set if no other loop can run commands while this one sends.
	alone bool

	mu      sync.Mutex
	sockets map[int32]*socket
}

type loops struct {
	all     []*loop
	next    atomic.Uint32
	running sync.WaitGroup
}

func (s *Server) startLoops() {
	// Commands run one at a time, so only so much reading can go on beside them.
	const maxLoops = 4
	count := min(max(1, min(runtime.NumCPU(), runtime.GOMAXPROCS(0))/2), maxLoops)
	for range count {
		l, err := newLoop(s.engine)
		if err != nil {
			s.engine.Logger.Warn("could not start an event loop", "error", err)
			break
		}
		l.alone, s.loops.all = count == 1, append(s.loops.all, l)
		s.loops.running.Go(l.run)
	}
	// A long script holds up the loop that it was called from.
	s.engine.WhileBusy = func() {
		var events [64]unix.EpollEvent
		for _, l := range s.loops.all {
			l.poll(events[:], 0)
		}
	}
}

func newLoop(e *engine.Engine) (*loop, error) {
	epoll, epollErr := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	stop, stopErr := unix.Eventfd(0, unix.EFD_CLOEXEC)
	l := &loop{engine: e, epoll: epoll, stop: stop, sockets: map[int32]*socket{}}
	err := errors.Join(epollErr, stopErr, l.control(unix.EPOLL_CTL_ADD, stop, unix.EPOLLIN))
	if err != nil {
		l.close()
	}
	return l, err
}

func (l *loop) close() { _, _ = unix.Close(l.epoll), unix.Close(l.stop) } // nothing is buffered in them

func (s *Server) stopLoops() {
	for _, l := range s.loops.all {
		_, _ = unix.Write(l.stop, []byte{1, 1, 1, 1, 1, 1, 1, 1}) // an open eventfd takes it
	}
	s.loops.running.Wait()
	for _, l := range s.loops.all {
		l.close()
	}
}

// transportFor takes a plain socket out of Go's own poller, for a loop.
func (s *Server) transportFor(conn net.Conn, peer *engine.Peer) transport {
	fd := -1
	switch conn.(type) {
	case *net.TCPConn, *net.UnixConn:
		if raw, err := conn.(syscall.Conn).SyscallConn(); err == nil && len(s.loops.all) > 0 {
			// If either call fails, fd stays negative.
			_ = raw.Control(func(own uintptr) { fd, _ = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
		}
	}
	if fd < 0 {
		return &netConn{conn, s}
	}
	_ = conn.Close() // the copy keeps the socket open
	peer.FD = fd
	return &socket{fd: fd, server: s, loop: s.loops.all[s.loops.next.Add(1)%uint32(len(s.loops.all))]}
}

func (l *loop) control(op, fd int, events uint32) error {
	return unix.EpollCtl(l.epoll, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

func (l *loop) run() {
	events := make([]unix.EpollEvent, 256)
	for {
		overlaps, stop := l.poll(events, -1)
		if stop {
			return
		}
		l.engine.Flush(!overlaps)
	}
}

// poll serves the sockets that are ready, and reports whether their commits are
// best left to another goroutine.
//
// Committing half of the pipelines while the rest are read keeps both the disk and
// the executor busy; more commits only take time from the executor. But with a
// request or two from each client there is little to overlap, and many small syncs
// and wake-ups cost more than one sync here.
func (l *loop) poll(events []unix.EpollEvent, timeoutMs int) (overlaps, stop bool) {
	n, err := unix.EpollWait(l.epoll, events, timeoutMs)
	if err != nil && !errors.Is(err, unix.EINTR) {
		panic("server: epoll_wait: " + err.Error())
	}
	const unpipelined, worthCommitting = 2, 48
	pipelined, flushed := 0, false
	for i, event := range events[:max(n, 0)] {
		if i >= n/2 && pipelined >= worthCommitting && !flushed {
			l.engine.Flush(false)
			flushed = true
		}
		l.mu.Lock()
		s := l.sockets[event.Fd]
		l.mu.Unlock()
		if s != nil {
			if requests := s.ready(event.Events, l.alone && i < n-1); requests > unpipelined && n > 1 {
				pipelined, overlaps = pipelined+requests, true
			}
		}
		stop = stop || int(event.Fd) == l.stop
	}
	return overlaps, stop
}
