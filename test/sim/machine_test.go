package sim

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
	pb "go.etcd.io/raft/v3/raftpb"
)

// A machine is what outlives a process. It belongs to the test's goroutine.
type machine struct {
	id       uint64
	disk     *memfs.FS
	settings []string
	*process // the latest
	// sabotaged is set while the disk has been told to fail.
	sabotaged bool
	retired   bool
}

// A process is one run of a node, and is its network and clock.
type process struct {
	*world
	clock.Clock
	id   uint64
	node *node.Node // nil if it did not start
	err  error      // and why
	// crashed is set, and dead closed, once the test has ended it.
	crashed bool
	dead    chan struct{}
	// syncTime is the most that a sync takes.
	syncTime time.Duration
	// The rest is guarded by world.mu. A paused process gets no bytes, timers or syncs.
	paused bool
	// hung is a pattern for the names of the files whose syncs do not return.
	hung string
	// deliver gives the node a message, once one has arrived.
	deliver func(*pb.Message)
}

// These name listeners in the world. No socket is opened.
func peerAddress(id uint64) string   { return fmt.Sprintf("127.0.0.1:%d", 7100+id) }
func clientAddress(id uint64) string { return fmt.Sprintf("127.0.0.1:%d", 7000+id) }

// start runs a new process on m, whose last one has ended.
func (w *world) start(m *machine) {
	cfg := config.Default()
	for setting := range slices.Chunk(slices.Concat(w.settings, m.settings), 2) {
		if err := cfg.Set(setting[0], setting[1]); err != nil {
			w.t.Fatal(err)
		}
	}
	p := &process{
		world: w, Clock: clock.System(), id: m.id, dead: make(chan struct{}),
		syncTime: pick(w.dice, time.Millisecond, 5*time.Millisecond, 30*time.Millisecond),
	}
	m.process = p
	clients, _ := p.Listen(clientAddress(m.id))
	p.node, p.err = node.Start(node.Options{
		Config: cfg, FS: slowDisk{m.disk, p}, Clock: p, Network: p, Listener: clients, Seed: w.seed + m.id,
		Logger: slog.New(slog.NewTextHandler(&w.diary, nil)).With("node", m.id),
	})
}

// ended reports whether the process has, and why.
func (p *process) ended() (bool, error) {
	if p.node == nil {
		return true, p.err
	}
	select {
	case <-p.node.Done():
		return true, p.node.Err()
	default:
		return false, nil
	}
}

// crash ends m's process, if it has not ended, by one of the disk's ways.
func (m *machine) crash(how func(*memfs.FS) *memfs.FS) {
	m.disk, m.sabotaged = how(m.disk), false
	m.hangUp(func(p *pipe) bool { return p.owner == m.process })
	if !m.crashed {
		m.crashed = true
		close(m.dead)
	}
	m.change(func() { m.paused, m.hung = false, "" })
	if m.node != nil {
		m.node.Abort()
	}
}

// AfterFunc implements [clock.Clock].
func (p *process) AfterFunc(d time.Duration, f func()) func() bool {
	return time.AfterFunc(d, func() {
		p.await(func() bool { return !p.paused })
		f()
	}).Stop
}

func (p *process) spend(d time.Duration) {
	select {
	case <-time.After(d):
	case <-p.dead:
	}
	p.await(func() bool { return !p.paused })
}

// slowDisk makes the syncs of the log, checkpoints and votes take time, so that
// things happen meanwhile. The other syncs are made under contended mutexes, and
// time stands still while a goroutine waits at one.
type slowDisk struct {
	vfs.FS
	process *process
}

func (d slowDisk) Open(name string, mode vfs.Mode) (vfs.File, error) {
	base := filepath.Base(name)
	if strings.Contains(base, ".rdb") && mode&vfs.Create != 0 {
		d.process.spend(2 * time.Second) // long enough for a leader to lose its place
	}
	f, err := d.FS.Open(name, mode)
	if err == nil && (strings.Contains(base, "log") && mode&vfs.Create == 0 || strings.Contains(base, "checkpoint") || strings.HasPrefix(base, "raft")) {
		f = slowFile{f, base, d.process}
	}
	return f, err
}

type slowFile struct {
	vfs.File
	name    string
	process *process
}

func (f slowFile) Sync() error {
	p := f.process
	p.spend(p.dice.upTo(p.syncTime))
	p.await(func() bool {
		hung, _ := filepath.Match(p.hung, f.name) // the patterns are sound
		return !hung
	})
	return f.File.Sync()
}
