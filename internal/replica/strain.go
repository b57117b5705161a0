package replica

import (
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/vfs"
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// What a node does when a disk is full or stuck, or it cannot keep up.

const (
	errCrowded = resp.Error("OOM command not allowed when the disks of too many nodes are nearly full: remove data or free space")

	// backlogBytes of entries that wait to be written or applied are all that a
	// follower takes.
	backlogBytes = 2 * windowBytes
	// stallPatience is how many election timeouts a leader's disk may trail the others'.
	stallPatience = 6
)

// Room implements [engine.Log].
func (r *Replica) Room() error {
	err := r.log.Room()
	if err == nil && r.crowded.Load() {
		return errCrowded
	}
	return err
}

// canTake reports whether a follower has the memory and the disk for entries.
// If not they count as lost, and the leader goes on offering them.
func (r *Replica) canTake(entries []*pb.Entry) bool {
	if len(entries) == 0 {
		return true
	}
	// Entries that are not committed cannot be applied, so waiting would not help.
	behind := r.applied < r.commit && r.storage.bytes > backlogBytes
	bytes := r.storage.unwritten + bytesOf(entries)
	return !behind && r.storage.unwritten <= backlogBytes && r.log.Fits(int64(bytes+bytes/32+len(entries)*vfs.BlockBytes))
}

// watchDisks runs at each tick.
func (r *Replica) watchDisks() {
	if r.soft.RaftState != raft.StateLeader {
		r.stalled = 0
		r.crowded.Store(false)
		return
	}
	voters, roomy := r.members().voters(), 0
	for _, id := range voters {
		if !r.full[id] {
			roomy++
		}
	}
	r.crowded.Store(roomy <= len(voters)/2)

	// Its heartbeats would keep a leader in place that can acknowledge nothing.
	// A large write gets one more timeout for each window of it.
	if r.commit <= r.storage.written {
		r.stalled = 0
	} else if r.stalled++; r.stalled > (stallPatience+r.storage.unwritten/windowBytes)*electionTicks {
		r.stalled = 0
		if heir := r.heir(); heir != 0 {
			r.logger.Warn("this node's disk does not answer: handing over", "to", heir)
			r.step(func() { r.raft.TransferLeader(heir) })
		}
	}
}
