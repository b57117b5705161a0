package peer

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// Each side of a connection first sends
//
//	magic | frame of a JSON Hello
//
// where a frame is a length (8) and that many bytes. Then the dialler sends
// frames of Raft messages, and the listener a byte now and then to show that it
// is there. A snapshot has a connection to itself: its message, frames of
// effects, an empty frame, and from the listener the byte tookSnapshot.
const magic = "millrace peer 1\n"

const (
	alive        = 0
	tookSnapshot = 1

	maxHelloBytes = 1 << 20
	// maxFrameBytes allows for a batch as large as one script or transaction can make.
	maxFrameBytes = 8 << 30
	// stepBytes is how much is sent under one deadline, and kept allocated.
	stepBytes = 4 << 20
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

// readFrame returns bytes that are valid until the next call. It allocates as
// they arrive.
func (w *wire) readFrame(r io.Reader, limit uint64) ([]byte, error) {
	var header [8]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(header[:])
	if length > limit {
		return nil, fmt.Errorf("a frame of %d bytes passes the limit of %d", length, limit)
	}
	frame := w.in[:0]
	for have := 0; have < int(length); have = len(frame) {
		more := min(int(length)-have, max(have, cap(frame)-have, 64<<10))
		frame = slices.Grow(frame, more)[:have+more]
		if _, err := io.ReadFull(r, frame[have:]); err != nil {
			return nil, err
		}
	}
	if cap(frame) <= stepBytes {
		w.in = frame
	}
	return frame, nil
}

func (w *wire) readMessage(r io.Reader) (*pb.Message, error) {
	frame, err := w.readFrame(r, maxFrameBytes)
	if err != nil {
		return nil, err
	}
	m := new(pb.Message)
	return m, proto.Unmarshal(frame, m)
}

func (w *wire) addFrame(data []byte) {
	w.out = append(binary.LittleEndian.AppendUint64(w.out, uint64(len(data))), data...)
}

func (w *wire) addMessage(m *pb.Message) (err error) {
	w.out = binary.LittleEndian.AppendUint64(w.out, uint64(proto.Size(m)))
	w.out, err = proto.MarshalOptions{}.MarshalAppend(w.out, m)
	return err
}

// flush sends what has been added.
func (w *wire) flush() error {
	out := w.out
	if w.out = out[:0]; cap(out) > stepBytes {
		w.out = nil
	}
	for step := range slices.Chunk(out, stepBytes) {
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
	w.addFrame(data)
	return w.flush()
}

func (w *wire) readHello() (h Hello, err error) {
	var got [len(magic)]byte
	if _, err := io.ReadFull(w, got[:]); err != nil {
		return h, fmt.Errorf("no greeting came, as when only one side has raft-secret or TLS: %w", err)
	}
	if string(got[:]) != magic {
		return h, errors.New("it does not speak this version of millrace's peer protocol")
	}
	data, err := w.readFrame(w, maxHelloBytes)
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
