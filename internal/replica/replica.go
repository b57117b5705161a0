// Package replica makes an engine one node of a cluster, on etcd's Raft.
//
// The leader executes first and replicates the effects: each of the gate's
// batches is one entry, and the Raft log is the node's only log. Followers replay
// committed entries.
//
// Invariants:
//   - The engine leads only after it has applied the whole log, which ends in its own term.
//   - A batch is proposed in the term that executed it, and only after the batch
//     before it has been committed; so no later batch can commit past a hole.
//   - A leader that steps down with uncommitted effects rebuilds its keyspace
//     from its checkpoint and the committed log.
//   - A term and vote are durable before any entry, vote or call for votes of that term.
//   - Only committed entries are applied, and only synced ones.
//
// Raft is stepped under mu by whichever goroutine has news for it, and nothing
// waits for a peer, a sync or the executor there. One worker writes the log,
// another applies it, and a timer ticks. The executor may take mu.
package replica

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/peer"
	"github.com/millrace-mq/millrace/internal/persist"
	"github.com/millrace-mq/millrace/internal/vfs"
	"go.etcd.io/raft/v3"
)

const (
	// Ticks are finer than heartbeats, which makes a split vote rare.
	heartbeatTicks = 2
	electionTicks  = 10 * heartbeatTicks

	messageBytes  = 1 << 20
	inflight      = 32
	windowBytes   = inflight * messageBytes
	applyingBytes = 4 << 20
)

// Options describe a replica.
type Options struct {
	FS     vfs.FS
	Engine *engine.Engine
	Log    *persist.Log
	// Network is nil for TCP.
	Network peer.Network
	// ClientAddress is where clients reach this node.
	ClientAddress string
	Hooks
}

// Hooks are how a replica tells its node of events.
type Hooks struct {
	// Promoted is called inside the executor, just before the engine leads.
	Promoted func()
	// LeaderChanged is called outside the executor, once a leader that is not
	// the last one known is ready.
	LeaderChanged func()
	// Failed is called on a goroutine of its own if the replica cannot go on.
	Failed func(error)
}

// Replica is the [engine.Cluster] of one node.
type Replica struct {
	id        uint64
	engine    *engine.Engine
	log       *persist.Log
	logger    *slog.Logger
	transport *peer.Transport
	file      *stateFile
	hooks     Hooks
	self      Member
	tick      time.Duration

	writes, applies worker
	running         sync.WaitGroup
	done            chan struct{} // closed once err is set
	// leading is the engine's role. It belongs to the worker that applies.
	leading bool
	// crowded is set while the voters with room on their disks are no majority.
	crowded atomic.Bool

	mu sync.Mutex
	// changed is broadcast at each tick, and whenever a wait may be over.
	changed sync.Cond
	raft    *raft.RawNode
	storage storage
	err     error // why the replica has stopped
	ticks   int
	started bool // the transport has

	// What Raft last said.
	term, commit, last uint64
	soft               raft.SoftState
	// heard is the tick at which there last was a leader to be heard.
	heard int

	// memberships holds each one since the start or the last snapshot, oldest first.
	memberships []membership
	contacts    contacts
	// applied is the last entry that the engine has had, or made.
	applied, appliedTerm uint64
	// serving is the term in which the engine's batches are proposed, or 0.
	serving uint64
	// changeAt is the entry that must be applied before members can change again.
	changeAt uint64
	// current is set while this node has kept up with a leader since it last caught up.
	current, everCurrent, probing bool
	reads                         reads
	leader                        Member // the last one that was ready
	leaderChanges                 int
	handingOver                   bool
	promoteAt                     uint64 // what a learner must have by the next look
	// feeding holds, for each peer that is sent a snapshot, the index of that.
	feeding map[uint64]uint64
	// installing is the index of the snapshot that Raft has accepted last.
	installing uint64
	// proposal is the data of the entry that is being proposed.
	proposal []byte
	// stalled counts the ticks for which the log has stood short of what is committed.
	stalled int
	// full holds the peers whose disks are nearly full, by their last word.
	full map[uint64]bool
}

// Open readies the node whose checkpoint log has loaded, founding a cluster if the
// folder is not in one. The engine has not started.
func Open(o Options) (_ *Replica, err error) {
	cfg := o.Engine.Config()
	r := &Replica{
		id: uint64(cfg.RaftID), engine: o.Engine, log: o.Log, logger: o.Engine.Logger, hooks: o.Hooks,
		self: Member{ID: uint64(cfg.RaftID), Address: cfg.Self().Address, ClientAddress: o.ClientAddress},
		tick: time.Duration(cfg.RaftElectionMs) * time.Millisecond / electionTicks,
		file: &stateFile{fs: o.FS, dir: cfg.Dir, writing: make(chan struct{}, 1)},
		done: make(chan struct{}), feeding: map[uint64]uint64{},
		contacts: contacts{clientAddresses: map[uint64]string{}, foreign: map[uint64]bool{}},
		reads:    newReads(), full: map[uint64]bool{},
	}
	r.changed.L = &r.mu
	r.writes.init()
	r.applies.init()
	credentials, err := peer.Credentials(&cfg.Cluster)
	for _, p := range cfg.RaftPeers {
		err = cmp.Or(err, peer.Permit(credentials, p.Address))
	}
	if err != nil {
		return nil, err
	}
	r.transport, err = peer.Listen(r.self.Address, peer.Options{
		Network: cmp.Or[peer.Network](o.Network, peer.TCP{}), Credentials: credentials, Logger: r.logger, Beat: heartbeatTicks * r.tick,
	})
	if err != nil {
		return nil, fmt.Errorf("raft-peers: %w", err)
	}
	if err = r.openFolder(); err == nil {
		err = r.startRaft()
	}
	if err != nil {
		r.transport.Close()
		return nil, err
	}
	o.Log.Serve(r)
	return r, nil
}

func (r *Replica) startRaft() (err error) {
	start := r.log.Records().Start()
	r.applied, r.appliedTerm, r.last = start.Index, start.Term, r.log.Last()
	r.storage = storage{replica: r, log: r.log.Records(), cut: start.Index, written: r.last}
	saved := r.file.read()
	if r.term, r.commit = saved.Term, max(saved.Commit, start.Index); r.commit > r.last {
		return vfs.Damaged(r.file.path(), 0, "entry %d is committed, but the log ends at %d", r.commit, r.last)
	}
	r.raft, err = raft.NewRawNode(&raft.Config{
		ID: r.id, ElectionTick: electionTicks, HeartbeatTick: heartbeatTicks,
		Storage: &r.storage, Applied: r.applied, AsyncStorageWrites: true,
		MaxSizePerMsg: messageBytes, MaxCommittedSizePerReady: applyingBytes,
		MaxInflightMsgs: inflight, MaxInflightBytes: windowBytes,
		CheckQuorum: true, PreVote: true, ReadOnlyOption: raft.ReadOnlySafe,
		DisableProposalForwarding: true, StepDownOnRemoval: true, Logger: raftLogger{r.logger},
	})
	return err
}

// Start joins the other nodes, once the engine has started. It returns when the
// entries known to be committed are applied, and a lone voter leads.
func (r *Replica) Start() error {
	r.running.Go(func() { r.writes.run(r.done) })
	r.running.Go(func() { r.applies.run(r.done) })
	r.mu.Lock()
	defer r.mu.Unlock()
	commit := r.commit
	r.step(func() {})
	if !r.await(func() bool { return r.applied >= commit }) {
		return r.err
	}
	if r.members().hasDismissed(r.id) {
		return r.errRetired()
	}
	r.started = true
	r.transport.Start(r)
	r.engine.Clock.AfterFunc(r.tick, r.onTick)
	r.connect()
	if voters := r.members().voters(); len(voters) == 1 && voters[0] == r.id {
		r.step(func() { _ = r.raft.Campaign() }) // it cannot be dropped
		r.await(func() bool { return r.appliedTerm == r.term && r.serving != 0 })
	}
	return r.err
}

var errClosed = errors.New("the node has stopped")

// Close leaves the cluster, before the engine stops. Unless clean is set, it does
// so as a crash would.
func (r *Replica) Close(clean bool) error {
	if r.engine.Interrupt(); clean {
		r.handOver()
	}
	r.mu.Lock()
	clean = clean && r.err == nil
	r.stop(errClosed)
	r.mu.Unlock()
	r.transport.Close()
	if r.running.Wait(); clean {
		return r.saveCommit()
	}
	return nil
}

// stop ends the replica for good. The caller holds mu.
func (r *Replica) stop(cause error) {
	if r.err != nil {
		return
	}
	r.engine.Interrupt()
	r.err, r.serving = cause, 0
	close(r.done)
	r.changed.Broadcast()
	if !errors.Is(cause, errClosed) && !errors.Is(cause, engine.ErrStopping) {
		go r.hooks.Failed(cause)
	}
}

// check stops the replica if err is not nil, and reports whether it is.
func (r *Replica) check(err error) (ok bool) {
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.stop(err)
	}
	return err == nil
}

// await returns true once done does, or false once the replica has stopped. The
// caller holds mu.
func (r *Replica) await(done func() bool) bool {
	for r.err == nil && !done() {
		r.changed.Wait()
	}
	return r.err == nil
}

// awaitFor is await that also gives up after so many election timeouts.
func (r *Replica) awaitFor(timeouts int, done func() bool) bool {
	deadline := r.ticks + timeouts*electionTicks
	return r.await(func() bool { return r.ticks >= deadline || done() }) && done()
}

// inBackground runs f on a goroutine that Close waits for. The caller holds mu.
func (r *Replica) inBackground(f func()) {
	if r.err == nil {
		r.running.Go(f)
	}
}
