package replica

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/peer"
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// sendSnapshot streams the leader's data to a peer that the log cannot serve.
func (r *Replica) sendSnapshot(m *pb.Message) {
	to, status := m.GetTo(), raft.SnapshotFinish
	if err := r.streamSnapshot(m); err != nil {
		r.logger.Warn("could not send a snapshot", "to", to, "error", err)
		status = raft.SnapshotFailure
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if status == raft.SnapshotFailure {
		delete(r.feeding, to)
		r.awaitFor(1, func() bool { return false }) // Raft would try again at once
	}
	r.step(func() { r.raft.ReportSnapshot(to, status) })
}

// capture waits for the engine's writes to be committed, which they cannot be if
// the majority needs the peer that needs the snapshot. Then the engine drops them
// and follows, though Raft still leads, until it has applied them from the log.
func (r *Replica) capture() (*keyspace.Snapshot, uint64, error) {
	captured := false
	r.mu.Lock()
	r.inBackground(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for !captured && r.err == nil {
			commit := r.commit
			if !r.awaitFor(patience, func() bool { return captured || r.commit != commit }) && r.serving != 0 && commit < r.last {
				r.stopServing()
			}
		}
	})
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		captured = true
	}()
	return r.engine.Snapshot()
}

func (r *Replica) streamSnapshot(m *pb.Message) error {
	snapshot, index, err := r.capture()
	if err != nil {
		return err
	}
	release := sync.OnceFunc(snapshot.Release)
	defer release()
	r.mu.Lock()
	members, mark := r.membersAt(index), r.log.Records().After(index)
	r.mu.Unlock()
	if mark.Index != index {
		return errors.New("the log has moved on")
	}
	r.logger.Info("sending a snapshot", "to", m.GetTo(), "index", index)
	return r.transport.SendSnapshot(&pb.Message{
		Type: m.Type, From: m.From, To: m.To, Term: m.Term,
		Snapshot: &pb.Snapshot{
			Data:     members.encode(),
			Metadata: &pb.SnapshotMetadata{Index: new(index), Term: new(mark.Term), ConfState: members.confState()},
		},
	}, func(emit func([]byte) error) error {
		defer release() // it keeps dead files, and the peer may never answer
		return snapshot.Dump(emit)
	})
}

// ReceiveSnapshot implements [peer.Handler].
func (r *Replica) ReceiveSnapshot(m *pb.Message, effects peer.Dump) error {
	if meta := m.GetSnapshot().GetMetadata(); meta.GetTerm() == 0 || meta.GetTerm() > m.GetTerm() {
		return errors.New("the snapshot is malformed")
	}
	outcome := make(chan error, 1)
	r.applies.add(func() { outcome <- r.receiveSnapshot(m, effects) })
	select {
	case err := <-outcome:
		return err
	case <-r.done:
		return errClosed
	}
}

// receiveSnapshot builds the new data in the place of the old, but leaves the
// folder's checkpoint and log alone until all has come and Raft has accepted it.
// So the node never forgets an entry that it has acknowledged.
func (r *Replica) receiveSnapshot(m *pb.Message, effects peer.Dump) error {
	meta := m.GetSnapshot().GetMetadata()
	index := meta.GetIndex()
	r.mu.Lock()
	needless := index <= r.commit || m.GetTerm() < r.term
	if needless {
		r.step(func() { _ = r.raft.Step(m) }) // Raft answers with how far this node is
	}
	r.mu.Unlock()
	if needless || r.leading {
		return nil
	}

	began := time.Now()
	r.logger.Info("receiving a snapshot", "from", m.GetFrom(), "index", index)
	defer r.log.Hold()()
	r.engine.BeginLoading()
	err := r.log.Receive(effects)
	r.mu.Lock()
	if r.current = false; err == nil {
		r.step(func() { _ = r.raft.Step(m) }) // what Raft made of it shows below
	}
	installed := r.installing == index && r.await(func() bool { return r.applied >= index })
	r.mu.Unlock()
	if !installed {
		r.logger.Warn("gave up a snapshot", "error", err)
		r.reload()
		return err
	}
	r.logger.Info("installed the snapshot", "took", time.Since(began).Round(time.Millisecond))
	r.check(r.engine.EndLoading(index, nil))
	return nil
}

// install runs on the worker that writes, while receiveSnapshot waits.
func (r *Replica) install(s *pb.Snapshot) error {
	index, term := s.GetMetadata().GetIndex(), s.GetMetadata().GetTerm()
	var members membership
	if err := json.Unmarshal(s.GetData(), &members); err != nil {
		return fmt.Errorf("a snapshot's members: %w", err)
	}
	if err := r.log.Restart(index, term, members.encode()); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.storage.cut, r.storage.written, r.storage.recent, r.storage.bytes = index, index, nil, 0
	r.applied, r.appliedTerm, r.memberships = index, term, []membership{members}
	r.connect()
	r.changed.Broadcast()
	return nil
}
