package replica

import (
	"github.com/millrace-mq/millrace/internal/wal"
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

// recentBytes is how much of the log's end is also kept in memory.
const recentBytes = 8 << 20

// storage is the node's log as a raft.Storage. It is used under the replica's mu.
type storage struct {
	replica *Replica
	log     *wal.Log
	// cut is the last entry that Raft may not ask for. It rises before the log is cut.
	cut uint64
	// written is the last entry that has been synced, and unwritten the size of
	// those that wait for that.
	written   uint64
	unwritten int
	recent    []*pb.Entry
	bytes     int
	// huge is an entry that has been read back for a peer.
	huge     *pb.Entry
	fetching bool
}

func entryBytes(e *pb.Entry) int {
	const overhead = 128
	return overhead + len(e.GetData())
}

func bytesOf(entries []*pb.Entry) (bytes int) {
	for _, e := range entries {
		bytes += entryBytes(e)
	}
	return bytes
}

// remember notes entries that have just been appended.
func (s *storage) remember(entries []*pb.Entry) {
	if len(entries) == 0 {
		return
	}
	for n := len(s.recent); n > 0 && s.recent[n-1].GetIndex() >= entries[0].GetIndex(); n-- {
		s.bytes -= entryBytes(s.recent[n-1])
		s.recent[n-1], s.recent = nil, s.recent[:n-1]
	}
	bytes := bytesOf(entries)
	s.recent, s.bytes = append(s.recent, entries...), s.bytes+bytes
	s.written, s.unwritten = entries[len(entries)-1].GetIndex(), s.unwritten-bytes
}

// trim forgets old entries. A huge one stays until it is applied, since reading
// it back would hold up the heartbeats.
func (s *storage) trim(applied uint64) {
	for s.bytes > recentBytes && s.recent[0].GetIndex() <= applied {
		s.bytes -= entryBytes(s.recent[0])
		s.recent[0], s.recent = nil, s.recent[1:]
	}
}

func (s *storage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	r := s.replica
	return &pb.HardState{Term: new(r.term), Vote: new(r.file.read().Vote), Commit: new(r.commit)}, r.members().confState(), nil
}

func (s *storage) FirstIndex() (uint64, error) { return s.cut + 1, nil }

func (s *storage) LastIndex() (uint64, error) { return s.log.End().Index, nil }

func (s *storage) Term(index uint64) (uint64, error) {
	switch mark := s.log.After(index); {
	case index < s.cut || index < mark.Index:
		return 0, raft.ErrCompacted
	case index > mark.Index:
		return 0, raft.ErrUnavailable
	default:
		return mark.Term, nil
	}
}

func (s *storage) Entries(lo, hi, maxBytes uint64) ([]*pb.Entry, error) {
	if lo <= s.cut {
		return nil, raft.ErrCompacted
	}
	var entries []*pb.Entry
	switch n, r := len(s.recent), s.replica; {
	case n > 0 && lo >= s.recent[0].GetIndex() && hi-1 <= s.recent[n-1].GetIndex():
		first := s.recent[0].GetIndex()
		entries = s.recent[lo-first : hi-first]
	case r.serving != 0 && lo <= r.applied && s.log.After(lo).Position-s.log.After(lo-1).Position > recentBytes:
		return s.fetch(lo), nil // it is applied, so it is for a peer
	default:
		records, err := s.log.Read(lo, hi)
		if err != nil {
			r.stop(err)
			return nil, err
		}
		for _, record := range records {
			entries = append(entries, entryOf(record))
		}
	}
	n := 1
	for bytes := entryBytes(entries[0]); n < len(entries); n++ {
		if bytes += entryBytes(entries[n]); uint64(bytes) > maxBytes {
			break
		}
	}
	return append([]*pb.Entry(nil), entries[:n]...), nil
}

// fetch returns a huge entry once it has been read, which is done without the lock
// so that heartbeats go on. Until then Raft sends the peer nothing, and asks again
// at each heartbeat.
func (s *storage) fetch(index uint64) []*pb.Entry {
	if s.huge.GetIndex() == index {
		return []*pb.Entry{s.huge}
	}
	if r := s.replica; !s.fetching {
		s.fetching = true
		r.inBackground(func() {
			records, err := s.log.Read(index, index+1)
			r.mu.Lock()
			defer r.mu.Unlock()
			if err == nil {
				s.huge = entryOf(records[0])
				r.awaitFor(1, func() bool { return false })
			} else if index > s.cut {
				r.stop(err)
			}
			s.huge, s.fetching = nil, false
		})
	}
	return nil
}

func entryOf(r wal.Record) *pb.Entry {
	return &pb.Entry{Term: new(r.Term), Index: new(r.Index), Type: pb.EntryType(r.Kind).Enum(), Data: r.Payload}
}

// Snapshot only promises one: sendSnapshot takes it, at this index or a later one.
// It does not wait for the engine to lead, which may take the very peer that asks.
func (s *storage) Snapshot() (*pb.Snapshot, error) {
	r := s.replica
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: new(r.applied), Term: new(r.appliedTerm)}}, nil
}

// Release implements [persist.Replica]. It keeps what a peer that is catching up
// will need next, or it would start again with another snapshot.
func (r *Replica) Release(index, furthest uint64) uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	index = min(index, r.raft.BasicStatus().Applied) // before an election Raft reads on from there
	r.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if needs := max(p.Match, r.feeding[id]); needs >= max(furthest, r.storage.cut) && r.lead() == r.id && r.transport.Connected(id) {
			index = min(index, needs)
		}
	})
	r.storage.cut = max(r.storage.cut, index)
	return r.storage.cut
}
