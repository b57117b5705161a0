package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
	pb "go.etcd.io/raft/v3/raftpb"
)

// These are the faults that chance would seldom arrange, or whose outcome is
// more than that nothing is lost.

const largeDisk = 1 << 30

// scenario runs test on a cluster that has settled.
func scenario(t *testing.T, founders int, diskBytes int64, test func(w *world, leader *machine, followers []*machine)) {
	t.Parallel()
	simulate(t, *firstSeed, founders, diskBytes, nil, func(w *world) {
		leader, members := w.settle()
		test(w, leader, slices.DeleteFunc(members, func(m *machine) bool { return m == leader }))
	})
}

func (w *world) must(m *machine, args ...string) servertest.Reply {
	w.t.Helper()
	reply := w.ask(m.id, args...)
	if reply.Failed() {
		w.t.Fatalf("%s on node %d: %s", args[0], m.id, reply)
	}
	return reply
}

func (w *world) number(m *machine, name string) int {
	w.t.Helper()
	return field(w.must(m, "RAFT", "STATUS"), name).Int()
}

func (w *world) awaitWrite(limit time.Duration, on ...*machine) {
	w.t.Helper()
	w.eventually(limit, "a write", func() bool {
		return slices.ContainsFunc(on, func(m *machine) bool { return !w.ask(m.id, "SET", "k", "v").Failed() })
	})
}

func TestLeaderWhoseDiskHangsHandsOver(t *testing.T) {
	scenario(t, 3, smallDisk, func(w *world, leader *machine, followers []*machine) {
		w.change(func() { leader.hung = "*" })
		if reply := w.ask(leader.id, "SET", "k", "stuck"); !reply.Failed() {
			w.t.Fatalf("a write got %s", reply)
		}
		w.awaitWrite(2*time.Second, followers...)
		w.agree()
	})
}

func TestNodeWhoseDiskHangsIsNotElected(t *testing.T) {
	scenario(t, 5, smallDisk, func(w *world, leader *machine, followers []*machine) {
		stuck := followers[0]
		w.change(func() {
			stuck.hung = "*"
			w.weather.drops = func(m *pb.Message) bool { return m.GetType() == pb.MsgPreVote && m.GetFrom() != stuck.id }
		})
		term := w.number(stuck, "term")
		leader.crash((*memfs.FS).Kill)
		time.Sleep(5 * time.Second)
		if now := w.number(followers[1], "term"); now != term {
			w.t.Errorf("the term went from %d to %d on the call of a node that cannot save it", term, now)
		}
	})
}

func TestFollowerWithAFullDiskWaitsForRoom(t *testing.T) {
	scenario(t, 3, 8*smallDisk, func(w *world, leader *machine, followers []*machine) {
		full := followers[0]
		full.disk.SetCapacity(full.disk.UsedBytes() + 2<<20)
		for i := range 80 {
			w.must(leader, "SET", fmt.Sprint(i), strings.Repeat("x", 64<<10))
			time.Sleep(50 * time.Millisecond)
		}
		if ended, err := full.ended(); ended || w.number(full, "last-index") == w.number(leader, "last-index") {
			w.t.Fatalf("the follower should be up, and behind: %v", err)
		}
		w.agree()
	})
}

func TestLeaderRefusesToFillItsFollowers(t *testing.T) {
	scenario(t, 3, 8*smallDisk, func(w *world, leader *machine, followers []*machine) {
		for _, m := range followers {
			m.disk.SetCapacity(m.disk.UsedBytes() + 10<<20)
		}
		var reply servertest.Reply
		for !reply.Failed() {
			reply = w.ask(leader.id, "RPUSH", "jobs", strings.Repeat("x", 64<<10))
			time.Sleep(20 * time.Millisecond)
		}
		if !strings.Contains(reply.Text, "disks of too many nodes") {
			w.t.Fatalf("the first failure was %s", reply)
		}
		w.must(leader, "DEL", "jobs")
		w.awaitWrite(10*time.Second, leader)
	})
}

func TestFollowerTakesNoMoreThanItCanApply(t *testing.T) {
	scenario(t, 3, 4*largeDisk, func(w *world, leader *machine, followers []*machine) {
		slow := followers[0]
		w.change(func() { slow.hung = "raft*" }) // which applying a change of members syncs
		w.must(leader, "RAFT", "ADD", "9", peerAddress(9))
		w.must(leader, "RAFT", "REMOVE", "9")
		const megabytes = 72
		for range megabytes / 4 {
			w.must(leader, "SET", "k", strings.Repeat("x", 4<<20))
		}
		time.Sleep(200 * time.Millisecond)
		if w.number(slow, "last-index") == w.number(leader, "last-index") {
			w.t.Errorf("the follower holds all %d MB, and has applied none", megabytes)
		}
		w.settle()
	})
}

func TestHugeEntryReachesAFollowerThatWasAway(t *testing.T) {
	scenario(t, 3, 16*largeDisk, func(w *world, leader *machine, followers []*machine) {
		away, term := followers[0], w.number(leader, "term")
		away.crash((*memfs.FS).Kill)
		w.must(leader, "SET", "k", strings.Repeat("x", 33<<20)+"end")
		w.settle()
		for _, m := range followers {
			if end := w.must(m, "GETRANGE", "k", "-4", "-1").Text; end != "xend" || w.number(m, "term") != term {
				w.t.Errorf("node %d has a value that ends in %q, in term %d", m.id, end, w.number(m, "term"))
			}
		}
		if strings.Contains(w.diary.String(), "snapshot") {
			w.t.Error("the entry did not come from the log")
		}
	})
}

func TestMajorityThatNeedsASnapshotGetsIt(t *testing.T) {
	t.Parallel()
	for _, leaderDies := range []bool{true, false} {
		simulate(t, *firstSeed, 3, smallDisk, []string{"checkpoint-log-bytes", "16kb"}, func(w *world) {
			leader, _ := w.settle()
			behind, dead, left := w.machines[leader.id%3], w.machines[(leader.id+1)%3], leader
			behind.crash((*memfs.FS).Kill)
			for range 60 {
				w.must(leader, "INCR", "n")
				time.Sleep(20 * time.Millisecond)
			}
			if leaderDies {
				dead, left = left, dead
			}
			dead.crash((*memfs.FS).Kill)
			c := w.connect(left.id)
			defer c.Close()
			c.Send([]string{"SET", "k", "uncommitted"})
			w.start(behind)
			w.awaitWrite(8*time.Second, left)
			if n := w.must(behind, "GET", "n").Int(); n != 60 || !strings.Contains(w.diary.String(), "installed the snapshot") {
				t.Errorf("the node has %d, or has had no snapshot", n)
			}
			w.agree()
		})
	}
}

func TestLastVoterIsNotLeftWithoutAMajority(t *testing.T) {
	scenario(t, 2, smallDisk, func(w *world, leader *machine, followers []*machine) {
		last, removal := followers[0], uint64(w.number(leader, "last-index")+1)
		w.change(func() { w.weather.drops = func(m *pb.Message) bool { return m.GetCommit() >= removal } })
		w.must(leader, "RAFT", "REMOVE", fmt.Sprint(leader.id))
		w.change(func() { w.weather.drops = func(*pb.Message) bool { return true } })
		time.Sleep(3 * time.Second)
		leader.crash((*memfs.FS).PowerLoss)
		w.mend()
		w.awaitWrite(5*time.Second, last)
		w.eventually(5*time.Second, "the removed node to exit", func() bool { return w.checkExit(leader) && leader.retired })
	})
}

func TestPipelineIsNotTakenAfterItsStartIsRefused(t *testing.T) {
	scenario(t, 3, smallDisk, func(w *world, leader *machine, followers []*machine) {
		c := w.connect(followers[0].id)
		defer c.Close()
		w.change(func() { w.weather.drops = func(m *pb.Message) bool { return m.GetType() == pb.MsgReadIndex } })
		c.Send([]string{"RPUSH", "jobs", "first"}, []string{"GET", "k"}, []string{"RPUSH", "jobs", "second"})
		first := c.Read()
		w.must(leader, "RAFT", "TRANSFER", fmt.Sprint(followers[0].id)) // while the read waits
		if _, second := c.Read(), c.Read(); !refused(first) || !refused(second) {
			w.t.Errorf("the writes got %s and %s", first, second)
		}
		c.Want(":1", "RPUSH", "jobs", "first")
	})
}

func TestDroppedWritesAreNotSaved(t *testing.T) {
	scenario(t, 3, smallDisk, func(w *world, leader *machine, _ []*machine) {
		w.sever(func(r route) bool { return r.from == leader.id })
		c := w.connect(leader.id)
		defer c.Close()
		if reply := within(5*time.Second, c, []string{"SET", "k", "dropped"}, []string{"BGSAVE"}); !reply.Failed() {
			w.t.Fatalf("a leader that was cut off said %s", reply)
		}
		w.settle()
		time.Sleep(2 * time.Second)
		if info := w.must(leader, "INFO", "persistence").Text; !strings.Contains(info, "rdb_saves:0") || !strings.Contains(info, "bgsave_status:err") {
			w.t.Errorf("the save did not fail:\n%s", info)
		}
	})
}

// TestPowerCutAtEachWriteOfAJoin covers making a folder, meeting the cluster,
// installing a snapshot with chunks, and becoming a voter.
func TestPowerCutAtEachWriteOfAJoin(t *testing.T) {
	t.Parallel()
	simulate(t, *firstSeed, 3, smallDisk, servertest.TinyChunks(), func(w *world) {
		leader, _ := w.settle()
		w.must(leader, append([]string{"RPUSH", "jobs"}, strings.Fields(strings.Repeat("a-job-to-be-done ", 40))...)...)
		want := w.must(leader, "LRANGE", "jobs", "0", "-1")
		for cutAt, reached := 1, true; reached; cutAt++ {
			m := w.addJoiner()
			m.disk.CutPowerAt(cutAt)
			w.start(m)
			w.must(leader, "RAFT", "ADD", fmt.Sprint(m.id), peerAddress(m.id))
			w.eventually(5*time.Second, "the cut or the vote", func() bool {
				return m.disk.Ops() >= cutAt || field(w.ask(m.id, "RAFT", "STATUS"), "role").Text == "follower"
			})
			reached = m.disk.Ops() >= cutAt
			m.crash((*memfs.FS).PowerLoss)
			leader, _ = w.settle()
			if got := w.must(m, "LRANGE", "jobs", "0", "-1"); !got.Equal(want) {
				w.t.Fatalf("after a power cut at write %d, the new node has %s", cutAt, got)
			}
			w.must(leader, "RAFT", "REMOVE", fmt.Sprint(m.id))
			m.crash((*memfs.FS).Kill)
			m.retired = true
		}
	})
}

func TestNodeThatHasLostItsLogIsRefused(t *testing.T) {
	scenario(t, 3, smallDisk, func(w *world, _ *machine, followers []*machine) {
		m := followers[0]
		dir := m.node.Config().Dir
		m.crash((*memfs.FS).Kill)
		names, err := m.disk.List(dir)
		for _, name := range names {
			if name != "raft" && err == nil {
				err = m.disk.Remove(dir + "/" + name)
			}
		}
		if w.start(m); err != nil || m.err == nil || !strings.Contains(m.err.Error(), "outlived the log") {
			w.t.Errorf("it started with %v, %v", m.err, err)
		}
	})
}
