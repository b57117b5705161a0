//go:build linux

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// NATS is driven by the same loop as the others, in its own protocol: each
// message is published to the stream's leader and acknowledged by itself.

const natsConfig = `server_name: %q
listen: %q
jetstream { store_dir: %q, sync_interval: always }
cluster { name: bench, listen: %q, routes: ["nats://%s"] }
`

// natsStream is JetStream's description of a stream.
type natsStream struct {
	State   struct{ Messages int }
	Cluster struct{ Leader string }
}

func (s *server) startNATS() error {
	if s.tls || s.unixSocket || s.resp3 {
		return errPlainOnly
	} else if err := s.plan(clusterNodes); err != nil {
		return err
	}
	for i, p := range s.nodes {
		path := filepath.Join(p.data, "nats.conf")
		p.argv = []string{s.argv[0], "--config", path}
		config := fmt.Appendf(nil, natsConfig, "n"+portOf(p.address), p.address, p.data, s.spare[i], strings.Join(s.spare, `", "nats://`))
		if err := cmp.Or(os.WriteFile(path, config, 0o600), p.start()); err != nil {
			return err
		}
	}
	return s.nodes[0].await(func() error {
		create := fmt.Sprintf(`{"name":"s","subjects":["s"],"storage":"file","num_replicas":%d}`, clusterNodes)
		stream, err := natsRequest(s.nodes[0], "$JS.API.STREAM.CREATE.s", create)
		leader := slices.IndexFunc(s.nodes, func(p *process) bool { return "n"+portOf(p.address) == stream.Cluster.Leader })
		if leader < 0 {
			time.Sleep(50 * time.Millisecond)
			return cmp.Or(err, errors.New("the stream has no leader"))
		}
		s.front = s.nodes[leader]
		return nil
	})
}

func (s *server) checkNATS(_ *workload, ops int) error {
	stream, err := natsRequest(s.front, "$JS.API.STREAM.INFO.s", "")
	if err == nil && stream.State.Messages != ops {
		return fmt.Errorf("wrong outcome: %d messages, want %d", stream.State.Messages, ops)
	}
	return err
}

// natsDial returns a connection, and the subject on which it gets replies.
func natsDial(p *process) (socket net.Conn, inbox string, err error) {
	if socket, err = net.Dial("tcp", p.address); err != nil {
		return nil, "", err
	}
	inbox = "r" + portOf(socket.LocalAddr().String())
	_, err = fmt.Fprintf(socket, "CONNECT {\"verbose\":false,\"pedantic\":false}\r\nSUB %s 1\r\n", inbox)
	return socket, inbox, err
}

func natsPublish(subject, inbox, body string) []byte {
	return fmt.Appendf(nil, "PUB %s %s %d\r\n%s\r\n", subject, inbox, len(body), body)
}

func natsRequest(p *process, subject, body string) (stream natsStream, err error) {
	socket, inbox, err := natsDial(p)
	if err != nil {
		return stream, err
	}
	defer func() { _ = socket.Close() }()
	if err = socket.SetDeadline(time.Now().Add(time.Second)); err == nil {
		_, err = socket.Write(natsPublish(subject, inbox, body))
	}
	in := make([]byte, 64<<10)
	for have, replies := 0, 0; replies == 0 && err == nil; {
		var n int
		if n, err = socket.Read(in[have:]); err == nil {
			have += n
			_, replies, err = natsScan(in[:have], func(reply []byte) error { return json.Unmarshal(reply, &stream) })
		}
	}
	return stream, err
}

// natsScan is [scanner.scan] for NATS, whose replies are lines of JSON. It
// ignores pings, which NATS bears for some minutes.
func natsScan(in []byte, onReply func([]byte) error) (used, replies int, err error) {
	for line := range bytes.Lines(in) {
		switch {
		case line[len(line)-1] != '\n':
			return used, replies, nil
		case line[0] == '-', bytes.Contains(line, []byte(`"error":`)):
			return used, replies, fmt.Errorf("unexpected reply %q", line)
		case line[0] == '{':
			replies, err = replies+1, cmp.Or(err, onReply(line))
		}
		used += len(line)
	}
	return used, replies, err
}

func (l *load) natsProducer() (*sender, error) {
	if l.op != xadd().op || l.consumers > 0 {
		return nil, errors.New("it runs only workloads of plain XADD")
	}
	socket, inbox, err := natsDial(l.server.front)
	if err != nil {
		return nil, err
	}
	c, err := l.add(socket)
	return &sender{
		conn:  c,
		batch: &batch{wire: bytes.Repeat(natsPublish("s", inbox, letters(l.payload)), l.depth), answers: l.depth, replies: 1, ops: 1},
		scan:  func(in []byte) (int, int, error) { return natsScan(in, func([]byte) error { return nil }) },
	}, err
}
