package peer

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-mq/millrace/internal/config"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

const beat = 50 * time.Millisecond

// A line is a network in memory with one listener on it.
type line struct {
	TCP
	conns  chan net.Conn
	closed chan struct{}
	far    *line
}

func (l *line) Listen(string) (net.Listener, error) { return l, nil }
func (l *line) Addr() net.Addr                      { return &net.UnixAddr{} }
func (l *line) Close() error                        { close(l.closed); return nil }

func (l *line) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *line) Dial(ctx context.Context, _ string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.far.conns <- far:
		return near, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// An end is a transport and the handler that records what it gets.
type end struct {
	*Transport
	id      uint64
	line    *line
	verdict error
	// entries makes Receive wait for each message that has entries.
	entries chan *pb.Message

	mu       sync.Mutex
	messages []*pb.Message
	pieces   []string
}

func (e *end) Hello() Hello            { return Hello{From: e.id} }
func (e *end) Greet(Hello, bool) error { return e.verdict }

func (e *end) Receive(m *pb.Message) {
	if len(m.GetEntries()) > 0 {
		select {
		case e.entries <- m:
		case <-e.ctx.Done():
		}
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.messages = append(e.messages, m)
}

func (e *end) ReceiveSnapshot(_ *pb.Message, effects Dump) error {
	return effects(func(piece []byte) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.pieces = append(e.pieces, string(piece))
		return nil
	})
}

func (e *end) got() ([]*pb.Message, []string) {
	synctest.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.messages, e.pieces
}

func newEnd(t *testing.T, id uint64, secret string, verdict error) *end {
	e := &end{id: id, verdict: verdict, entries: make(chan *pb.Message), line: &line{conns: make(chan net.Conn), closed: make(chan struct{})}}
	credentials, err := Credentials(&config.Cluster{RaftSecret: secret})
	if err == nil {
		e.Transport, err = Listen("", Options{Network: e.line, Credentials: credentials, Logger: slog.New(slog.DiscardHandler), Beat: beat})
	}
	if err != nil {
		t.Fatal(err)
	}
	e.Start(e)
	t.Cleanup(e.Close)
	return e
}

// call has a dial node 2, and reach b.
func call(a, b *end) {
	a.line.far = b.line
	a.Connect(2, "b:1")
	synctest.Wait()
}

func withPair(t *testing.T, test func(t *testing.T, a, b *end)) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newEnd(t, 1, "", nil), newEnd(t, 2, "", nil)
		call(a, b)
		test(t, a, b)
	})
}

func message(kind pb.MessageType, index uint64, data ...[]byte) *pb.Message {
	m := &pb.Message{Type: &kind, From: new(uint64(1)), To: new(uint64(2)), Index: &index}
	for _, d := range data {
		m.Entries = append(m.Entries, &pb.Entry{Data: d})
	}
	return m
}

func TestOnlyTheRightNodeIsHeard(t *testing.T) {
	secret, other := strings.Repeat("s", 16), strings.Repeat("o", 16)
	for name, c := range map[string]struct {
		secrets [2]string
		id      uint64
		verdict error
		heard   bool
	}{
		"one secret":        {[2]string{secret, secret}, 2, nil, true},
		"two secrets":       {[2]string{secret, other}, 2, nil, false},
		"dialler has none":  {[2]string{"", secret}, 2, nil, false},
		"listener has none": {[2]string{secret, ""}, 2, nil, false},
		"another node":      {id: 3},
		"refused":           {id: 2, verdict: errors.New("no")},
	} {
		synctest.Test(t, func(t *testing.T) {
			a, b := newEnd(t, 1, c.secrets[0], nil), newEnd(t, c.id, c.secrets[1], c.verdict)
			call(a, b)
			sent := a.Send(message(pb.MsgHeartbeat, 0))
			if got, _ := b.got(); sent != c.heard || a.Connected(2) != c.heard || (len(got) == 1) != c.heard {
				t.Errorf("%s: Send = %v, and %d messages came", name, sent, len(got))
			}
		})
	}
}

func TestMisnamedSenderIsCutOffAndDialsAgain(t *testing.T) {
	withPair(t, func(t *testing.T, a, b *end) {
		forged := message(pb.MsgHeartbeat, 1)
		forged.From = new(uint64(3))
		a.Send(forged)
		time.Sleep(2 * beat)
		a.Send(message(pb.MsgHeartbeat, 2))
		if got, _ := b.got(); len(got) != 1 || got[0].GetIndex() != 2 {
			t.Errorf("got %v", got)
		}
	})
}

func TestSlowEntriesHoldUpNoHeartbeatAndAreNotRepeated(t *testing.T) {
	withPair(t, func(t *testing.T, a, b *end) {
		large := message(pb.MsgApp, 2, bytes.Repeat([]byte("x"), stepBytes+1))
		for _, m := range []*pb.Message{message(pb.MsgApp, 1, nil), large, large, large, message(pb.MsgApp, 3, nil), message(pb.MsgHeartbeat, 0)} {
			a.Send(m)
			synctest.Wait()
		}
		if got, _ := b.got(); len(got) != 1 {
			t.Errorf("%d heartbeats came", len(got))
		}
		if first, second, third := <-b.entries, <-b.entries, <-b.entries; first.GetIndex() != 1 || !proto.Equal(second, large) || third.GetIndex() != 3 {
			t.Errorf("got entries after %d, %d and %d", first.GetIndex(), second.GetIndex(), third.GetIndex())
		}
	})
}

func TestSendNeverWaits(t *testing.T) {
	withPair(t, func(t *testing.T, a, _ *end) {
		began, data := time.Now(), make([]byte, 4<<10)
		for i := uint64(0); a.Send(message(pb.MsgApp, i, data)); i++ {
			if i > 2*queuedMessages {
				t.Fatal("the queue has no bound")
			}
		}
		if time.Since(began) > 0 {
			t.Error("Send waited")
		}
	})
}

func TestSnapshotCountsOnlyIfWhole(t *testing.T) {
	for _, failure := range []error{nil, errors.New("the disk has failed")} {
		withPair(t, func(t *testing.T, a, b *end) {
			err := a.SendSnapshot(message(pb.MsgSnap, 0), func(emit func([]byte) error) error {
				return errors.Join(emit([]byte("one")), emit(nil), emit([]byte("two")), failure)
			})
			if _, pieces := b.got(); !errors.Is(err, failure) || !slices.Equal(pieces, []string{"one", "two"}) {
				t.Errorf("SendSnapshot = %v, and %q came", err, pieces)
			}
		})
	}
}

func TestSilentStrangersKeepNoNodeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newEnd(t, 1, "", nil), newEnd(t, 2, "", nil)
		var newest net.Conn
		for range 2 * maxStrangers {
			var far net.Conn
			newest, far = net.Pipe()
			b.line.conns <- far
		}
		if call(a, b); !a.Connected(2) {
			t.Error("the node was kept out")
		}
		if _, err := newest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("a stranger read %v", err)
		}
	})
}

// FuzzListener sends any bytes to a listener, which must end the connection
// cleanly and pass on only messages from the node that it has greeted.
func FuzzListener(f *testing.F) {
	frame := func(data []byte) []byte {
		return append(binary.LittleEndian.AppendUint64(nil, uint64(len(data))), data...)
	}
	encode := func(m *pb.Message) []byte {
		data, err := proto.Marshal(m)
		if err != nil {
			f.Fatal(err)
		}
		return frame(data)
	}
	hello := append([]byte(magic), frame([]byte(`{"From":1,"To":2}`))...)
	f.Add([]byte("PING\r\n"))
	f.Add(slices.Concat(hello, encode(message(pb.MsgHeartbeat, 1)), frame([]byte("junk"))))
	f.Add(slices.Concat(hello, encode(message(pb.MsgSnap, 1)), frame([]byte("effects")), frame(nil)))
	f.Add(binary.LittleEndian.AppendUint64(slices.Concat(hello, encode(message(pb.MsgApp, 1, nil))), maxFrameBytes))
	f.Fuzz(func(t *testing.T, data []byte) {
		synctest.Test(t, func(t *testing.T) {
			b := newEnd(t, 2, "", nil)
			near, far := net.Pipe()
			b.line.conns <- far
			go io.Copy(io.Discard, near) //nolint:errcheck // It ends with the pipe.
			go near.Write(data)          //nolint:errcheck // The listener may hang up at any byte.
			got, _ := b.got()
			for _, m := range got {
				if m.GetTo() != 2 || m.GetFrom() != got[0].GetFrom() {
					t.Errorf("%v was passed on", m)
				}
			}
		})
	})
}
