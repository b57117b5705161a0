package replica

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// membership is who is in the cluster, from one entry of the log on.
type membership struct {
	Since   uint64
	Members []seat // in order of ID
	// Retired holds the IDs that have been removed, never to return.
	Retired []uint64
}

type seat struct {
	ID      uint64
	Address string
	Learner bool
}

func (m membership) encode() []byte {
	data, _ := json.Marshal(m) // plain fields cannot fail
	return data
}

func (m membership) find(id uint64) (seat, bool) {
	if i := slices.IndexFunc(m.Members, func(s seat) bool { return s.ID == id }); i >= 0 {
		return m.Members[i], true
	}
	return seat{}, false
}

func (m membership) ids(learners bool) (ids []uint64) {
	for _, s := range m.Members {
		if s.Learner == learners {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func (m membership) voters() []uint64 { return m.ids(false) }

// hasDismissed reports whether a node has been removed, and may go. The last voter
// but one may not, until the last has said that it knows: that may take its vote.
func (m membership) hasDismissed(id uint64) bool {
	return slices.Contains(m.Retired, id) && len(m.voters()) > 1
}

func (m membership) confState() *pb.ConfState {
	return &pb.ConfState{Voters: m.voters(), Learners: m.ids(true)}
}

// with returns the membership after the change at index, whose context is an address.
func (m membership) with(index uint64, change *pb.ConfChange) membership {
	id := change.GetNodeId()
	m.Since, m.Members = index, slices.DeleteFunc(slices.Clone(m.Members), func(s seat) bool { return s.ID == id })
	if change.GetType() == pb.ConfChangeRemoveNode {
		m.Retired = append(slices.Clip(m.Retired), id)
		return m
	}
	m.Members = append(m.Members, seat{id, string(change.GetContext()), change.GetType() == pb.ConfChangeAddLearnerNode})
	slices.SortFunc(m.Members, func(a, b seat) int { return cmp.Compare(a.ID, b.ID) })
	return m
}

// members returns the newest membership. The caller holds mu.
func (r *Replica) members() membership { return r.memberships[len(r.memberships)-1] }

func (r *Replica) membersAt(index uint64) membership {
	i := len(r.memberships) - 1
	for i > 0 && r.memberships[i].Since > index {
		i--
	}
	return r.memberships[i]
}

// Describe implements [persist.Replica].
func (r *Replica) Describe(index uint64) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.membersAt(index).encode()
}

// applyChange first saves that the change is committed. A node that forgot two
// changes in a restart could count votes by a majority that no longer overlaps.
func (r *Replica) applyChange(e *pb.Entry) error {
	change := new(pb.ConfChange)
	if err := cmp.Or(proto.Unmarshal(e.GetData(), change), r.file.commit(e.GetIndex())); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.memberships = append(r.memberships, r.members().with(e.GetIndex(), change))
	r.step(func() { r.raft.ApplyConfChange(change) })
	if r.current {
		r.logger.Info("the members have changed", "voters", r.members().voters(), "learners", r.members().ids(true))
	}
	if r.started {
		r.connect()
	}
	return nil
}

// connect has the transport follow the membership. The caller holds mu.
func (r *Replica) connect() {
	members := r.members()
	for _, s := range members.Members {
		if s.ID != r.id {
			r.transport.Connect(s.ID, s.Address)
		}
	}
	if len(members.Members) == 0 { // to be told if this ID is taken
		for _, p := range r.engine.Config().RaftPeers {
			if p.ID != r.id {
				r.transport.Connect(p.ID, p.Address)
			}
		}
	}
	// A node that has been removed is given time to hear of it, and to reply.
	r.inBackground(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.awaitFor(1, func() bool { return len(members.Retired) == 0 })
		for _, id := range members.Retired {
			r.transport.Disconnect(id)
		}
		if members.hasDismissed(r.id) {
			r.stop(r.errRetired())
		} else if slices.Contains(members.Retired, r.id) {
			r.transport.Disconnect(members.voters()[0]) // to be greeted anew
			r.connect()
		}
	})
}

func (r *Replica) errRetired() error {
	return fmt.Errorf("node %d has been removed from its cluster, and an ID is never used again: "+
		"join with a new raft-id and an empty folder", r.id)
}
