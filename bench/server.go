//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

// A contender is a server and the way to run it.
type contender struct {
	name    string
	peer    bool
	durable bool
	argv    []string
	addr    string // of one that is running already
}

func newContender(name string, o *options) (*contender, error) {
	product, threaded := strings.CutSuffix(name, "-threads")
	product, off := strings.CutSuffix(product, "-off")
	c := &contender{name: name, peer: product != "millrace", durable: !off}
	path, known := map[string]string{"millrace": o.millrace, "redis": o.redis, "valkey": o.valkey}[product]
	if !known || threaded && !c.peer {
		return nil, fmt.Errorf("unknown server %q", name)
	}
	var err error
	if path == "" {
		path = filepath.Join(o.dir, "millrace")
		if out, err := exec.Command("go", "build", "-o", path, "github.com/millrace-mq/millrace/cmd/millrace").CombinedOutput(); err != nil {
			return nil, fmt.Errorf("building millrace: %w\n%s", err, out)
		}
	} else if path, err = exec.LookPath(path); err != nil {
		return nil, fmt.Errorf("%w: name it with -%s, or leave it out of -servers", err, product)
	}
	c.argv = []string{path}
	if !c.durable {
		c.argv = append(c.argv, "--appendonly", "no", "--save", "")
	} else if c.peer {
		c.argv = append(c.argv, "--appendonly", "yes", "--appendfsync", "always", "--save", "")
	}
	if c.peer {
		c.argv = append(c.argv, "--maxclients", "20000")
	} else {
		c.argv = append(c.argv, strings.Fields(o.millraceFlags)...)
	}
	if threaded {
		c.argv = append(c.argv, "--io-threads", strconv.Itoa(o.ioThreads))
	}
	return c, nil
}

// server is a contender at work, on data of its own.
type server struct {
	*contender
	*options
	network, address string
	data             string
	process          *exec.Cmd
	exited           chan struct{}
	admin            *redis.Client
}

func startServer(c *contender, o *options) (s *server, err error) {
	s = &server{contender: c, options: o, network: "tcp", address: c.addr}
	if c.addr != "" {
		s.connectAdmin()
		if keys, err := s.admin.DBSize(context.Background()).Result(); err != nil || keys > 0 {
			return nil, cmp.Or(err, errors.New("database 0 must be empty, as each run flushes it"))
		}
		return s, nil
	}
	if s.data, err = os.MkdirTemp(o.dir, c.name); err != nil {
		return nil, err
	}
	return s, s.launch()
}

func (s *server) connectAdmin() {
	s.admin = redis.NewClient(&redis.Options{
		Network: s.network, Addr: s.address, Protocol: 2, DisableIdentity: true, ReadTimeout: 10 * time.Minute, MaxRetries: -1,
	})
}

// launch returns once the process serves commands.
func (s *server) launch() error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_ = free.Close()
	s.address = free.Addr().String()
	_, port, _ := net.SplitHostPort(s.address)
	argv := slices.Concat(s.argv, []string{"--bind", "127.0.0.1", "--port", port, "--dir", s.data})
	if s.unixSocket {
		s.network, s.address = "unix", s.data+".socket"
		argv = append(argv, "--unixsocket", s.address)
	}
	var log strings.Builder
	process, exited := exec.Command(argv[0], argv[1:]...), make(chan struct{})
	process.Stdout, process.Stderr = &log, &log
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := process.Start(); err != nil {
		return err
	}
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	s.process, s.exited = process, exited
	s.connectAdmin()
	for !s.serving() {
		select {
		case <-exited:
			return fmt.Errorf("%s exited:\n%s", s.name, &log)
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}

func (s *server) serving() bool {
	socket, err := s.dial()
	if err != nil {
		return false
	}
	_ = socket.Close()
	return s.admin.DBSize(context.Background()).Err() == nil // not while loading
}

// signal ends the process, and any that it forked.
func (s *server) signal(signal syscall.Signal) {
	_ = s.admin.Close()
	_ = syscall.Kill(-s.process.Process.Pid, signal)
	<-s.exited
}

func (s *server) stop() error {
	switch {
	case s.process == nil:
		return errors.Join(s.admin.FlushDB(context.Background()).Err(), s.admin.Close())
	case s.millraceFlags != "" && !s.peer:
		s.signal(syscall.SIGTERM) // the flags may ask for output at exit, such as a profile
	default:
		s.signal(syscall.SIGKILL)
	}
	return os.RemoveAll(s.data)
}

// dial opens a connection, sends the inline commands and discards their replies.
func (s *server) dial(commands ...string) (net.Conn, error) {
	socket, err := net.Dial(s.network, s.address)
	if s.resp3 {
		commands = append([]string{"HELLO 3"}, commands...)
	}
	for i := 0; i < len(commands) && err == nil; i++ {
		_, err = socket.Write([]byte(commands[i] + "\r\n"))
		in := make([]byte, 4096)
		for have, replies := 0, 0; replies == 0 && err == nil; {
			var n int
			if n, err = socket.Read(in[have:]); err == nil {
				have += n
				_, replies, err = new(scanner).scan(in[:have])
			}
		}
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
