package stream

import (
	"maps"
	"slices"
	"unsafe"

	"github.com/tidwall/btree"
)

// UnknownRead is the entries-read count of a group that has lost track.
const UnknownRead = -1

// Group is a consumer group.
type Group struct {
	stream      *Stream
	name        string
	lastID      ID
	entriesRead int64

	pending         pendingList
	largeDeliveries map[ID]int64 // counts that do not fit a record
	released        int          // pending entries that no consumer holds
	lastRelease     int64        // the number of the latest release; soft
	bodies          *btree.BTreeG[body]
	bodyBytes       int
	origins         []string // see Origins; clones share it

	consumers map[string]*Consumer
	numbered  []*Consumer // nil where a number is free
	free      []uint32

	// The cached unread count holds while the stream's epoch is this one.
	unreadEpoch uint64
	unreadBase  int64

	Tally Tally
}

func (g *Group) clone(s *Stream) *Group {
	c := *g
	c.stream, c.pending = s, g.pending.clone()
	c.largeDeliveries = maps.Clone(g.largeDeliveries)
	if g.bodies != nil {
		c.bodies = g.bodies.Copy()
	}
	c.consumers = make(map[string]*Consumer, len(g.consumers))
	c.numbered, c.free = slices.Clone(g.numbered), slices.Clone(g.free)
	for i, consumer := range g.numbered {
		if consumer != nil {
			c.numbered[i] = new(*consumer)
			c.consumers[consumer.name] = c.numbered[i]
		}
	}
	return &c
}

func (g *Group) footprint() int {
	const perConsumer = 128
	return int(unsafe.Sizeof(*g)) + g.pending.count*int(unsafe.Sizeof(record{})+2) + len(g.consumers)*perConsumer + g.bodyBytes
}

// Name returns the group's name.
func (g *Group) Name() string { return g.name }

// LastID returns the ID up to which the group has read.
func (g *Group) LastID() ID { return g.lastID }

// EntriesRead returns how many of the entries ever added are behind the
// group, or UnknownRead.
func (g *Group) EntriesRead() int64 { return g.entriesRead }

// Policy returns the group's policy, which the caller must not change.
func (g *Group) Policy() *Policy { return &g.pending.policy }

// SetPolicy replaces the group's policy.
func (g *Group) SetPolicy(op *Op, p Policy) {
	if op.Undo != nil {
		old := g.pending.policy
		op.Undo.Push(func() { g.pending.setPolicy(old) })
	}
	g.pending.setPolicy(p)
}

// Origins returns the keys that the stream had when the group wrote dead
// letters. The slice is read-only.
func (g *Group) Origins() []string { return g.origins }

// AddOrigin adds a key to Origins.
func (g *Group) AddOrigin(op *Op, key string) {
	set(op.Undo, &g.origins, append(slices.Clip(g.origins), key))
}

// SetPosition moves the group.
func (g *Group) SetPosition(op *Op, lastID ID, entriesRead int64) {
	set(op.Undo, &g.lastID, lastID)
	set(op.Undo, &g.entriesRead, entriesRead)
	g.stream.resetSoftState(op)
}

// Deliver moves the group over ids, which must be the next entries, and makes
// them pending for c unless it is nil.
func (g *Group) Deliver(op *Op, c *Consumer, ids []ID, nowMs int64) {
	set(op.Undo, &g.lastID, g.lastID)
	set(op.Undo, &g.entriesRead, g.entriesRead)
	g.stream.voidCountsOnUndo(op)
	g.countRead(len(ids))
	s := g.stream
	if c != nil && s.settings.RetainUnacked && !s.swept.Less(g.lastID) && s.swept.Less(ids[len(ids)-1]) {
		set(op.Undo, &s.swept, ids[len(ids)-1]) // spares the next sweep a look at each
	}
	first := s.FirstID()
	for _, id := range ids {
		if g.entriesRead != UnknownRead && !g.lastID.Less(first) && !s.deletedFrom(g.lastID) {
			g.entriesRead = min(g.entriesRead, s.counters.Added-1) + 1
		} else {
			g.entriesRead = s.addedThrough(id)
		}
		g.lastID = id
		if c != nil {
			g.dropBody(op, id)
			g.SetPending(op, Pending{ID: id, Consumer: c, Stamp: nowMs, Deliveries: 1})
		}
	}
}

// Lag returns the number of entries that the group has yet to read, where
// Redis can tell it from counters alone.
func (g *Group) Lag() (lag int64, known bool) {
	s := g.stream
	switch first := s.FirstID(); {
	case s.length == 0 || g.lastID.Less(first) && s.counters.MaxDeletedID.Less(first):
		return int64(s.length), true
	case g.entriesRead != UnknownRead && !s.deletedFrom(g.lastID):
		return s.counters.Added - g.entriesRead, true
	}
	read := s.addedThrough(g.lastID)
	return s.counters.Added - read, read != UnknownRead
}

// deletedFrom reports whether XDEL took an entry at or above id.
func (s *Stream) deletedFrom(id ID) bool {
	return s.counters.MaxDeletedID != ID{} && !s.counters.MaxDeletedID.Less(id)
}

// addedThrough returns how many entries were ever added up to id, or
// UnknownRead. The stream must not be empty.
func (s *Stream) addedThrough(id ID) int64 {
	c, first := &s.counters, s.FirstID()
	switch {
	case id != ID{} && id.Less(c.MaxDeletedID):
		return UnknownRead
	case id == c.LastID:
		return c.Added
	case !c.MaxDeletedID.Less(first) || first.Less(id):
		return UnknownRead
	case id == first:
		return c.Added - int64(s.length) + 1
	}
	return c.Added - int64(s.length)
}
