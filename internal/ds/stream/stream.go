// Package stream is the stream value: entries, consumer groups, remembered
// producers and scheduled entries.
//
// Entries lie in a run of segments. Each is a small index record, always in
// memory, over a block of bytes that is a sealed chunk or the open tail.
//
// Invariants:
//   - Every segment has a live entry, and IDs rise across live entries.
//   - A block's bytes are written once. Deletions are marks in the segment.
//   - A method that returns an error has changed nothing.
//   - A change depends only on its arguments, and its inverse, handed to
//     [Op.Undo], costs in proportion to it. Inverses run newest first.
//   - After Clone either copy may change while another goroutine reads the other.
//   - Methods that take no Op write nothing, except [Group.Oldest],
//     [Group.Claimable] and [Group.NextRelease]. Those, the plans, bookmarks and
//     [Stream.Full] change only soft state: caches that never decide what the
//     stream holds.
package stream

import (
	"maps"
	"slices"
	"strings"
	"unsafe"
)

// Stream is a stream value. Make one with [New].
type Stream struct {
	segments    []*segment
	tail        tail // the bytes of the last segment, if that is open
	owner       *owner
	length      int
	bytes       int64 // of the live entries' names and values
	sealedBytes int64
	nextOrdinal int64
	counters    Counters
	settings    Settings
	groups      []*Group // by name
	producers   *producers
	schedule    *schedule

	// Soft state.
	swept        ID     // every live entry up to here is one that a group still needs
	drainedBytes int    // the size of the last tail to empty, which the next will likely reach
	appends      int64  // rises with each append
	epoch        uint64 // rises to void the groups' unread counts
	bookmarks    map[string]ID
}

// An owner marks the memory that one copy of a stream may change in place.
type owner struct{ _ byte }

// Counters is what a stream remembers of entries that may be gone.
type Counters struct {
	LastID       ID
	MaxDeletedID ID
	Added        int64
}

// New returns an empty stream.
func New(settings Settings) *Stream {
	return &Stream{owner: new(owner), settings: settings, epoch: 1}
}

// Clone returns a copy that shares entries and pending lists with s.
func (s *Stream) Clone() *Stream {
	c := *s
	s.owner, c.owner = new(owner), new(owner)
	c.segments = slices.Clone(s.segments)
	c.bookmarks = maps.Clone(s.bookmarks)
	c.tail = s.tail.clipped()
	c.groups = make([]*Group, len(s.groups))
	for i, g := range s.groups {
		c.groups[i] = g.clone(&c)
	}
	c.producers = s.producers.clone()
	c.schedule = s.schedule.clone()
	return &c
}

// Len returns the number of entries.
func (s *Stream) Len() int { return s.length }

// Bytes returns the total length of the entries' names and values.
func (s *Stream) Bytes() int64 { return s.bytes }

// SealedBytes returns the size of the sealed chunks.
func (s *Stream) SealedBytes() int64 { return s.sealedBytes }

// FirstID returns the ID of the first entry, or 0-0 if there is none.
func (s *Stream) FirstID() ID {
	if s.length == 0 {
		return ID{}
	}
	return s.segments[0].first
}

// TopID returns the ID of the last entry, or 0-0 if there is none.
func (s *Stream) TopID() ID {
	if s.length == 0 {
		return ID{}
	}
	return s.segments[len(s.segments)-1].last
}

// Counters returns the stream's counters.
func (s *Stream) Counters() Counters { return s.counters }

// SetCounters replaces the counters, which must cover the entries. No group
// is left having read more entries than were added.
func (s *Stream) SetCounters(op *Op, c Counters) {
	rewinds := c.LastID.Less(s.counters.LastID) // so that an ID may be used again
	if set(op.Undo, &s.counters, c); rewinds {
		set(op.Undo, &s.bookmarks, nil)
	}
	for _, g := range s.groups {
		if rewinds {
			g.forgetGone()
		}
		if g.entriesRead > c.Added {
			set(op.Undo, &g.entriesRead, c.Added)
		}
	}
	s.resetSoftState(op)
}

// Bookmark returns the ID below which the named search has nothing to find.
func (s *Stream) Bookmark(search string) ID { return s.bookmarks[search] }

// SetBookmark sets what Bookmark returns, until it is forgotten.
func (s *Stream) SetBookmark(op *Op, search string, id ID) {
	const maxBookmarks = 1024
	if s.bookmarks == nil || len(s.bookmarks) > maxBookmarks {
		s.bookmarks = map[string]ID{}
	}
	s.bookmarks[search] = id
	if op.Undo != nil {
		op.Undo.Push(func() { delete(s.bookmarks, search) })
	}
}

// Settings returns the stream's settings, which the caller must not change.
func (s *Stream) Settings() *Settings { return &s.settings }

// Configure replaces the settings. A changed IDMP setting forgets all producers.
func (s *Stream) Configure(op *Op, to Settings) {
	if from := s.settings; s.producers != nil && (from.IDMPSeconds != to.IDMPSeconds || from.IDMPMaxSize != to.IDMPMaxSize) {
		set(op.Undo, &s.producers, newProducers(s.IDMPStats()))
	}
	set(op.Undo, &s.settings, to)
	s.resetSoftState(op)
}

// Groups returns the groups in order of name. The slice is read-only.
func (s *Stream) Groups() []*Group { return s.groups }

// Group returns the named group, or nil.
func (s *Stream) Group(name []byte) *Group {
	if i, ok := s.findGroup(name); ok {
		return s.groups[i]
	}
	return nil
}

func (s *Stream) findGroup(name []byte) (int, bool) {
	return slices.BinarySearchFunc(s.groups, name, func(g *Group, name []byte) int {
		return strings.Compare(g.name, string(name))
	})
}

// CreateGroup adds a group, which must be new, that has read up to lastID.
func (s *Stream) CreateGroup(op *Op, name []byte, lastID ID, entriesRead int64) *Group {
	i, _ := s.findGroup(name)
	g := &Group{stream: s, name: string(name), lastID: lastID, entriesRead: entriesRead}
	s.groups = slices.Insert(s.groups, i, g)
	if op.Undo != nil {
		op.Undo.Push(func() { s.groups = slices.Delete(s.groups, i, i+1) })
	}
	s.resetSoftState(op)
	return g
}

// DestroyGroup removes g.
func (s *Stream) DestroyGroup(op *Op, g *Group) {
	i, _ := s.findGroup([]byte(g.name))
	s.groups = slices.Delete(s.groups, i, i+1)
	if op.Undo != nil {
		op.Undo.Push(func() { s.groups = slices.Insert(s.groups, i, g) })
	}
	s.resetSoftState(op)
}

// resetSoftState drops what was cached about the groups.
func (s *Stream) resetSoftState(op *Op) {
	set(op.Undo, &s.swept, ID{})
	s.voidCounts()
	s.voidCountsOnUndo(op)
}

func (s *Stream) voidCountsOnUndo(op *Op) {
	if op.Undo != nil {
		op.Undo.Push(s.voidCounts)
	}
}

func (s *Stream) voidCounts() { s.epoch++ }

// Footprint returns about how much memory s holds apart from its sealed chunks.
func (s *Stream) Footprint() int {
	n := int(unsafe.Sizeof(*s)) + len(s.segments)*int(unsafe.Sizeof(segment{})) + cap(s.tail.data) + cap(s.tail.offsets)
	for _, g := range s.groups {
		n += g.footprint()
	}
	return n + s.producers.footprint() + s.schedule.footprint()
}
