//go:build linux

package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

// patience is how long a server may make no progress.
const patience = time.Minute

var errPlainOnly = errors.New("it takes no -tls, -unix or -resp3")

// server is a contender at work, on data of its own.
type server struct {
	*contender
	*options
	folder string
	nodes  []*process
	// spare holds an address for each node, on which to reach the others.
	spare []string
	front *process // the node that takes writes
	admin *redis.Client
}

func startServer(c *contender, o *options) (s *server, err error) {
	s = &server{contender: c, options: o}
	if s.folder, err = os.MkdirTemp(o.dir, "server"); err != nil {
		return nil, err
	}
	if err := c.start(s); err != nil {
		return nil, errors.Join(err, s.stop())
	}
	return s, nil
}

// plan lays out n nodes that take Redis's flags, and starts none.
func (s *server) plan(n int) error {
	free, err := freeAddresses(3 * n)
	if err != nil {
		return err
	}
	for i := range n {
		p := &process{data: filepath.Join(s.folder, strconv.Itoa(i)), address: free[i], loadNetwork: "tcp", loadAddress: free[i]}
		for _, arg := range s.argv {
			p.argv = append(p.argv, strings.ReplaceAll(arg, "{node}", strconv.Itoa(i+1)))
		}
		p.argv = append(p.argv, "--bind", "127.0.0.1", "--port", portOf(p.address), "--dir", p.data)
		switch {
		case s.unixSocket:
			p.loadNetwork, p.loadAddress = "unix", p.data+".socket"
			p.argv = append(p.argv, "--unixsocket", p.loadAddress)
		case s.tls:
			p.loadAddress = free[n+i]
			p.argv = append(p.argv, "--tls-port", portOf(p.loadAddress), "--tls-auth-clients", "no",
				"--tls-cert-file", s.identity.path, "--tls-key-file", s.identity.path)
		}
		if err := os.Mkdir(p.data, 0o700); err != nil {
			return err
		}
		s.nodes = append(s.nodes, p)
	}
	s.spare = free[2*n:]
	return nil
}

func (s *server) startAlone() error {
	if err := s.plan(1); err != nil {
		return err
	}
	s.face(s.nodes[0])
	return s.front.serve()
}

// adopt takes on the server at -addr.
func (s *server) adopt() error {
	s.face(&process{address: s.addr, loadNetwork: "tcp", loadAddress: s.addr})
	if keys, err := s.do("DBSIZE"); keys != "0" {
		return cmp.Or(err, errors.New("database 0 must be empty, as each run flushes it"))
	}
	s.nodes = []*process{s.front}
	return nil
}

// face sends the load and all commands to p from now on.
func (s *server) face(p *process) {
	if s.admin != nil {
		_ = s.admin.Close()
	}
	s.front = p
	s.admin = redis.NewClient(&redis.Options{Addr: p.address, Protocol: 2, DisableIdentity: true, ReadTimeout: 10 * patience, MaxRetries: -1})
}

func (s *server) stop() (err error) {
	signal := syscall.SIGKILL
	if s.millraceFlags != "" && !s.peer {
		signal = syscall.SIGTERM // the flags may ask for output at exit, such as a profile
	}
	for _, p := range s.nodes {
		if p.signal(signal); s.addr != "" {
			_, err = s.do("FLUSHDB")
		}
	}
	if s.admin != nil {
		_ = s.admin.Close()
	}
	return errors.Join(err, os.RemoveAll(s.folder))
}

// dial opens a connection for the load, sends the inline commands and discards their replies.
func (s *server) dial(commands ...string) (net.Conn, error) {
	socket, err := net.Dial(s.front.loadNetwork, s.front.loadAddress)
	if err == nil && s.tls {
		secure := tls.Client(&tunnel{Conn: socket}, s.identity.client)
		socket, err = secure, secure.Handshake()
	}
	if s.resp3 {
		commands = append([]string{"HELLO 3"}, commands...)
	}
	for i := 0; i < len(commands) && err == nil; i++ {
		_, err = exchange(socket, commands[i])
	}
	return socket, err
}

// do runs commands parted by ";", and returns the last reply as text.
func (s *server) do(op string) (reply string, err error) {
	for _, words := range commands(op) {
		args := make([]any, len(words))
		for i, word := range words {
			args[i] = word
		}
		value, err := s.admin.Do(context.Background(), args...).Result()
		if err != nil {
			return "", fmt.Errorf("%.60s: %w", strings.Join(words, " "), err)
		}
		reply = fmt.Sprint(value)
	}
	return reply, nil
}

// awaitInfo returns once a section of INFO has the text so many times.
func (s *server) awaitInfo(section, text string, times int) error {
	return s.front.await(func() error {
		info, err := s.do("INFO " + section)
		if err == nil && strings.Count(info, text) != times {
			return fmt.Errorf("waiting for %s in:\n%s", text, info)
		}
		return err
	})
}
