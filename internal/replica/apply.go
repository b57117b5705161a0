package replica

import (
	"encoding/binary"
	"fmt"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/persist"
	"github.com/millrace-mq/millrace/internal/wal"
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// The functions here run on the worker that applies, which alone changes the
// engine's role.

// effectsOf returns what an entry does to the keyspace. Effects that another term
// executed would rest on data that the log does not hold, so every node skips them.
func effectsOf(e *pb.Entry) []byte {
	data := e.GetData()
	if e.GetType() != pb.EntryNormal || len(data) < stampBytes || binary.LittleEndian.Uint64(data) != e.GetTerm() {
		return nil
	}
	return data[stampBytes:]
}

func (r *Replica) applyEntries(m *pb.Message) {
	entries := m.GetEntries()
	for i, e := range entries {
		r.mu.Lock()
		// A snapshot may have overtaken the entry.
		live, overtaken := r.current, e.GetIndex() <= r.applied
		r.mu.Unlock()
		if !overtaken && !r.check(r.applyEntry(e, live)) {
			return
		}
		r.mu.Lock()
		if !overtaken {
			r.applied, r.appliedTerm = e.GetIndex(), e.GetTerm()
		}
		if i == len(entries)-1 {
			r.storage.trim(r.applied)
			r.respond(m)
		}
		leader, isNew := r.noteLeader()
		r.changed.Broadcast()
		r.mu.Unlock()
		if isNew {
			r.logger.Info("the cluster has a new leader", "id", leader.ID, "term", e.GetTerm(), "client_address", leader.ClientAddress)
			r.hooks.LeaderChanged()
		}
	}
}

func (r *Replica) applyEntry(e *pb.Entry, live bool) error {
	if e.GetType() == pb.EntryConfChange {
		if err := r.applyChange(e); err != nil {
			return err
		}
	}
	if r.leading { // the engine made this entry, and has its effects
		return nil
	}
	if err := r.engine.Apply(e.GetIndex(), effectsOf(e), live); err != nil {
		return fmt.Errorf("entry %d of the cluster's log: %w", e.GetIndex(), err)
	}
	r.mu.Lock()
	if r.leading = r.soft.RaftState == raft.StateLeader && e.GetTerm() == r.term && e.GetIndex() == r.last && r.err == nil; r.leading {
		r.serving, r.changeAt, r.current, r.everCurrent = r.term, e.GetIndex(), true, true
		clear(r.feeding)
	}
	r.mu.Unlock()
	if r.leading {
		r.engine.Lead(r.hooks.Promoted)
	}
	return nil
}

// noteLeader returns the last leader and the present one, if that is ready.
func (r *Replica) noteLeader() (leader Member, isNew bool) {
	id := r.soft.Lead
	if isNew = id != 0 && id != r.leader.ID && r.appliedTerm == r.term; isNew {
		r.leader = r.member(id)
		r.leaderChanges++
	}
	return r.leader, isNew
}

// follow comes after every entry that was committed while the engine led, and
// before any other.
func (r *Replica) follow() {
	r.leading = false
	r.logger.Info("this node no longer leads")
	if r.engine.Follow() {
		r.logger.Warn("dropping the writes that were not committed, and reloading the data")
		defer r.log.Hold()()
		r.reload()
	}
}

// reload ends the engine's loading with the node's own checkpoint and log.
func (r *Replica) reload() {
	r.mu.Lock()
	applied, err := r.applied, r.err
	r.mu.Unlock()
	var index uint64
	if err == nil {
		index, err = r.log.Reload()
	}
	if err == nil {
		err = replay(r.log.Records(), index, applied, func(effects []byte) error {
			return r.engine.Load(func(tx *keyspace.Tx) error { return tx.Replay(effects) })
		})
	}
	r.check(r.engine.EndLoading(applied, err))
}

// ReplayAll applies all of a node's log to the checkpoint in tx, for reading its
// folder offline. The last entries may not have been committed.
func ReplayAll(log *persist.Log, tx *keyspace.Tx) error {
	return replay(log.Records(), log.Records().Start().Index, log.Last(), tx.Replay)
}

func replay(log *wal.Log, after, through uint64, apply func(effects []byte) error) error {
	for after < through {
		records, err := log.Read(after+1, through+1)
		if err != nil {
			return err
		}
		for _, record := range records {
			after = record.Index
			if err := apply(effectsOf(entryOf(record))); err != nil {
				return fmt.Errorf("entry %d of the cluster's log: %w", after, err)
			}
		}
	}
	return nil
}
