package sim

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// A world is the machines of one cluster, and the network between them.
type world struct {
	t         *testing.T
	seed      uint64
	dice      *dice // for what happens in no fixed order
	settings  []string
	diskBytes int64
	machines  []*machine // machines[i] has ID i+1
	diary     diary

	// lastID is len(machines), for clients.
	lastID  atomic.Uint64
	clients sync.WaitGroup
	closing atomic.Bool

	mu        sync.Mutex
	changed   sync.Cond
	listeners map[string]*listener
	pipes     map[*pipe]bool
	cut       map[route]bool
	weather   weather
}

// smallDisk makes the log's segments small, so that they are often recycled.
const smallDisk = 8 << 20

// simulate founds a cluster, and runs test. When that returns,
// no goroutine may be left.
func simulate(t *testing.T, seed uint64, founders int, diskBytes int64, settings []string, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			t: t, seed: seed, dice: newDice(seed, 0), settings: append([]string{"log-prepare-bytes", "0"}, settings...), diskBytes: diskBytes,
			listeners: map[string]*listener{}, pipes: map[*pipe]bool{}, cut: map[route]bool{},
		}
		w.changed.L = &w.mu
		defer w.end()
		var peers []string
		for id := range uint64(founders) {
			peers = append(peers, fmt.Sprintf("%d=%s", id+1, peerAddress(id+1)))
		}
		for range founders {
			w.start(w.addMachine("raft-peers", strings.Join(peers, ",")))
		}
		test(w)
	})
}

func (w *world) addMachine(settings ...string) *machine {
	id := w.lastID.Add(1)
	m := &machine{id: id, disk: memfs.New(w.seed<<8 | id), settings: append(settings, "raft-id", fmt.Sprint(id))}
	m.disk.SetCapacity(w.diskBytes)
	w.machines = append(w.machines, m)
	return m
}

func (w *world) end() {
	if w.t.Failed() {
		w.t.Logf("settings %q\n%s", w.settings, w.diary.String())
	}
	w.closing.Store(true)
	for _, m := range w.machines {
		m.crash((*memfs.FS).Kill)
	}
	w.hangUp(func(*pipe) bool { return true })
	w.clients.Wait()
	time.Sleep(time.Minute) // for the timers that are left
}

func (w *world) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
	w.changed.Broadcast()
}

func (w *world) await(done func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for !done() {
		w.changed.Wait()
	}
}

func (w *world) note(format string, args ...any) {
	fmt.Fprintf(&w.diary, "time=%s --- %s\n", time.Now().Format("2006-01-02T15:04:05.000Z07:00"), fmt.Sprintf(format, args...))
}

// connect returns nil if the node is down.
func (w *world) connect(id uint64) *servertest.Client {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	conn, err := w.dial(ctx, nil, clientAddress(id))
	if err != nil {
		return nil
	}
	return servertest.Over(w.t, conn)
}

// within returns the last command's reply, and hangs up if that is late.
func within(d time.Duration, c *servertest.Client, commands ...[]string) servertest.Reply {
	defer time.AfterFunc(d, c.Close).Stop()
	return c.Pipeline(commands...)[len(commands)-1]
}

// ask sends one command on a connection of its own.
func (w *world) ask(id uint64, args ...string) servertest.Reply {
	c := w.connect(id)
	if c == nil {
		return servertest.Reply{Kind: servertest.Broken, Text: "connection refused"}
	}
	defer c.Close()
	return within(3*time.Second, c, args)
}

// field returns what follows name in a flat map.
func field(r servertest.Reply, name string) servertest.Reply {
	for pair := range slices.Chunk(r.Elems, 2) {
		if pair[0].Text == name {
			return pair[1]
		}
	}
	return servertest.Reply{}
}

// leader returns the running node that leads in the latest term, and its status.
func (w *world) leader() (leader *machine, status servertest.Reply) {
	for _, m := range w.machines {
		if m.paused { // only this goroutine changes it
			continue
		}
		s := w.ask(m.id, "RAFT", "STATUS")
		if field(s, "role").Text == "leader" && field(s, "term").Int() > field(status, "term").Int() {
			leader, status = m, s
		}
	}
	return leader, status
}

func (w *world) membersIn(status servertest.Reply) (members []*machine) {
	for _, member := range field(status, "members").Elems {
		members = append(members, w.machines[field(member, "id").Int()-1])
	}
	return members
}

// eventually ends the test unless done comes true in time.
func (w *world) eventually(limit time.Duration, what string, done func() bool) {
	w.t.Helper()
	for start := time.Now(); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > limit {
			w.t.Fatalf("no progress: waited %v for %s", limit, what)
		}
	}
}

// settle mends everything, and waits until every member is a voter that has caught up.
func (w *world) settle() (leader *machine, members []*machine) {
	w.t.Helper()
	w.eventually(20*time.Second, "the mended cluster to settle", func() bool {
		w.mend()
		var status servertest.Reply
		leader, status = w.leader()
		members = w.membersIn(status)
		return leader != nil && !slices.ContainsFunc(members, func(m *machine) bool {
			s := w.ask(m.id, "RAFT", "STATUS")
			return m.sabotaged || field(s, "role").Text == "learner" || field(s, "ready").Int() != 1 ||
				field(s, "term").Int() != field(status, "term").Int() || w.ask(m.id, "EXISTS", "k").Failed()
		})
	})
	return leader, members
}

// agree ends the test unless all members hold the same data, and returns that.
func (w *world) agree() (digest servertest.Digest) {
	w.t.Helper()
	_, members := w.settle()
	var diff string
	for range 4 { // a deadline may pass between two digests
		digest, diff = nil, ""
		for i, m := range members {
			// Some settings can be read only on the leader.
			w.eventually(10*time.Second, "a transfer", func() bool {
				w.manage("TRANSFER", fmt.Sprint(m.id))
				leader, _ := w.leader()
				return leader == m
			})
			c := w.connect(m.id)
			d := c.FullDigest()
			if c.Close(); i == 0 {
				digest = d
			} else if differs := d.Diff(digest); differs != "" {
				diff = fmt.Sprintf("node %d against node %d:\n%s", m.id, members[0].id, differs)
			}
		}
		if diff == "" {
			return digest
		}
	}
	w.t.Fatalf("the digests differ: %s", diff)
	return nil
}

// dice is a random source that goroutines may share.
type dice struct {
	mu   sync.Mutex
	rand *rand.Rand
}

func newDice(seed, stream uint64) *dice { return &dice{rand: rand.New(rand.NewPCG(seed, stream))} }

func (d *dice) below(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rand.IntN(n)
}

func (d *dice) upTo(most time.Duration) time.Duration { return time.Duration(d.below(int(most) + 1)) }

func (d *dice) chance(p float64) bool { return p > 0 && float64(d.below(1e6)) < p*1e6 }

func pick[T any](d *dice, choices ...T) T { return choices[d.below(len(choices))] }

// A diary holds the nodes' logs and the faults.
type diary struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (d *diary) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.text.Write(p)
}

func (d *diary) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.ReplaceAll(d.text.String(), "time=2000-01-01T00:", "")
}
