package peer

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
)

// maxStrangers bounds the connections that have yet to prove themselves. The
// oldest gives way to a new one, so that idle ones cannot keep nodes out.
const maxStrangers = 64

func (t *Transport) accept() {
	var strangers [maxStrangers]func()
	for i := 0; ; i = (i + 1) % maxStrangers {
		conn, err := t.listener.Accept()
		if err != nil {
			if t.complain("could not accept a node's connection", t.listener.Addr().String(), err); !sleep(t.ctx, t.Beat) {
				return
			}
			continue
		}
		w, hangUp := t.wire(t.ctx, conn, func(c net.Conn) net.Conn { return tls.Server(c, t.Credentials) })
		trial, endTrial := context.WithTimeout(context.Background(), w.patience)
		pass := context.AfterFunc(trial, hangUp)
		if strangers[i] != nil {
			strangers[i]()
		}
		strangers[i] = endTrial
		t.running.Go(func() {
			defer hangUp()
			h, err := t.welcome(w)
			pass()
			if endTrial(); err == nil {
				t.serve(w, h)
			} else if !errors.Is(err, ErrNotAdded) {
				host, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
				t.complain("refused a node's connection", host, err)
			}
		})
	}
}

// ErrNotAdded is what Greet returns while either node waits for RAFT ADD.
var ErrNotAdded = errors.New("the node has not been added to the cluster yet")

// welcome answers even a node that it refuses, which can then tell why.
func (t *Transport) welcome(w *wire) (Hello, error) {
	h, err := w.readHello()
	if err != nil {
		return h, err
	}
	if id := t.handler.Hello().From; h.To == id {
		err = t.handler.Greet(h, false)
	} else {
		err = fmt.Errorf("it takes this node for %d, but it is %d", h.To, id)
	}
	own := t.handler.Hello()
	own.To = h.From
	if writeErr := w.writeHello(own); err == nil {
		err = writeErr
	}
	return h, err
}

// serve reads messages until the connection fails, which its dialler sees to.
func (t *Transport) serve(w *wire, h Hello) {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	say := func(b byte) bool {
		_, err := w.Write([]byte{b})
		return err == nil
	}
	if w.SetDeadline(time.Time{}) != nil {
		return
	}
	t.running.Go(func() {
		for say(alive) && sleep(ctx, silentBeats/10*t.Beat) { //nolint:revive // The conditions do the work.
		}
	})
	r := bufio.NewReaderSize(w, 16<<10)
	for {
		m, err := w.readMessage(r)
		if err != nil || m.GetFrom() != h.From || m.GetTo() != h.To {
			return
		}
		if m.GetType() != pb.MsgSnap {
			t.Network.Arrive(m, t.handler.Receive)
			continue
		}
		err = t.handler.ReceiveSnapshot(m, func(emit func([]byte) error) error {
			for rest := (patient{r, w, snapshotPatience * w.patience}); ; {
				effects, err := w.readPassing(rest, maxFrameBytes)
				if err != nil || len(effects) == 0 {
					return err
				}
				if err := emit(effects); err != nil {
					return err
				}
			}
		})
		if err == nil {
			say(tookSnapshot)
		}
		return
	}
}
