package peer

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"

	pb "go.etcd.io/raft/v3/raftpb"
)

const (
	queuedMessages = 1024
	// snapshotPatience stretches the timeouts of a snapshot, which waits for two disks.
	snapshotPatience = 8
)

// A link is the way to one node.
type link struct {
	id               uint64
	address          string
	ctx              context.Context // ends at Disconnect
	cancel           func()
	entries, control lane
}

// A lane is a queue of messages with a connection of its own.
type lane struct {
	queue chan *pb.Message
	up    atomic.Bool
	// sending is the message that is being written, if any.
	sending atomic.Pointer[pb.Message]
}

// Connect keeps connections open to a node, unless it does already.
func (t *Transport) Connect(id uint64, address string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.links[id] != nil || t.ctx.Err() != nil {
		return
	}
	l := &link{id: id, address: address}
	l.ctx, l.cancel = context.WithCancel(t.ctx)
	t.links[id] = l
	for _, lane := range []*lane{&l.entries, &l.control} {
		lane.queue = make(chan *pb.Message, queuedMessages)
		t.running.Go(func() {
			for ok := true; ok; ok = sleep(l.ctx, t.Beat) {
				if err := t.drive(l, lane); l.ctx.Err() == nil && lane == &l.control {
					t.complain("no connection to a node", address, err)
				}
			}
		})
	}
}

// Disconnect undoes Connect.
func (t *Transport) Disconnect(id uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l := t.links[id]; l != nil {
		l.cancel()
		delete(t.links, id)
	}
}

func (t *Transport) link(id uint64) *link {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.links[id]
}

// Connected reports whether a node has lately shown that it is there.
func (t *Transport) Connected(id uint64) bool {
	l := t.link(id)
	return l != nil && l.control.up.Load()
}

// Send queues m, and reports false if it has dropped it instead.
func (t *Transport) Send(m *pb.Message) bool {
	l := t.link(m.GetTo())
	if l == nil {
		return false
	}
	lane := &l.control
	if m.GetType() == pb.MsgApp {
		lane = &l.entries
	}
	if !lane.up.Load() {
		return false
	}
	// Raft repeats a probe at each heartbeat, however long its entries take to send.
	if s := lane.sending.Load(); len(s.GetEntries()) > 0 && m.GetType() == pb.MsgApp && len(m.GetEntries()) == len(s.GetEntries()) &&
		m.GetTerm() == s.GetTerm() && m.GetIndex() == s.GetIndex() {
		return true
	}
	select {
	case lane.queue <- m:
		return true
	default:
		return false
	}
}

// dial returns a connection that both sides have accepted.
func (t *Transport) dial(l *link) (w *wire, hangUp func(), err error) {
	ctx, cancel := context.WithTimeout(l.ctx, silentBeats*t.Beat)
	defer cancel()
	conn, err := t.Network.Dial(ctx, l.address)
	if err != nil {
		return nil, nil, err
	}
	w, hangUp = t.wire(l.ctx, conn, func(c net.Conn) net.Conn {
		settings := t.Credentials.Clone()
		settings.ServerName, _, _ = net.SplitHostPort(l.address)
		return tls.Client(c, settings)
	})
	defer context.AfterFunc(ctx, hangUp)()
	if err := t.introduce(w, l.id); err != nil {
		hangUp()
		return nil, nil, err
	}
	return w, hangUp, nil
}

func (t *Transport) introduce(w *wire, id uint64) error {
	own := t.handler.Hello()
	own.To = id
	if err := w.writeHello(own); err != nil {
		return err
	}
	h, err := w.readHello()
	if err != nil {
		return err
	}
	if h.From != id {
		return fmt.Errorf("node %d should be there, but node %d is", id, h.From)
	}
	if err := t.handler.Greet(h, true); err != nil {
		return err
	}
	if _, err := io.ReadFull(w, make([]byte, 1)); err != nil {
		return errors.New("it refuses this node: see its log")
	}
	return nil
}

// drive sends a lane's messages over one connection, until that fails.
func (t *Transport) drive(l *link, lane *lane) error {
	w, hangUp, err := t.dial(l)
	if err != nil {
		return err
	}
	defer hangUp()
	silent := make(chan error, 1)
	t.running.Go(func() {
		_, err := io.Copy(io.Discard, patient{w, w, w.patience})
		silent <- cmp.Or(err, errors.New("it has closed the connection"))
		hangUp()
	})
	t.mu.Lock()
	clear(t.complaints)
	t.mu.Unlock()
	lane.up.Store(true)
	defer func() {
		for lane.up.Store(false); len(lane.queue) > 0; {
			<-lane.queue
		}
	}()
	for err == nil {
		select {
		case err = <-silent:
		case m := <-lane.queue:
			lane.sending.Store(m)
			if err = w.addMessage(m); err == nil && (len(lane.queue) == 0 || len(w.out) >= gatherBytes) {
				err = w.flush()
			}
			lane.sending.Store(nil)
		}
	}
	return err
}

// SendSnapshot streams m and its effects, and returns once the node has taken them.
func (t *Transport) SendSnapshot(m *pb.Message, effects Dump) error {
	l := t.link(m.GetTo())
	if l == nil {
		return errors.New("the node is gone")
	}
	w, hangUp, err := t.dial(l)
	if err != nil {
		return err
	}
	defer hangUp()
	w.patience *= snapshotPatience
	answer := make(chan error, 1)
	go func() {
		var err error
		for b := []byte{alive}; err == nil && b[0] != tookSnapshot; {
			_, err = io.ReadFull(patient{w, w, w.patience}, b)
		}
		answer <- err
		hangUp()
	}()
	send := func(piece []byte) error {
		if len(piece) == 0 { // an empty frame is the end
			return nil
		}
		return cmp.Or(w.addFrame(piece), w.flush())
	}
	if err = w.addMessage(m); err == nil {
		if err = effects(send); err == nil {
			err = cmp.Or(w.addFrame(nil), w.flush())
		}
	}
	if err != nil {
		hangUp()
	}
	// A node that finds it has no need of the effects answers before their end.
	if answerErr := <-answer; answerErr == nil || err == nil {
		return answerErr
	}
	return err
}
