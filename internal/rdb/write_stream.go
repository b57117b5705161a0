package rdb

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
)

// A node is full at nodeWeight, where an entry weighs its values and
// entryWeight. That gives about what Redis does: 4 KB or 100 entries.
const (
	nodeWeight  = 4096
	entryWeight = 40
)

// node is the stream node being filled, laid out as streamNode describes.
//
// The number of nodes comes first in the format, and a stream may be too large
// to read twice. So the writer states a number that is sure to be enough, and
// spends what is left over on the last few entries, one to a node.
type node struct {
	left    int // nodes yet to be written, with this one
	entries int
	weight  int
	base    ID
	names   [][]byte // the first entry's field names, in body
	head    listpack
	body    listpack

	length int // of the stream
	first  ID
}

func (w *Writer) startStream(s Shape) {
	n := &w.node
	n.left = min(s.Len, int((s.Bytes+int64(s.Len)*entryWeight)/nodeWeight)+1)
	n.length, n.first = s.Len, ID{}
	w.length(uint64(n.left))
}

// Entry writes the next entry of a stream. fields alternates names and values.
func (w *Writer) Entry(id ID, fields [][]byte) {
	n := &w.node
	if w.payload { // its version comes last
		w.features |= EntryFeatures(fields)
	}
	if w.left == n.length {
		n.first = id
	}
	if n.entries == 0 {
		n.start(id, fields)
	}
	n.add(id, fields)
	// The even share keeps the last node small if Shape.Bytes was too low.
	w.left--
	if w.left < n.left || n.weight >= nodeWeight && n.left > 1 && w.left <= (n.left-1)*(nodeWeight/entryWeight+1) {
		w.endNode()
	}
}

func (n *node) start(id ID, fields [][]byte) {
	n.base, n.weight, n.names = id, 0, n.names[:0]
	n.body.reset()
	n.body.number(int64(len(fields) / 2))
	for i := 0; i < len(fields); i += 2 {
		n.body.text(fields[i])
		n.names = append(n.names, bytes.Clone(fields[i]))
	}
	n.body.number(0)
}

func (n *node) add(id ID, fields [][]byte) {
	same := len(fields) == 2*len(n.names)
	for i := 0; same && i < len(n.names); i++ {
		same = bytes.Equal(n.names[i], fields[2*i])
	}
	b := &n.body
	start := b.count
	if same {
		b.number(entrySameFields)
	} else {
		b.number(0)
	}
	b.number(int64(id.Ms - n.base.Ms))
	b.number(int64(id.Seq - n.base.Seq))
	if !same {
		b.number(int64(len(fields) / 2))
	}
	for i := 0; i < len(fields); i += 2 {
		if !same {
			b.text(fields[i])
		}
		b.text(fields[i+1])
		n.weight += len(fields[i+1])
	}
	b.number(int64(b.count - start))
	n.weight += entryWeight
	n.entries++
}

func (w *Writer) endNode() {
	n := &w.node
	n.head.reset()
	n.head.number(int64(n.entries))
	n.head.number(0) // deleted
	size := uint64(listpackHeaderBytes + len(n.head.items) + len(n.body.items) + 1)
	w.expect(size <= math.MaxUint32, "a stream entry is larger than Redis allows")
	w.length(idBytes)
	w.rawID(n.base)
	w.length(size)
	w.buf = binary.LittleEndian.AppendUint32(w.buf, uint32(size))
	w.buf = binary.LittleEndian.AppendUint16(w.buf, uint16(min(n.head.count+n.body.count, packCountUnknown)))
	w.raw(n.head.items)
	w.raw(n.body.items)
	w.byte(packEnd)
	n.left, n.entries = n.left-1, 0
}

// Stream ends a stream, after its entries.
func (w *Writer) Stream(s *Stream) {
	w.endValue()
	w.length(uint64(w.node.length))
	w.id(s.LastID)
	w.id(w.node.first)
	w.id(s.MaxDeletedID)
	w.length(s.EntriesAdded)
	w.length(uint64(len(s.Groups)))
	for _, g := range s.Groups {
		w.group(g)
	}
	if w.enc >= encStreamIDMP {
		w.idmp(s.IDMP)
	}
}

func (w *Writer) group(g Group) {
	w.string(g.Name)
	w.id(g.LastID)
	w.length(uint64(g.EntriesRead))
	writeSeq(w, g.Pending, func(p Pending) {
		w.rawID(p.ID)
		w.uint64(uint64(p.DeliveredMs))
		w.length(p.Deliveries)
	})
	if w.enc < encStreamReleased && g.Released.Len > 0 {
		name := ReleasedConsumer
		for slices.ContainsFunc(g.Consumers, func(c Consumer) bool { return c.Name == name }) {
			name += "_"
		}
		g.Consumers = append(slices.Clip(g.Consumers), Consumer{Name: name, ActiveMs: -1, Pending: g.Released})
	}
	w.length(uint64(len(g.Consumers)))
	for _, c := range g.Consumers {
		w.string(c.Name)
		w.uint64(uint64(c.SeenMs))
		w.uint64(uint64(c.ActiveMs))
		writeSeq(w, c.Pending, w.rawID)
	}
	if w.enc >= encStreamReleased {
		writeSeq(w, g.Released, w.rawID)
	}
}

// ReleasedConsumer holds released entries where every pending entry needs a consumer.
const ReleasedConsumer = "released"

func (w *Writer) idmp(m *IDMP) {
	if m == nil {
		m = &IDMP{DurationSeconds: DefaultIDMP, MaxSize: DefaultIDMP}
	}
	w.length(m.DurationSeconds)
	w.length(m.MaxSize)
	w.length(uint64(len(m.Producers)))
	for _, p := range m.Producers {
		w.string(p.Name)
		w.length(uint64(len(p.Messages)))
		for _, msg := range p.Messages {
			w.string(msg.Name)
			w.id(msg.ID)
		}
	}
	w.length(m.Added)
	w.length(m.Duplicates)
}

func writeSeq[T any](w *Writer, s Seq[T], write func(T)) {
	w.length(uint64(s.Len))
	if s.All != nil {
		for item := range s.All {
			write(item)
			s.Len--
		}
	}
	w.expect(s.Len == 0, "a pending list is not of its stated length")
}

func (w *Writer) id(id ID) {
	w.length(id.Ms)
	w.length(id.Seq)
}

func (w *Writer) rawID(id ID) {
	var b [idBytes]byte
	binary.BigEndian.PutUint64(b[:], id.Ms)
	binary.BigEndian.PutUint64(b[8:], id.Seq)
	w.raw(b[:])
}
