package test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
)

// A producer adds numbered entries, a pipeline at a time, to whichever node takes
// them. It repeats a pipeline, with IDMP, until all of it has been acknowledged.
type producer struct {
	stream string
	ids    []string // as first acknowledged
	acked  atomic.Int64
}

func (p *producer) run(t *testing.T, all members, stop *atomic.Bool) {
	const depth = 8
	for try := 0; !stop.Load(); try++ {
		c := all[try%len(all)].dial()
		for healthy := true; healthy && !stop.Load(); {
			from := len(p.ids) / depth * depth
			var commands [][]string
			for n := from; n < from+depth; n++ {
				commands = append(commands, []string{"XADD", p.stream, "IDMP", "p", strconv.Itoa(n), "*", "entry", entry(n)})
			}
			for i, r := range c.Pipeline(commands...) {
				if healthy = !r.Failed(); !healthy {
					break
				} else if from+i == len(p.ids) {
					p.ids = append(p.ids, r.Text)
				} else if r.Text != p.ids[from+i] {
					t.Errorf("entry %d of %s was %s, and at its retry %s", from+i, p.stream, p.ids[from+i], r)
				}
			}
			p.acked.Store(int64(len(p.ids)))
			time.Sleep(2 * time.Millisecond) // to leave the processor to other tests
		}
		c.Close()
	}
}

func (p *producer) verify(t *testing.T, c *servertest.Client) {
	stored := map[string]string{}
	for _, e := range c.Must("XRANGE", p.stream, "-", "+").Elems {
		id, text := e.Elems[0].Text, e.Elems[1].Elems[1].Text
		if stored[text] != "" {
			t.Fatalf("%s has one entry as both %s and %s", p.stream, stored[text], id)
		}
		stored[text] = id
	}
	for n, id := range p.ids {
		if stored[entry(n)] != id {
			t.Fatalf("entry %d of %s was acknowledged as %s, and is stored as %q", n, p.stream, id, stored[entry(n)])
		}
	}
}

// underLoad runs faults while producers write, and then accounts for every entry.
// progress returns once each producer has had more acknowledged.
func underLoad(t *testing.T, faults func(all members, progress func())) {
	all := startProcesses(t, "--checkpoint-log-bytes", "256kb", "--chunk-bytes", "4kb", "--chunk-cache-bytes", "0")
	producers := []*producer{{stream: "a"}, {stream: "b"}, {stream: "c"}}
	var running sync.WaitGroup
	var stop atomic.Bool
	finish := func() {
		stop.Store(true)
		running.Wait()
	}
	defer finish()
	for _, p := range producers {
		running.Go(func() { p.run(t, all, &stop) })
	}
	progress := func() {
		t.Helper()
		for _, p := range producers {
			goal := p.acked.Load() + 50
			servertest.Eventually(t, "writes", func() bool { return p.acked.Load() >= goal })
		}
	}
	progress()
	faults(all, progress)
	progress()
	finish()
	all.wantOneDigest()
	for _, p := range producers {
		p.verify(t, all[0].dial())
	}
}

func TestLeadersKilledUnderLoad(t *testing.T) {
	underLoad(t, func(all members, progress func()) {
		for range 2 {
			leader, _ := all.settle()
			leader.process.Kill()
			progress()
			leader.process.Restart()
		}
		for _, m := range all {
			m.process.Kill()
		}
		for _, m := range all {
			m.process.Restart()
		}
	})
}

func TestRollingRestart(t *testing.T) {
	underLoad(t, func(all members, progress func()) {
		for _, m := range all {
			all.settle()
			if status := m.process.Stop(syscall.SIGTERM); status != 0 {
				t.Fatalf("status %d:\n%s", status, m.process.Log())
			}
			progress()
			m.process.Restart()
		}
		// One try may fail, as a leader gives up on an heir whose disk stalls.
		servertest.Eventually(t, "a leader to see its heir before it stops", func() bool {
			leader, _ := all.settle()
			leader.process.Stop(syscall.SIGTERM)
			_, sinceStopping, _ := strings.Cut(leader.process.Log(), "msg=stopping")
			leader.process.Restart()
			return strings.Contains(sinceStopping, "no longer leads")
		})
	})
}

func TestAStoppingNodeHangsUpAndNeverRefuses(t *testing.T) {
	t.Parallel()
	all := newMembers(t, 5)
	for _, m := range all {
		m.start(all, "raft-election-timeout", "1000")
	}
	leader, followers := all.settle()
	for _, stop := range []struct {
		*member
		command []string
	}{{followers[0], []string{"GET", "k"}}, {leader, []string{"SET", "k", "v"}}} {
		var clients sync.WaitGroup
		var stopped atomic.Bool
		for range 4 {
			c := stop.dial()
			c.Must(stop.command...)
			clients.Go(func() {
				for !stopped.Load() {
					if r := c.Do(stop.command...); r.Kind == servertest.Error {
						t.Errorf("%q got %s", stop.command, r)
						return
					} else if r.Failed() {
						c.Close()
						c = stop.dial()
					}
				}
			})
		}
		err := stop.node.Close()
		stopped.Store(true)
		if clients.Wait(); err != nil {
			t.Fatal(err)
		}
	}
}

func signalProcess(t *testing.T, pid string, signal syscall.Signal) {
	number, err := strconv.Atoi(pid)
	if err == nil {
		err = syscall.Kill(number, signal)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestLeaderPausedUnderLoad(t *testing.T) {
	underLoad(t, func(all members, _ func()) {
		old, rest := all.settle()
		reader, writer := old.dial(), old.dial()
		writer.Must("SET", "k", "old")
		pid := reader.Info("server", "process_id")
		signalProcess(t, pid, syscall.SIGSTOP)
		servertest.Eventually(t, "another leader", func() bool {
			return rest[0].do("SET", "k", "new").Matches("+OK") || rest[1].do("SET", "k", "new").Matches("+OK")
		})
		// These wait in its sockets, for a node that wakes believing that it leads.
		reader.Send([]string{"GET", "k"})
		writer.Send([]string{"SET", "k", "deposed"})
		signalProcess(t, pid, syscall.SIGCONT)
		if r := reader.Read(); !r.Failed() && r.Text != "new" {
			t.Errorf("a stale read: %s", r)
		}
		if r := writer.Read(); !r.Failed() {
			t.Errorf("a deposed leader answered a write with %s", r)
		}
		old.await(`"new"`, "GET", "k")
	})
}

func TestClusterCommand(t *testing.T) {
	t.Parallel()
	all := newMembers(t, 3)
	command := servertest.StartProcess(t, all[0].addr, "Ctrl-C", binary(t), "cluster", "--port", all[0].port(), "--dir", t.TempDir())
	t.Cleanup(func() { command.Stop(syscall.SIGINT) }) // a kill would leave its nodes running
	old, rest := all.settle()
	old.dial().Must("SET", "k", "v")
	pid := old.dial().Info("server", "process_id")
	if !regexp.MustCompile(fmt.Sprintf(`node %s +%s +process %s\b`, old.id, old.addr, pid)).MatchString(command.Log()) {
		t.Errorf("node %s is process %s, but:\n%s", old.id, pid, command.Log())
	}
	if out, status := runBinary(t, "cluster", "--port", all[0].port()); status != 1 || !strings.Contains(out, "in use") {
		t.Errorf("a second cluster on the same ports: status %d, %s", status, out)
	}

	signalProcess(t, pid, syscall.SIGKILL)
	leader, _ := rest.settle()
	leader.dial().Want(`"v"`, "GET", "k")
	servertest.Eventually(t, "news of the failover", func() bool { return strings.Contains(command.Log(), "node "+leader.id+" now leads") })
	if status := command.Stop(syscall.SIGINT); status != 0 {
		t.Errorf("status %d:\n%s", status, command.Log())
	}
	for _, m := range all {
		if r := m.do("PING"); r.Kind != servertest.Broken {
			t.Errorf("node %s still answers", m.id)
		}
	}
}
