//go:build linux

package main

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A poller serves every connection from one thread, which leaves the other
// cores to the server.
type poller struct {
	epoll, timer int
	conns        []*conn
	events       []unix.EpollEvent
	in           []byte // shared, so that it stays in cache
}

type conn struct {
	poller  *poller
	fd, id  int
	secure  *tls.Conn // nil for plain text
	partial []byte    // input that receive did not use
	unsent  []byte
	// receive is given input, and returns how much of it it used.
	receive func(in []byte) (int, error)
}

const timerID, readBytes = -1, 256 << 10

func newPoller() (*poller, error) {
	p := &poller{events: make([]unix.EpollEvent, 256)}
	var errEpoll, errTimer error
	p.epoll, errEpoll = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.timer, errTimer = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	errAdd := unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, p.timer, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: timerID})
	return p, errors.Join(errEpoll, errTimer, errAdd)
}

func (p *poller) close() {
	for _, c := range p.conns {
		_ = unix.Close(c.fd)
	}
	_, _ = unix.Close(p.timer), unix.Close(p.epoll)
}

// add takes the socket away from Go's own poller, which would wake for it too.
func (p *poller) add(socket net.Conn) (*conn, error) {
	c := &conn{poller: p, id: len(p.conns)}
	if c.secure, _ = socket.(*tls.Conn); c.secure != nil {
		t := c.secure.NetConn().(*tunnel)
		socket, t.polled = t.Conn, c
	}
	defer func() { _ = socket.Close() }()
	raw, err := socket.(syscall.Conn).SyscallConn()
	if err != nil {
		return nil, err
	}
	var errDup error
	if err := raw.Control(func(fd uintptr) { c.fd, errDup = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); err != nil || errDup != nil {
		return nil, errors.Join(err, errDup)
	}
	p.conns = append(p.conns, c)
	return c, p.watch(c, unix.EPOLL_CTL_ADD, unix.EPOLLIN)
}

func (p *poller) watch(c *conn, op int, events uint32) error {
	return unix.EpollCtl(p.epoll, op, c.fd, &unix.EpollEvent{Events: events, Fd: int32(c.id)})
}

func (c *conn) send(out []byte) error {
	if c.secure == nil {
		return c.writeSocket(out)
	}
	_, err := c.secure.Write(out)
	return err
}

// writeSocket keeps a copy of whatever the socket has no room for.
func (c *conn) writeSocket(out []byte) error {
	if len(c.unsent) > 0 {
		c.unsent = append(c.unsent, out...)
		return nil
	}
	rest, err := write(c.fd, out)
	if err != nil || len(rest) == 0 {
		return err
	}
	c.unsent = append(c.unsent, rest...)
	return c.poller.watch(c, unix.EPOLL_CTL_MOD, unix.EPOLLIN|unix.EPOLLOUT)
}

func write(fd int, out []byte) (rest []byte, err error) {
	n, err := unix.Write(fd, out)
	if errors.Is(err, unix.EAGAIN) {
		return out, nil
	}
	return out[max(n, 0):], err
}

// wakeIn cuts short the wait that is under way once d has passed.
func (p *poller) wakeIn(d time.Duration) error {
	return unix.TimerfdSettime(p.timer, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(max(1, d.Nanoseconds()))}, nil)
}

// wait serves the connections that are ready, or become so within 100 ms.
func (p *poller) wait() error {
	n, err := unix.EpollWait(p.epoll, p.events, 100)
	if errors.Is(err, unix.EINTR) {
		return nil
	}
	for i := 0; i < n && err == nil; i++ {
		if e := p.events[i]; e.Fd != timerID {
			if e.Events&unix.EPOLLOUT != 0 {
				err = p.flush(p.conns[e.Fd])
			}
			if e.Events&^unix.EPOLLOUT != 0 && err == nil {
				err = p.read(p.conns[e.Fd])
			}
		}
	}
	return err
}

func (p *poller) flush(c *conn) error {
	rest, err := write(c.fd, c.unsent)
	if c.unsent = append(c.unsent[:0], rest...); err != nil || len(rest) > 0 {
		return err
	}
	return p.watch(c, unix.EPOLL_CTL_MOD, unix.EPOLLIN)
}

func (p *poller) read(c *conn) (err error) {
	in := append(p.in[:0], c.partial...)
	// TLS must be read until it has nothing left, as epoll cannot see what it holds.
	for more := true; more; more = c.secure != nil && err == nil {
		var n int
		if in = slices.Grow(in, readBytes); c.secure == nil {
			n, err = c.readSocket(in[len(in):][:readBytes])
		} else {
			n, err = c.secure.Read(in[len(in):][:readBytes])
		}
		in = in[:len(in)+n]
	}
	if p.in = in; err != nil && !errors.Is(err, unix.EAGAIN) {
		return errors.Join(err, p.watch(c, unix.EPOLL_CTL_DEL, 0))
	}
	used, err := c.receive(in)
	c.partial = append(c.partial[:0], in[used:]...)
	return err
}

func (c *conn) readSocket(in []byte) (int, error) {
	n, err := unix.Read(c.fd, in)
	if n == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return max(n, 0), err
}
