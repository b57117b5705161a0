package replica

import (
	"cmp"

	"go.etcd.io/raft/v3"
)

// Role is a node's part in the cluster.
type Role string

// The roles. A node is the Leader only once it takes writes.
const (
	Leader    Role = "leader"
	Follower  Role = "follower"
	Candidate Role = "candidate"
	Learner   Role = "learner"
)

// Member is what a node knows of one node, perhaps itself.
type Member struct {
	ID uint64
	// ClientAddress is empty until the two have met.
	Address, ClientAddress string
	Role                   Role
	Connected              bool
	// Match is the last entry that the member is known to have on disk, and Lag how
	// many committed ones it lacks. Only the leader knows them for others; Lag is -1.
	Match uint64
	Lag   int64
}

// Status is a node's view of its cluster.
type Status struct {
	Cluster string
	Self    Member
	// Leader has ID 0 unless there is one that takes writes.
	Leader                      Member
	Term, Commit, Applied, Last uint64
	// LeaderChanges counts the leaders that this process has seen.
	LeaderChanges int
	// Ready is set if the node has a leader and has caught up with it.
	Ready bool
	// Members is in order of ID, and empty while the node waits to be added.
	Members []Member
}

// Status may be called from any goroutine, and by the executor.
func (r *Replica) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := Status{
		Cluster: r.file.read().Cluster, Self: r.member(r.id), Term: r.term, Commit: r.commit, Applied: r.applied, Last: r.last,
		LeaderChanges: r.leaderChanges, Ready: r.current && r.ready() != 0,
	}
	if id := r.ready(); id != 0 {
		s.Leader = r.member(id)
	}
	for _, seat := range r.members().Members {
		s.Members = append(s.Members, r.member(seat.ID))
	}
	return s
}

// ready returns the leader, once it has committed an entry of its own term, or 0.
func (r *Replica) ready() uint64 {
	id := r.lead()
	if id == r.id && (r.appliedTerm != r.term || r.serving == 0) || r.log.Records().After(r.commit).Term != r.term {
		return 0
	}
	return id
}

func (r *Replica) connected(id uint64) bool { return id == r.id || r.transport.Connected(id) }

func (r *Replica) member(id uint64) Member {
	s, seated := r.members().find(id)
	m := Member{ID: id, Address: s.Address, ClientAddress: r.contacts.clientAddresses[id], Role: Follower, Connected: r.connected(id), Lag: -1}
	switch {
	case id == r.ready():
		m.Role = Leader
	case s.Learner || !seated:
		m.Role = Learner
	case id == r.id && r.soft.RaftState != raft.StateFollower:
		m.Role = Candidate
	}
	if id == r.id {
		m.Address, m.ClientAddress, m.Match = cmp.Or(m.Address, r.self.Address), r.self.ClientAddress, r.log.Last()
		m.Lag = int64(r.commit - min(r.commit, r.applied))
	} else if r.soft.RaftState == raft.StateLeader {
		m.Match = r.progress(id).Match
		m.Lag = int64(r.commit - min(r.commit, m.Match))
	}
	return m
}

// Holders counts the other nodes: those that have any committed entry for sure,
// those known to have the one at index, and those that are connected.
func (r *Replica) Holders(index uint64) (sure, known, connected int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.members().Members {
		if s.ID != r.id && r.progress(s.ID).Match >= index {
			known++
		}
		if s.ID != r.id && r.connected(s.ID) {
			connected++
		}
	}
	return len(r.members().voters()) / 2, known, connected
}
