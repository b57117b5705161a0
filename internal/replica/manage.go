package replica

import (
	"cmp"
	"slices"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/peer"
	"github.com/millrace-mq/millrace/internal/resp"
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// The exported methods here wait for the cluster, so they are called from outside
// the executor. Their errors are replies.

// Add makes a node a learner. The leader makes it a voter once it has caught up.
func (r *Replica) Add(p config.Peer) error {
	if err := peer.Permit(r.transport.Credentials, p.Address); err != nil {
		return err
	}
	return r.change(pb.ConfChangeAddLearnerNode, p.ID, p.Address, func(m membership) error {
		if _, taken := m.find(p.ID); taken || slices.Contains(m.Retired, p.ID) {
			return resp.Errorf("ERR ID %d has been used in this cluster before: choose a new one", p.ID)
		}
		if i := slices.IndexFunc(m.Members, func(s seat) bool { return s.Address == p.Address }); i >= 0 {
			return resp.Errorf("ERR node %d has that address: remove it first", m.Members[i].ID)
		}
		return nil
	})
}

// Remove takes a node out of the cluster for good. It may be the leader.
func (r *Replica) Remove(id uint64) error {
	check := func(m membership) error {
		if _, ok := m.find(id); !ok {
			return errNoMember(id)
		}
		rest := slices.DeleteFunc(m.voters(), func(voter uint64) bool { return voter == id })
		if up := slices.DeleteFunc(slices.Clone(rest), func(id uint64) bool { return !r.connected(id) }); len(up) <= len(rest)/2 {
			return resp.Errorf("ERR without node %d, the voters that are up would not be a majority", id)
		}
		return nil
	}
	// Drained, the node that leaves has no entry that would cost the others its vote.
	return r.drained(func() error { return r.change(pb.ConfChangeRemoveNode, id, "", check) })
}

func errNoMember(id uint64) error { return resp.Errorf("ERR node %d is not a member", id) }

// leads returns nil if this node leads, once any election of it has been seen through.
func (r *Replica) leads() error {
	if r.awaitFor(patience, func() bool { return r.serving != 0 || r.refusal() != nil }); r.serving != 0 {
		return nil
	}
	return cmp.Or[error](r.refusal(), engine.ErrDeposed)
}

// change commits one change of members, after any other, if check then allows it.
func (r *Replica) change(kind pb.ConfChangeType, id uint64, address string, check func(membership) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.leads(); err != nil {
		return err
	}
	term := r.serving
	settled := func() bool { return r.canChange() || r.serving != term }
	if r.await(settled); r.serving != term {
		return engine.ErrDeposed
	}
	if err := check(r.members()); err != nil {
		return err
	}
	if r.propose(kind, id, address) != nil {
		return resp.Error("TRYAGAIN the leader is handing over")
	}
	index := r.changeAt
	r.await(func() bool { return r.applied >= index || r.serving != term })
	if r.membersAt(index).Since != index || r.log.Records().After(index).Term != term {
		return resp.Error("CLUSTERDOWN the leader has changed: see RAFT STATUS for whether the members have")
	}
	return nil
}

// canChange reports whether Raft knows the last change to be applied. Until then
// it would silently make an empty entry of the next.
func (r *Replica) canChange() bool { return r.raft.BasicStatus().Applied >= r.changeAt }

func (r *Replica) propose(kind pb.ConfChangeType, id uint64, address string) error {
	err := errClosed
	r.step(func() {
		err = r.raft.ProposeConfChange(&pb.ConfChange{Type: kind.Enum(), NodeId: new(id), Context: []byte(address)})
	})
	if err == nil {
		r.changeAt = r.last
	}
	return err
}

// promoteLearner gives the vote to a learner that has all that was committed at
// the last look, so that it cannot hold up a majority.
func (r *Replica) promoteLearner() {
	needs := r.promoteAt
	if r.promoteAt = r.commit; r.serving == 0 || !r.canChange() || r.handingOver {
		return
	}
	for _, s := range r.members().Members {
		if p := r.progress(s.ID); s.Learner && p.State == tracker.StateReplicate && p.Match >= max(needs, r.changeAt) && r.connected(s.ID) {
			_ = r.propose(pb.ConfChangeAddNode, s.ID, s.Address) // or else at the next look
			return
		}
	}
}

func (r *Replica) progress(id uint64) (found tracker.Progress) {
	r.raft.WithProgress(func(other uint64, _ raft.ProgressType, p tracker.Progress) {
		if other == id {
			found = p
		}
	})
	return found
}

// drained runs stepDown while the engine has nothing uncommitted, so that it need
// not reload its data and no client is left in doubt of a write.
func (r *Replica) drained(stepDown func() error) error {
	r.mu.Lock()
	err := r.leads()
	if err == nil && r.handingOver {
		err = resp.Error("TRYAGAIN the leader is handing over")
	}
	r.handingOver = r.handingOver || err == nil
	r.mu.Unlock()
	if err != nil {
		return err
	}
	resume, err := r.engine.Drain()
	if err == nil {
		err = stepDown()
	}
	r.mu.Lock()
	r.handingOver = false
	stillLeads := r.serving != 0
	r.mu.Unlock()
	if stillLeads {
		resume()
	}
	return err
}

// Transfer makes another voter the leader, and returns once it takes writes.
func (r *Replica) Transfer(id uint64) error {
	r.mu.Lock()
	err := r.leads()
	switch s, ok := r.members().find(id); {
	case err != nil:
	case !ok:
		err = errNoMember(id)
	case s.Learner:
		err = resp.Errorf("ERR node %d is still catching up", id)
	case !r.connected(id):
		err = resp.Errorf("ERR node %d is not connected", id)
	}
	r.mu.Unlock()
	if err != nil || id == r.id {
		return err
	}
	return r.drained(func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		term := r.serving
		r.step(func() { r.raft.TransferLeader(id) })
		// Raft gives a transfer up after one election timeout.
		r.await(func() bool { return r.serving != term || r.raft.BasicStatus().LeadTransferee == 0 })
		// Once an entry of the new term is applied, the engine has closed its clients.
		settled := func() bool { return r.ready() != 0 && r.appliedTerm == r.term }
		if r.serving == term || !r.awaitFor(patience, settled) || r.ready() != id {
			return resp.Errorf("ERR node %d did not take over", id)
		}
		return nil
	})
}

// TakeOver has a follower ask its leader for the lead, and returns once it takes writes.
func (r *Replica) TakeOver() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch s, _ := r.members().find(r.id); {
	case r.lead() == 0:
		return r.leaderless()
	case s.Learner:
		return resp.Errorf("ERR node %d is still catching up", r.id)
	}
	r.step(func() { r.raft.TransferLeader(r.id) }) // a leader ignores it
	if !r.awaitFor(patience, func() bool { return r.ready() == r.id }) {
		return resp.Errorf("ERR node %d did not take over", r.id)
	}
	return nil
}

// heir returns the connected voter that is furthest on, or 0.
func (r *Replica) heir() (heir uint64) {
	for _, id := range r.members().voters() {
		if id != r.id && r.connected(id) && (heir == 0 || r.progress(id).Match > r.progress(heir).Match) {
			heir = id
		}
	}
	return heir
}

// handOver has a leader that is about to stop pass the lead on, or at least
// answer the writes that it has taken.
func (r *Replica) handOver() {
	r.mu.Lock()
	leads, heir := r.serving != 0, r.heir()
	r.mu.Unlock()
	if leads && heir != 0 {
		if err := r.Transfer(heir); err != nil {
			r.logger.Warn("could not hand over", "error", err)
		}
	} else if leads {
		_, _ = r.engine.Drain() // clients whose writes are in doubt are closed
	}
}
