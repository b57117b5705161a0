package test

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/peer"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

func wantRefusal(t *testing.T, err error, why string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), why) {
		t.Fatalf("got %v, want a refusal with %q", err, why)
	}
}

// wantStopped is for a node that learns of its fault from the others.
func wantStopped(t *testing.T, o servertest.Options, why string) {
	t.Helper()
	if o.Disk != nil {
		o.Disk = o.Disk.PowerLoss()
	}
	n, err := servertest.TryStart(t, o)
	if err == nil {
		err = awaitStop(t, n)
	}
	wantRefusal(t, err, why)
}

func awaitStop(t *testing.T, n *servertest.Node) error {
	t.Helper()
	servertest.Eventually(t, "the node to stop", func() bool {
		select {
		case <-n.Done():
			return true
		default:
			return false
		}
	})
	return n.Err()
}

func TestGrowingFromOneNode(t *testing.T) {
	t.Parallel()
	all := newMembers(t, 3)
	single := servertest.Start(t, servertest.Options{Settings: servertest.TinyChunks()})
	c := single.Dial()
	for n := range 300 {
		c.Pipeline([]string{"XADD", "backlog", "*", "f", entry(n)}, []string{"RPUSH", "list", entry(n)})
	}
	single.FinishCheckpoint(c)
	if c.Info("persistence", "chunk_file_bytes") == "0" {
		t.Fatal("no chunk has spilled")
	}
	single.Abort()

	first := all[0]
	options := first.options(all)
	disk := single.Disk.PowerLoss()
	options.Disk = single.Disk
	wantStopped(t, options, "only empty folders found or join a cluster")
	options = first.options(all[:1], servertest.TinyChunks()...)
	options.Disk = disk
	first.node = servertest.Start(t, options)
	c = first.dial()
	c.Want(":300", "XLEN", "backlog")
	check := queueState(c)
	before := c.FullDigest()
	for _, m := range all[1:] {
		m.start(all, append(servertest.TinyChunks(), "raft-join", "yes")...)
		m.dial().Want("-CLUSTERDOWN this node is not a member yet: run RAFT ADD on the leader", "SET", "k", "v")
		c.Want("+OK", "RAFT", "ADD", m.id, m.peer)
	}
	all.settle()
	first.node.Abort()
	if diff := all[1:].wantOneDigest().Diff(before); diff != "" {
		t.Fatal(diff)
	}
	leader, _ := all[1:].settle()
	check(leader.dial())

	wantStopped(t, servertest.Options{Disk: disk}, "belongs to a node of a cluster")
}

func TestReplacingANode(t *testing.T) {
	t.Parallel()
	all := newMembers(t, 4)
	founders, fresh := all[:3], all[3]
	for _, m := range founders {
		m.start(founders)
	}
	leader, followers := founders.settle()
	c, lost := leader.dial(), followers[0]
	c.Must("SET", "k", "v")
	lost.node.Abort()
	wantStopped(t, lost.options(founders), "has been used before")
	wantStopped(t, lost.options(founders, "raft-join", "yes"), "has been used before")
	c.Want("-ERR without node … would not be a majority", "RAFT", "REMOVE", followers[1].id)
	c.Want("-ERR node … has that address: remove it first", "RAFT", "ADD", fresh.id, lost.peer)
	c.Want("+OK", "RAFT", "REMOVE", lost.id)
	c.Want("-ERR ID … has been used in this cluster before: choose a new one", "RAFT", "ADD", lost.id, lost.peer)
	wantStopped(t, lost.node.Options, "removed")

	fresh.peer, fresh.addr = lost.peer, lost.addr
	all = all.without(lost)
	c.Want("+OK", "RAFT", "ADD", fresh.id, fresh.peer)
	c.Want("-ERR node 4 is still catching up", "RAFT", "TRANSFER", fresh.id)
	fresh.start(members{fresh}, "raft-join", "yes")
	all.settle()
	fresh.dial().Want(`"v"`, "GET", "k")
	// A founder's flags still name the old node, and not the new one.
	followers[1].node.Restart()
	all.wantOneDigest()
}

func TestTransferAndRemovingTheLeader(t *testing.T) {
	all := startCluster(t)
	old, followers := all.settle()
	c, idle := old.dial(), old.dial()
	idle.Must("SET", "k", "v")
	c.Want("-ERR node 9 is not a member", "RAFT", "TRANSFER", "9")
	c.Want("-ERR a node's ID is a positive integer", "RAFT", "TRANSFER", "x")
	c.Want("-ERR an address is …", "RAFT", "ADD", "4", "nowhere")
	c.Want("+OK", "RAFT", "TRANSFER", followers[0].id)
	wantClosed(t, idle)
	c.Want(followers[0].named(), "SENTINEL", "get-master-addr-by-name", "mymaster")

	removed, rest := all.settle()
	removed.dial().Want("+OK", "RAFT", "REMOVE", removed.id)
	wantRefusal(t, awaitStop(t, removed.node), "removed")
	leader, _ := rest.settle()
	leader.dial().Want(":2", "APPEND", "k", "v")
	wantFields(t, leader.do("SENTINEL", "master", "mymaster"), "num-slaves", "1")
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	t.Parallel()
	all := newMembers(t, 2)
	m := all[0]
	wantStopped(t, m.options(all, "appendonly", "no"), "needs appendonly yes")
	wantStopped(t, m.options(all, "appendfsync", "everysec"), "needs appendfsync always")
	wantStopped(t, m.options(all, "raft-id", "3"), "raft-peers must list this node")
	wantStopped(t, m.options(all, "raft-secret", "short"), "at least 16 characters")

	m.start(all[:1])
	c := m.dial()
	c.Want("-ERR CONFIG SET failed … needs appendfsync always…", "CONFIG", "SET", "appendfsync", "no")
	c.Want("-ERR CONFIG SET failed …", "CONFIG", "SET", "appendonly", "no")
}

// unplugged is a network on which nothing can be reached.
type unplugged struct {
	peer.TCP
	t *testing.T
}

func (u unplugged) Listen(string) (net.Listener, error) { return u.TCP.Listen("127.0.0.1:0") }

func (u unplugged) Dial(_ context.Context, address string) (net.Conn, error) {
	u.t.Errorf("the node wanted to connect to %s", address)
	return nil, net.ErrClosed
}

func TestPeersOffLoopbackNeedCredentials(t *testing.T) {
	t.Parallel()
	start := func(peers string) (*node.Node, error) {
		cfg := config.Default()
		if err := errors.Join(cfg.Set("raft-id", "1"), cfg.Set("raft-peers", peers), cfg.Set("log-prepare-bytes", "0")); err != nil {
			t.Fatal(err)
		}
		listener, _ := listen(t)
		n, err := node.Start(node.Options{Config: cfg, FS: memfs.New(1), Listener: listener, Network: unplugged{t: t}})
		if err == nil {
			t.Cleanup(n.Abort)
		}
		return n, err
	}
	for _, peers := range []string{"1=192.0.2.1:1", "1=127.0.0.1:1,2=192.0.2.2:1", "1=127.0.0.1:1,2=b.example:1"} {
		_, err := start(peers)
		wantRefusal(t, err, "the nodes need raft-secret")
	}
	n, err := start("1=127.0.0.1:1")
	if err != nil {
		t.Fatal(err)
	}
	servertest.Dial(t, n.Addr()).Want("-ERR … the nodes need raft-secret…", "RAFT", "ADD", "2", "192.0.2.2:1")
}

func TestAnotherClustersNodeIsRefused(t *testing.T) {
	all := startCluster(t)
	leader, followers := all.settle()
	c, absent := leader.dial(), followers[0]
	absent.node.Abort()

	// A cluster of one, at the same address and under the same ID.
	stranger := servertest.Start(t, absent.options(members{absent}))
	stranger.Dial().Must("SET", "k", "theirs")
	c.Must("SET", "k", "ours")
	c.Want(":1", "WAIT", "2", "200")
	stranger.Dial().Want(`"theirs"`, "GET", "k")
	c.Want(`"ours"`, "GET", "k")
	stranger.Abort()

	options := followers[1].options(all)
	options.ListenAt, options.Disk = absent.addr, stranger.Disk
	followers[1].node.Abort()
	wantStopped(t, options, "belongs to node "+absent.id+" of cluster")
}

func TestPeersProveWhoTheyAre(t *testing.T) {
	t.Parallel()
	files := func(own, trusted string) []string {
		return []string{"raft-tls-cert-file", own, "raft-tls-key-file", own, "raft-tls-ca-cert-file", trusted}
	}
	ours, _ := selfSigned(t)
	theirs, _ := selfSigned(t)
	for name, c := range map[string]struct{ right, wrong []string }{
		"secret":    {[]string{"raft-secret", "the right secret, and long"}, []string{"raft-secret", "the wrong secret, and long"}},
		"no-secret": {[]string{"raft-secret", "the right secret, and long"}, nil},
		"tls":       {files(ours, ours), files(theirs, ours)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := newMembers(t, 3)
			all[0].start(all, c.right...)
			all[1].start(all, c.right...)
			all[2].start(all, c.wrong...)
			leader, _ := all[:2].settle()
			leader.dial().Must("SET", "k", "v")
			all[2].dial().Want("-CLUSTERDOWN …", "GET", "k")
			all[2].node.Settings = all[2].options(all, c.right...).Settings
			all[2].node.Restart()
			all[2].await(`"v"`, "GET", "k")
		})
	}
}

func TestExportAfterLosingTheMajority(t *testing.T) {
	all := startProcesses(t)
	leader, followers := all.settle()
	c := leader.dial()
	for n := range 20 {
		c.Must("XADD", "jobs", "*", "n", strconv.Itoa(n))
	}
	c.Want(":2", "WAIT", "2", "0")
	want := c.FullDigest()
	for _, m := range all {
		m.process.Stop(syscall.SIGKILL)
	}
	first := newMembers(t, 1)[0]
	first.dir = filepath.Join(t.TempDir(), "rescued")
	if out, status := runBinary(t, "export", followers[0].dir, first.dir); status != 0 {
		t.Fatal(out)
	}
	first.startProcess(members{first})
	if diff := first.dial().FullDigest().Diff(want); diff != "" {
		t.Fatal(diff)
	}
}
