package replica

import (
	"fmt"
	"runtime/debug"

	"github.com/millrace-mq/millrace/internal/wal"
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// step gives Raft news, and hands out the work that follows. The caller holds mu.
func (r *Replica) step(news func()) {
	if r.err != nil {
		return
	}
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case raftFault:
			r.stop(fmt.Errorf("this node's log contradicts its cluster's, so replace the node: %s", fault))
		default:
			r.stop(fmt.Errorf("raft has failed: %v\n%s", fault, debug.Stack()))
		}
	}()
	for news(); r.raft.HasReady(); {
		rd := r.raft.Ready()
		r.observe(rd)
		var calls []*pb.Message
		for _, m := range rd.Messages {
			if kind := m.GetType(); kind == pb.MsgVote || kind == pb.MsgPreVote {
				calls = append(calls, m)
			} else {
				r.route(m)
			}
		}
		// Raft would call for votes at once, and could win on the others' alone: with
		// a disk that hangs, or in a term that a power cut makes it forget.
		for _, m := range calls {
			r.writes.add(func() { r.transport.Send(m) })
		}
	}
}

func (r *Replica) observe(rd raft.Ready) {
	if !raft.IsEmptyHardState(rd.HardState) {
		r.term, r.commit = rd.GetTerm(), rd.GetCommit()
	}
	if rd.SoftState != nil {
		if r.soft = *rd.SoftState; r.soft.RaftState == raft.StateLeader {
			r.heard = r.ticks
		}
		r.changed.Broadcast()
	}
	if r.serving != 0 && (r.serving != r.term || r.soft.RaftState != raft.StateLeader) {
		r.stopServing()
	}
	if !raft.IsEmptySnap(rd.Snapshot) {
		r.installing = rd.Snapshot.GetMetadata().GetIndex()
		r.last = r.installing
	}
	if n := len(rd.Entries); n > 0 {
		if r.last = rd.Entries[n-1].GetIndex(); r.proposal != nil {
			rd.Entries[n-1].Data = r.proposal
		}
	}
	for _, answer := range rd.ReadStates {
		r.reads.answer(answer, r.term)
		r.changed.Broadcast()
	}
}

func (r *Replica) stopServing() {
	r.serving = 0
	r.changed.Broadcast()
	r.applies.add(r.follow)
}

func (r *Replica) route(m *pb.Message) {
	switch {
	case m.GetTo() == raft.LocalAppendThread:
		r.storage.unwritten += bytesOf(m.GetEntries())
		r.writes.add(func() { r.write(m) })
	case m.GetTo() == raft.LocalApplyThread:
		r.applies.add(func() { r.applyEntries(m) })
	case m.GetTo() == r.id:
		_ = r.raft.Step(m) // an answer that has come too late is of no use
	case m.GetType() == pb.MsgSnap:
		r.feeding[m.GetTo()] = r.applied
		r.inBackground(func() { r.sendSnapshot(m) })
	case m.GetType() == pb.MsgHeartbeatResp:
		m.Reject = new(r.log.Room() != nil) // Raft makes no use of this field here
		r.transport.Send(m)
	case !r.transport.Send(m) && m.GetType() == pb.MsgApp:
		r.raft.ReportUnreachable(m.GetTo())
	}
}

// respond delivers what waited for a worker to finish with m. The caller holds mu.
func (r *Replica) respond(m *pb.Message) {
	r.step(func() {
		for _, response := range m.GetResponses() {
			r.route(response)
		}
	})
}

// write makes m's vote, snapshot and entries durable, in that order. How far the
// log is committed is saved apart, and never ahead of the entries.
func (r *Replica) write(m *pb.Message) {
	var err error
	if m.GetTerm() != 0 {
		err = r.file.vote(m.GetTerm(), m.GetVote())
	}
	if err == nil && !raft.IsEmptySnap(m.GetSnapshot()) {
		err = r.install(m.GetSnapshot())
	}
	if entries := m.GetEntries(); err == nil && len(entries) > 0 {
		records := make([]wal.Record, len(entries))
		for i, e := range entries {
			records[i] = wal.Record{Term: e.GetTerm(), Index: e.GetIndex(), Kind: byte(e.GetType()), Payload: e.GetData()}
		}
		err = r.log.Append(records...)
	}
	if r.check(err) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.storage.remember(m.GetEntries())
		r.stalled = 0
		r.respond(m)
	}
}

// onTick runs on a timer, whatever the executor and the disk are at.
func (r *Replica) onTick() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return
	}
	r.engine.Clock.AfterFunc(r.tick, r.onTick)
	r.ticks++
	r.step(r.raft.Tick)
	if r.soft.RaftState == raft.StateLeader {
		r.heard = r.ticks
	}
	r.keepCurrent()
	r.watchDisks()
	if r.ticks%(electionTicks/4) == 0 {
		r.promoteLearner()
	}
	r.changed.Broadcast()
}
