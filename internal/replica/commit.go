package replica

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"

	"github.com/millrace-mq/millrace/internal/ds/bulk"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/resp"
	"go.etcd.io/raft/v3"
)

const (
	errNoMajority = resp.Error("CLUSTERDOWN no leader: this node cannot reach a majority of its cluster")
	errNotAdded   = resp.Error("CLUSTERDOWN this node is not a member yet: run RAFT ADD on the leader")

	// patience is how many election timeouts a failover is given.
	patience = 4
	// catchUpPatience is how many a read waits for a follower that is behind.
	catchUpPatience = 10
)

// An entry of effects begins with the term that executed them.
const stampBytes = 8

// Last implements [engine.Log].
func (r *Replica) Last() uint64 { return r.log.Records().Start().Index }

// Commit implements [engine.Cluster].
func (r *Replica) Commit(effects []byte) (position uint64, err error) {
	var data []byte
	if len(effects) > 0 {
		data = bulk.Append(make([]byte, stampBytes, stampBytes+len(effects)), effects)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	term := r.serving
	deposed := func() bool { return term == 0 || r.serving != term }
	if data == nil {
		if _, ok := r.readIndex(deposed); !ok || deposed() {
			return 0, engine.ErrDeposed
		}
		return r.applied, nil
	}
	binary.LittleEndian.PutUint64(data, term)
	// Raft drops proposals during a transfer, which either fails or deposes.
	for err = raft.ErrProposalDropped; err != nil; {
		if deposed() {
			return 0, engine.ErrDeposed
		}
		// Raft copies a proposal, and no heartbeat leaves meanwhile. So it gets only as
		// much as its flow control looks at, and observe gives the entry the whole.
		r.proposal = data
		r.step(func() { err = r.raft.Propose(data[:min(len(data), windowBytes)]) })
		if r.proposal = nil; err != nil && r.err == nil {
			r.changed.Wait()
		}
	}
	index := r.last
	// Only an entry of this term can be applied at index before the engine follows.
	if r.await(func() bool { return r.applied >= index || deposed() }); r.applied < index || r.appliedTerm != term {
		return 0, engine.ErrDeposed
	}
	return index, nil
}

// reads matches Raft's answers to the requests for a read index.
type reads struct {
	// process keeps a late answer to an earlier process from passing for this one's.
	process         uint64
	asked, answered uint64
	index, term     uint64 // of the newest answer
}

func newReads() reads { return reads{process: rand.Uint64()} }

func (q *reads) request() []byte {
	q.asked++
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, q.process), q.asked)
}

func (q *reads) answer(s raft.ReadState, term uint64) {
	if ctx := s.RequestCtx; len(ctx) == 16 && binary.LittleEndian.Uint64(ctx) == q.process {
		if number := binary.LittleEndian.Uint64(ctx[8:]); number > q.answered {
			q.answered, q.index, q.term = number, s.Index, term
		}
	}
}

// readIndex has a majority confirm a leader, after this call began. Requests can
// vanish, so it asks again until it has an answer or giveUp says to. The caller
// holds mu.
func (r *Replica) readIndex(giveUp func() bool) (answer reads, ok bool) {
	first := r.reads.asked + 1
	for r.reads.answered < first {
		if r.err != nil || giveUp() {
			return answer, false
		}
		leader, retryAt := r.soft.Lead, r.ticks+2*heartbeatTicks
		r.step(func() { r.raft.ReadIndex(r.reads.request()) })
		r.await(func() bool {
			return r.reads.answered >= first || r.soft.Lead != leader || r.ticks >= retryAt || giveUp()
		})
	}
	return r.reads, true
}

// CatchUp implements [engine.Cluster].
func (r *Replica) CatchUp() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	deadline := r.ticks + catchUpPatience*electionTicks
	answer, ok := r.readIndex(func() bool { return r.cutOff() || r.ticks >= deadline })
	if !ok {
		return r.leaderless()
	}
	// A lone voter answers before it has committed in its term, so wait for that too.
	if !r.awaitFor(catchUpPatience, func() bool { return r.applied >= answer.index && r.appliedTerm >= answer.term }) {
		return engine.ErrLoading
	}
	r.current, r.everCurrent = true, true
	return nil
}

// cutOff reports whether there has been no leader for longer than a failover takes.
func (r *Replica) cutOff() bool { return r.ticks-r.heard > patience*electionTicks }

// lead returns the leader that this node is hearing from, or 0.
func (r *Replica) lead() uint64 {
	if r.err != nil || r.soft.RaftState != raft.StateLeader && r.ticks-r.heard > electionTicks {
		return 0
	}
	return r.soft.Lead
}

func (r *Replica) leaderless() error {
	if len(r.members().Members) == 0 {
		return errNotAdded
	}
	return errNoMajority
}

// keepCurrent notices that the node has been cut off, and that it has caught up.
func (r *Replica) keepCurrent() {
	switch {
	case r.current && r.cutOff():
		r.current = false
		r.logger.Warn("this node cannot reach a majority of its cluster")
		r.applies.add(r.engine.FallBehind)
	case !r.current && !r.probing && r.lead() != 0:
		r.probing = true
		r.inBackground(func() {
			_ = r.CatchUp() // the next tick tries again
			r.mu.Lock()
			defer r.mu.Unlock()
			r.probing = false
		})
	}
}

// Refusal implements [engine.Cluster].
func (r *Replica) Refusal() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refusal()
}

func (r *Replica) refusal() error {
	switch r.lead() {
	case 0:
		return r.leaderless()
	case r.id:
		if r.serving == 0 && r.appliedTerm == r.term { // see capture
			return errNoMajority
		}
		return nil
	}
	return resp.Error("READONLY You can't write against a read only replica.")
}

// UsersChanged implements [engine.Cluster]. It has the next start replay as far as
// the change before it lets anyone sign in.
func (r *Replica) UsersChanged() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inBackground(func() {
		if err := r.CatchUp(); !errors.Is(err, errNoMajority) {
			r.check(r.saveCommit())
		}
	})
}

func (r *Replica) saveCommit() error {
	r.mu.Lock()
	applied := r.applied
	r.mu.Unlock()
	return r.file.commit(applied)
}
