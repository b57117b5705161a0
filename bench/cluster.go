//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const clusterNodes = 3

func clusterWorkloads() []workload {
	const ours = "millrace-cluster"
	beside := func(servers string) func(*workload) { return func(w *workload) { w.servers = ours + "," + servers } }
	disrupted := func(name string, disrupt func(*server) error) workload {
		return workload{name: name, servers: ours, check: "XLEN s = {ops}", measure: longestPause(disrupt)}
	}
	return []workload{
		xadd().with("cluster-xadd", beside("redis,redis-replicated,nats")),
		xadd().with("", unpipelined).with("cluster-unpipelined", beside("redis,redis-replicated,nats")),
		queue().with("cluster-queue", beside("redis,redis-replicated")),
		disrupted("cluster-failover", (*server).killLeader),
		disrupted("cluster-rolling-restart", (*server).restartInTurn),
		xadd().with("cluster-elections", func(w *workload) { w.servers, w.atLeast, w.measure = ours, 20*time.Second, countElections }),
	}
}

func (s *server) startCluster() error {
	if err := s.plan(clusterNodes); err != nil {
		return err
	}
	var peers []string
	for i, address := range s.spare {
		peers = append(peers, fmt.Sprint(i+1, "=", address))
	}
	for i, p := range s.nodes {
		p.argv = append(p.argv, "--raft-id", strconv.Itoa(i+1), "--raft-peers", strings.Join(peers, ","))
		if err := p.start(); err != nil {
			return err
		}
	}
	for _, p := range s.nodes {
		if err := p.awaitReads(); err != nil {
			return err
		}
	}
	return s.faceLeader()
}

func (s *server) faceLeader() error {
	return s.nodes[0].await(func() error {
		leader, err := s.leaderKnownTo(s.nodes[0])
		if err == nil {
			s.face(leader)
		}
		return err
	})
}

func (s *server) leaderKnownTo(p *process) (*process, error) {
	address, err := p.ask("SENTINEL get-master-addr-by-name mymaster")
	for _, node := range s.nodes {
		if slices.Contains(address, portOf(node.address)) || slices.Contains(address, portOf(node.loadAddress)) {
			return node, nil
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("the leader is said to be at %q", address))
}

// startReplicated starts a Redis primary and its replicas.
func (s *server) startReplicated() error {
	if err := s.plan(clusterNodes); err != nil {
		return err
	}
	s.face(s.nodes[0])
	for _, p := range s.nodes {
		// The primary must not drop a replica that falls behind the other.
		p.argv = append(p.argv, "--repl-diskless-sync-delay", "0", "--client-output-buffer-limit", "replica 0 0 0")
		if p != s.front {
			p.argv = append(p.argv, "--replicaof", "127.0.0.1", portOf(s.front.address))
		}
		if err := p.serve(); err != nil {
			return err
		}
	}
	// Replicas are sent nothing until they first report, which can take a second.
	_, err := s.do(fmt.Sprintf("SET s 1; DEL s; WAIT %d %d", clusterNodes-1, patience.Milliseconds()))
	return cmp.Or(err, s.awaitInfo("replication", "state=online", clusterNodes-1))
}

// waitingProducer counts a pipeline once a replica has it too.
func (l *load) waitingProducer() (*sender, error) {
	b := newBatch(l.op, l.depth, l.workload)
	b.wire = append(b.wire, newBatch("WAIT 1 0", 1, l.workload).wire...)
	b.answers, b.replies, b.ops = 1, b.answers*b.replies+1, l.depth
	return l.newSender(b)
}

// longestPause measures the longest that a client waits between two
// acknowledged writes while the cluster is disrupted. It asks each node in turn
// for the leader, and retries with IDMP, so each write must be there once.
func longestPause(disrupt func(*server) error) func(*server, *workload) ([]figure, error) {
	return func(s *server, w *workload) ([]figure, error) {
		var acknowledged, limit atomic.Int64
		var longest time.Duration
		limit.Store(unlimited)
		ended := make(chan error, 1)
		go func() {
			var err error
			for turn, last := 0, time.Now(); acknowledged.Load() < limit.Load(); turn++ {
				if time.Since(last) > patience {
					ended <- fmt.Errorf("writes did not resume: %w", err)
					return
				}
				var socket net.Conn
				socket, err = s.dialLeaderKnownTo(s.nodes[turn%len(s.nodes)])
				for err == nil && acknowledged.Load() < limit.Load() {
					if _, err = exchange(socket, fmt.Sprint("XADD s IDMP p ", acknowledged.Load(), " * f v")); err == nil {
						longest, last = max(longest, time.Since(last)), time.Now()
						acknowledged.Add(1)
					}
				}
				if socket != nil {
					_ = socket.Close()
				}
				time.Sleep(time.Millisecond)
			}
			ended <- nil
		}()
		time.Sleep(s.duration / 4)
		err := disrupt(s)
		limit.Store(acknowledged.Load() + 100)
		if err := cmp.Or(<-ended, err); err != nil {
			return nil, err
		}
		if err := s.faceLeader(); err != nil {
			return nil, err
		}
		return []figure{{longest.Seconds() * 1000, "ms without writes"}}, s.verify(s, w, int(acknowledged.Load()))
	}
}

func (s *server) dialLeaderKnownTo(p *process) (net.Conn, error) {
	leader, err := s.leaderKnownTo(p)
	if err != nil {
		return nil, err
	}
	return net.Dial("tcp", leader.address)
}

// killLeader brings it back only once the others have taken over.
func (s *server) killLeader() error {
	s.front.signal(syscall.SIGKILL)
	other := s.nodes[(slices.Index(s.nodes, s.front)+1)%len(s.nodes)]
	if err := other.awaitReads(); err != nil {
		return err
	}
	return s.front.serve()
}

// restartInTurn ends with the leader, unless a restart has moved that role.
func (s *server) restartInTurn() error {
	for i := range s.nodes {
		p := s.nodes[(slices.Index(s.nodes, s.front)+1+i)%len(s.nodes)]
		p.signal(syscall.SIGTERM)
		if err := p.serve(); err != nil {
			return err
		}
	}
	return nil
}

func countElections(s *server, w *workload) ([]figure, error) {
	before, errBefore := s.term()
	figures, err := underLoad(s, w)
	after, errAfter := s.term()
	if err != nil {
		err = fmt.Errorf("after %d elections: %w", after-before, err)
	}
	return append([]figure{{float64(after - before), "elections"}}, figures...), errors.Join(errBefore, err, errAfter)
}

func (s *server) term() (int, error) {
	status, err := s.admin.Do(context.Background(), "RAFT", "STATUS").Slice()
	for pair := range slices.Chunk(status, 2) {
		if pair[0] == "term" {
			return strconv.Atoi(fmt.Sprint(pair[1]))
		}
	}
	return 0, cmp.Or(err, errors.New("RAFT STATUS has no term"))
}
