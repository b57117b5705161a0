//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace"
)

// Two of the servers are this program, started with one of these as its first
// argument and then Redis's flags.
const (
	hostEmbedded = "host-embedded"
	hostAnswerer = "host-answerer"
)

// hostIfAsked does not return if this process is to be a server.
func hostIfAsked() {
	if len(os.Args) < 2 || os.Args[1] != hostEmbedded && os.Args[1] != hostAnswerer {
		return
	}
	settings := map[string]string{}
	for pair := range slices.Chunk(os.Args[2:], 2) {
		settings[strings.TrimPrefix(pair[0], "--")] = pair[len(pair)-1]
	}
	if os.Args[1] == hostEmbedded {
		fmt.Fprintln(os.Stderr, embed(settings))
	} else {
		fmt.Fprintln(os.Stderr, answer(settings))
	}
	os.Exit(1)
}

// embed runs millrace as a user's program would, with Go's own defaults.
func embed(settings map[string]string) error {
	s, err := millrace.Start(context.Background(), millrace.Options{Settings: settings})
	if err != nil {
		return err
	}
	return s.Wait()
}

// answer replies to each request with an ID and does nothing else, which shows
// what the kernel and the client allow. Unless appendonly is no, it first syncs
// as many bytes as it has read, once for all the clients that were ready.
func answer(settings map[string]string) (err error) {
	durable := settings["appendonly"] != "no"
	sync := func(int) error { return nil }
	if durable {
		if sync, err = newSyncer(settings["dir"]); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(settings["bind"], settings["port"]))
	if err != nil {
		return err
	}
	p, err := newPoller()
	if err != nil {
		return err
	}
	var unsynced int
	var owed []func() error
	const reply = "$15\r\n1700000000000-0\r\n"
	replies, sockets := bytes.Repeat([]byte(reply), readBytes/len("*1\r\n$1\r\nx\r\n")), make(chan net.Conn, 1024)
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			sockets <- socket
			_ = p.wakeIn(0) // or the wait ends by itself
		}
	}()
	for {
		if len(sockets) == 0 {
			if err := p.wait(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
				return err
			}
			err := sync(unsynced)
			for _, send := range owed {
				err = cmp.Or(err, send())
			}
			if owed, unsynced = owed[:0], 0; err != nil {
				return err
			}
			continue
		}
		c, err := p.add(<-sockets)
		if err != nil {
			return err
		}
		var requests scanner
		c.receive = func(in []byte) (int, error) {
			used, n, err := requests.scan(in)
			if err != nil || n == 0 {
				return used, err
			}
			send := func() error { return c.send(replies[:n*len(reply)]) }
			if !durable {
				return used, send()
			}
			owed, unsynced = append(owed, send), unsynced+used
			return used, nil
		}
	}
}

func (s *server) startAnswerer() error {
	if s.tls || s.unixSocket || s.resp3 {
		return errPlainOnly
	} else if err := s.plan(1); err != nil {
		return err
	}
	s.face(s.nodes[0])
	if err := s.front.start(); err != nil {
		return err
	}
	return s.front.await(func() error {
		socket, err := s.dial()
		if err != nil {
			return err
		}
		return socket.Close()
	})
}

func (s *server) checkNothing(*workload, int) error { return nil }
