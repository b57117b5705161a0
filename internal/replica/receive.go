package replica

import pb "go.etcd.io/raft/v3/raftpb"

// Receive implements [peer.Handler].
func (r *Replica) Receive(m *pb.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.wellFormed(m) || m.GetType() == pb.MsgApp && !r.canTake(m.GetEntries()) {
		return
	}
	if m.GetType() == pb.MsgTransferLeader { // Raft would not drain first
		if m.GetTerm() == r.serving && !r.handingOver {
			r.inBackground(func() { _ = r.Transfer(m.GetFrom()) }) // the asker sees what came of it
		}
		return
	}
	if m.GetType() == pb.MsgHeartbeatResp {
		r.full[m.GetFrom()] = m.GetReject()
	}
	r.step(func() { _ = r.raft.Step(m) }) // Raft refuses answers from a node that has left
	if m.GetFrom() == r.soft.Lead && m.GetTerm() == r.term {
		r.heard = r.ticks
	}
}

// wellFormed reports whether a node could have sent m. Raft takes that on trust.
// Proposals are never forwarded, and a snapshot comes another way, with its data.
func (r *Replica) wellFormed(m *pb.Message) bool {
	if m.GetTerm() == 0 { // which Raft takes for one of its own
		return m.GetType() == pb.MsgReadIndex && len(m.GetEntries()) == 1
	}
	switch m.GetType() {
	case pb.MsgApp:
		index, term := m.GetIndex(), max(m.GetLogTerm(), 1)
		for _, e := range m.GetEntries() {
			if index++; e.GetIndex() != index || e.GetTerm() < term || e.GetTerm() > m.GetTerm() {
				return false
			}
			term = e.GetTerm()
		}
		return true
	case pb.MsgAppResp:
		return m.GetIndex() <= r.last || m.GetTerm() != r.term
	case pb.MsgHeartbeatResp:
		const contextBytes = 8
		return len(m.GetContext()) == 0 || len(m.GetContext()) == contextBytes
	case pb.MsgHeartbeat, pb.MsgVote, pb.MsgVoteResp, pb.MsgPreVote, pb.MsgPreVoteResp,
		pb.MsgTimeoutNow, pb.MsgTransferLeader, pb.MsgReadIndexResp:
		return true
	default:
		return false
	}
}
