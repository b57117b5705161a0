package sim

import (
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// forge gives a node a message as if another member had sent it.
func (w *world) forge(m *pb.Message, from, to *machine) {
	m = proto.CloneOf(m)
	m.From, m.To = new(from.id), new(to.id)
	w.mu.Lock()
	deliver := to.deliver
	w.mu.Unlock()
	deliver(m)
}

// malformed returns messages that no node sends, for a cluster whose log ends at
// entry last of term.
func malformed(term, last uint64) []*pb.Message {
	app := func(entries ...*pb.Entry) *pb.Message {
		return &pb.Message{Type: pb.MsgApp.Enum(), Term: &term, LogTerm: &term, Index: &last, Entries: entries}
	}
	return []*pb.Message{
		{},
		{Type: pb.MessageType(99).Enum(), Term: &term},
		{Type: pb.MsgHup.Enum(), Term: &term},
		{Type: pb.MsgProp.Enum(), Term: &term},
		{Type: pb.MsgSnap.Enum(), Term: &term},
		{Type: pb.MsgVote.Enum()},
		{Type: pb.MsgReadIndex.Enum()},
		{Type: pb.MsgStorageAppendResp.Enum(), Term: &term, Index: new(last + 9)},
		{Type: pb.MsgHeartbeatResp.Enum(), Term: &term, Context: []byte{1}},
		{Type: pb.MsgAppResp.Enum(), Term: &term, Index: new(last + 9)},
		app(&pb.Entry{Term: &term, Index: new(last + 1)}, &pb.Entry{Term: &term, Index: new(last + 3)}),
		app(&pb.Entry{Index: new(last + 1)}),
		app(&pb.Entry{Term: new(term + 1), Index: new(last + 1)}),
	}
}

func TestMalformedMessagesChangeNothing(t *testing.T) {
	scenario(t, 3, smallDisk, func(w *world, leader *machine, followers []*machine) {
		term, last := w.number(leader, "term"), w.number(leader, "last-index")
		for _, m := range malformed(uint64(term), uint64(last)) {
			w.forge(m, leader, followers[0])
			w.forge(m, followers[0], leader)
			time.Sleep(100 * time.Millisecond)
			for _, node := range w.machines {
				if w.number(node, "term") != term || w.number(node, "last-index") != last {
					w.t.Fatalf("%v changed node %d", m, node.id)
				}
			}
		}
	})
}

// FuzzMessages may make a node exit, as it must if its leader contradicts its log,
// but not panic or hang.
func FuzzMessages(f *testing.F) {
	two := new(uint64(2))
	seeds := append(malformed(2, 2)[8:],
		&pb.Message{Type: pb.MsgHeartbeat.Enum(), Term: two, Commit: new(uint64(99))},
		&pb.Message{Type: pb.MsgHeartbeatResp.Enum(), Term: two, Context: []byte("12345678")})
	for _, kind := range []pb.EntryType{pb.EntryNormal, pb.EntryConfChange, pb.EntryConfChangeV2} {
		for _, data := range []string{"", "\x02\x00\x00\x00\x00\x00\x00\x00junk", "\x10\x07\x18\x01"} {
			seeds = append(seeds, &pb.Message{
				Type: pb.MsgApp.Enum(), Term: two, LogTerm: two, Index: two, Commit: new(uint64(3)),
				Entries: []*pb.Entry{{Term: two, Index: new(uint64(3)), Type: &kind, Data: []byte(data)}},
			})
		}
	}
	for _, m := range seeds {
		data, err := proto.Marshal(m)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m := new(pb.Message)
		if proto.Unmarshal(data, m) != nil {
			return
		}
		simulate(t, 1, 2, smallDisk, nil, func(w *world) {
			w.settle()
			w.forge(m, w.machines[0], w.machines[1])
			w.forge(m, w.machines[1], w.machines[0])
			time.Sleep(time.Second / 2)
		})
	})
}
