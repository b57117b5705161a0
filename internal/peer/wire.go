package peer

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/millrace-mq/millrace/internal/ds/bulk"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// Each side of a connection first sends
//
//	magic | frame of a JSON Hello
//
// where a frame is a length (8) and that many bytes. Then the dialler sends
// Raft messages, each a frame without its entries' data and then a frame of data
// for each entry. The listener sends a byte now and then to show that it is there.
// A snapshot has a connection to itself: its message, frames of effects, an empty
// frame, and from the listener the byte tookSnapshot.
const magic = "millrace peer 2\n"

const (
	alive        = 0
	tookSnapshot = 1

	// maxEnvelopeBytes bounds a Hello, and a message without its data.
	maxEnvelopeBytes = 1 << 20
	// maxFrameBytes allows for a batch as large as one script or transaction can make.
	maxFrameBytes = 8 << 30
	// stepBytes is how much is sent under one deadline, and kept allocated.
	stepBytes = 4 << 20
	// gatherBytes is the least that is worth a write of its own.
	gatherBytes = 64 << 10
)

// Hello is what a node says of itself and its cluster.
type Hello struct {
	// Cluster is empty while the sender waits to be added to one.
	Cluster  string
	From, To uint64
	// Address is for nodes, and ClientAddress for clients.
	Address, ClientAddress string
	// Folders holds the token of the data folder that each ID was first seen with.
	Folders          map[uint64]string
	Members, Retired []uint64
}

// A wire frames one connection.
type wire struct {
	net.Conn
	// patience bounds each wait to write.
	patience time.Duration
	in, out  []byte
}

// readFrame reads into buffer if that is large enough, and otherwise allocates as
// the bytes arrive.
func readFrame(r io.Reader, buffer []byte, limit uint64) ([]byte, error) {
	var header [8]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(header[:])
	if length > limit {
		return nil, fmt.Errorf("a frame of %d bytes passes the limit of %d", length, limit)
	}
	frame := buffer[:0]
	for have := 0; have < int(length); have = len(frame) {
		size := min(int(length), max(4*have, stepBytes))
		if size > cap(frame) {
			frame = bulk.Append(make([]byte, 0, size), frame)
		}
		frame = frame[:size]
		if _, err := io.ReadFull(r, frame[have:]); err != nil {
			return nil, err
		}
	}
	return frame, nil
}

// readPassing returns a frame that is valid until the next call.
func (w *wire) readPassing(r io.Reader, limit uint64) ([]byte, error) {
	frame, err := readFrame(r, w.in, limit)
	if err == nil && cap(frame) <= stepBytes {
		w.in = frame
	}
	return frame, err
}

func (w *wire) readMessage(r io.Reader) (*pb.Message, error) {
	m := new(pb.Message)
	frame, err := w.readPassing(r, maxEnvelopeBytes)
	if err == nil {
		err = proto.Unmarshal(frame, m)
	}
	for _, e := range m.GetEntries() {
		if err == nil {
			e.Data, err = readFrame(r, nil, maxFrameBytes)
		}
	}
	return m, err
}

// addFrame sends large data at once, rather than copy it.
func (w *wire) addFrame(data []byte) error {
	if w.out = binary.LittleEndian.AppendUint64(w.out, uint64(len(data))); len(data) < gatherBytes {
		w.out = append(w.out, data...)
		return nil
	}
	if err := w.flush(); err != nil {
		return err
	}
	return w.send(data)
}

func (w *wire) addMessage(m *pb.Message) (err error) {
	envelope := m
	if len(m.GetEntries()) > 0 { // they are shared with Raft's log
		envelope = &pb.Message{Type: m.Type, To: m.To, From: m.From, Term: m.Term, LogTerm: m.LogTerm, Index: m.Index, Commit: m.Commit}
		for _, e := range m.GetEntries() {
			envelope.Entries = append(envelope.Entries, &pb.Entry{Term: e.Term, Index: e.Index, Type: e.Type})
		}
	}
	w.out = binary.LittleEndian.AppendUint64(w.out, uint64(proto.Size(envelope)))
	w.out, err = proto.MarshalOptions{}.MarshalAppend(w.out, envelope)
	for _, e := range m.GetEntries() {
		if err == nil {
			err = w.addFrame(e.GetData())
		}
	}
	return err
}

// flush sends what has been added.
func (w *wire) flush() error {
	out := w.out
	w.out = out[:0]
	return w.send(out)
}

func (w *wire) send(data []byte) error {
	for step := range slices.Chunk(data, stepBytes) {
		if err := w.SetWriteDeadline(time.Now().Add(w.patience)); err != nil {
			return err
		}
		if _, err := w.Write(step); err != nil {
			return err
		}
	}
	return nil
}

func (w *wire) writeHello(h Hello) error {
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	w.out = append(w.out, magic...)
	return cmp.Or(w.addFrame(data), w.flush())
}

func (w *wire) readHello() (h Hello, err error) {
	var got [len(magic)]byte
	if _, err := io.ReadFull(w, got[:]); err != nil {
		return h, fmt.Errorf("no greeting came, as when only one side has raft-secret or TLS: %w", err)
	}
	if string(got[:]) != magic {
		return h, errors.New("it does not speak this version of millrace's peer protocol")
	}
	data, err := w.readPassing(w, maxEnvelopeBytes)
	if err != nil {
		return h, err
	}
	return h, json.Unmarshal(data, &h)
}

// patient reads a connection that must not fall silent.
type patient struct {
	reader   io.Reader // conn, or a buffer of it
	conn     net.Conn
	patience time.Duration
}

func (p patient) Read(b []byte) (int, error) {
	if err := p.conn.SetReadDeadline(time.Now().Add(p.patience)); err != nil {
		return 0, err
	}
	return p.reader.Read(b)
}
