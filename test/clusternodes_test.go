package test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

// reservePorts returns a port above which the test has 199 to itself, for as long
// as it holds that one. They are below those that the system hands out, so none
// is taken while its node is down.
func reservePorts(t *testing.T) (base int) {
	const first, blocks, size = 12_000, 100, 200
	for _, block := range rand.Perm(blocks) {
		base = first + block*size
		if l, err := net.ListenTCP("tcp", localPort(base)); err == nil {
			t.Cleanup(func() { _ = l.Close() })
			return base
		}
	}
	t.Fatal("no ports are free")
	return 0
}

func localPort(port int) *net.TCPAddr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port} }

// A member is a node's place in a cluster, and what runs there: a node in this
// process, or a process of its own.
type member struct {
	t        *testing.T
	id, peer string
	addr     *net.TCPAddr
	password string

	node    *servertest.Node
	process *servertest.Process
	dir     string
}

type members []*member

func newMembers(t *testing.T, count int) (all members) {
	base := reservePorts(t)
	for id := 1; id <= count; id++ {
		all = append(all, &member{t: t, id: strconv.Itoa(id), addr: localPort(base + id), peer: localPort(base + 100 + id).String()})
	}
	return all
}

// startCluster runs three nodes in this process.
func startCluster(t *testing.T, settings ...string) members {
	t.Parallel()
	all := newMembers(t, 3)
	for _, m := range all {
		m.start(all, settings...)
	}
	return all
}

// startProcesses runs three processes, on the default timeouts.
func startProcesses(t *testing.T, flags ...string) members {
	t.Parallel()
	all := newMembers(t, 3)
	for _, m := range all {
		m.startProcess(all, flags...)
	}
	return all
}

func (all members) String() string {
	var peers []string
	for _, m := range all {
		peers = append(peers, m.id+"="+m.peer)
	}
	return strings.Join(peers, ",")
}

func (all members) without(gone ...*member) members {
	return slices.DeleteFunc(slices.Clone(all), func(m *member) bool { return slices.Contains(gone, m) })
}

func (m *member) options(peers members, settings ...string) servertest.Options {
	return servertest.Options{ListenAt: m.addr, Settings: append([]string{
		"raft-id", m.id, "raft-peers", peers.String(), "raft-election-timeout", "300"}, settings...)}
}

func (m *member) start(peers members, settings ...string) {
	m.node = servertest.Start(m.t, m.options(peers, settings...))
}

func (m *member) flags(peers members) []string {
	if m.dir == "" {
		m.dir = m.t.TempDir()
	}
	return []string{"--bind", "127.0.0.1", "--port", m.port(), "--dir", m.dir, "--log-prepare-bytes", "0", "--raft-id", m.id, "--raft-peers", peers.String()}
}

func (m *member) startProcess(peers members, flags ...string) {
	m.process = servertest.StartProcess(m.t, m.addr, "try: millrace cli", slices.Concat([]string{binary(m.t)}, m.flags(peers), flags)...)
}

func (m *member) port() string { return strconv.Itoa(m.addr.Port) }

func (m *member) dial() *servertest.Client {
	c := servertest.Dial(m.t, m.addr)
	if m.password != "" {
		c.Do("AUTH", m.password) // a failure shows in the next reply
	}
	return c
}

// do sends one command on a connection of its own.
func (m *member) do(args ...string) servertest.Reply {
	c := m.dial()
	defer c.Close()
	return c.Do(args...)
}

// await repeats a command until its reply matches want.
func (m *member) await(want string, args ...string) {
	m.t.Helper()
	var got servertest.Reply
	defer func() {
		if !got.Matches(want) {
			m.t.Logf("its last reply: %s", got)
		}
	}()
	servertest.Eventually(m.t, fmt.Sprintf("node %s to answer %q with %s", m.id, args, want), func() bool {
		got = m.do(args...)
		return got.Matches(want)
	})
}

// field returns the value that follows name in a map, of either protocol.
func field(r servertest.Reply, name string) servertest.Reply {
	for pair := range slices.Chunk(r.Elems, 2) {
		if pair[0].Text == name {
			return pair[1]
		}
	}
	return servertest.Reply{}
}

// settle waits until all have caught up with one of them, and reach each other as voters.
func (all members) settle() (leader *member, followers members) {
	all[0].t.Helper()
	servertest.Eventually(all[0].t, fmt.Sprint("a leader among ", all), func() bool {
		leader = nil
		for _, m := range all {
			status := m.do("RAFT", "STATUS")
			at := slices.IndexFunc(all, func(m *member) bool { return m.id == field(status, "leader").Text })
			voters := slices.DeleteFunc(field(status, "members").Elems, func(r servertest.Reply) bool {
				return field(r, "connected").Int() == 0 || field(r, "role").Text == "learner"
			})
			if at < 0 || leader != nil && leader != all[at] || field(status, "ready").Int() == 0 || len(voters) < len(all) {
				return false
			}
			leader = all[at]
		}
		return true
	})
	return leader, all.without(leader)
}

// wantOneDigest checks that all nodes hold the same data, and returns all that the
// leader has, since a follower refuses XGROUP CONFIG.
func (all members) wantOneDigest() servertest.Digest {
	all[0].t.Helper()
	leader, followers := all.settle()
	want := leader.dial().Digest()
	for _, m := range followers {
		c := m.dial()
		c.Must("DBSIZE") // a read waits for the follower to catch up, and INFO does not
		if diff := c.Digest().Diff(want); diff != "" {
			m.t.Fatalf("node %s differs from its leader:\n%s", m.id, diff)
		}
	}
	return leader.dial().FullDigest()
}

func wantNext(t *testing.T, c *servertest.Client, want string) {
	t.Helper()
	if got := c.Read(); !got.Matches(want) {
		t.Fatalf(" got %s\nwant %s", got, want)
	}
}

// wantClosed reads what is left on a connection, which the server must end.
func wantClosed(t *testing.T, c *servertest.Client) {
	t.Helper()
	if got := c.Read(); got.Kind != servertest.Broken || got.Text != "EOF" {
		t.Fatalf("got %s on a connection that should have been closed", got)
	}
}
