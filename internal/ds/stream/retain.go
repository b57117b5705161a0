package stream

import (
	"errors"
	"math"
)

// Needed reports whether some group has yet to read or acknowledge id.
func (s *Stream) Needed(id ID) bool {
	for _, g := range s.groups {
		if g.lastID.Less(id) || g.pending.get(id) != nil {
			return true
		}
	}
	return false
}

func (s *Stream) unread(id ID) bool { return s.readThrough().Less(id) }

// readThrough returns the ID up to which every group has read.
func (s *Stream) readThrough() ID {
	id := MaxID()
	for _, g := range s.groups {
		id = minID(id, g.lastID)
	}
	return id
}

// settledThrough returns an ID up to which no group needs any entry.
func (s *Stream) settledThrough() ID {
	id := s.readThrough()
	for _, g := range s.groups {
		if g.pending.count > 0 {
			below, _ := g.pending.first().Prev()
			id = minID(id, below)
		}
	}
	return id
}

// Retains reports whether the settings make entries go by themselves.
func (c *Settings) Retains() bool { return c.RetainUnacked || c.MaxAgeMs > 0 || c.MaxBytes > 0 }

// expiry returns when an entry that no group needs is to go, given the bytes
// in the stream: 0 for at once, or Never.
func (s *Stream) expiry(id ID, bytes int64) int64 {
	switch c := &s.settings; {
	case c.RetainUnacked && len(s.groups) > 0, c.MaxBytes > 0 && bytes > c.MaxBytes:
		return 0
	case c.MaxAgeMs > 0 && id.Ms < uint64(Never-c.MaxAgeMs):
		return int64(id.Ms) + c.MaxAgeMs
	}
	return Never
}

// Never is a time that does not come.
const Never = math.MaxInt64

// sweepEntries bounds the entries that one PlanSweep looks at singly.
const sweepEntries = 4096

// PlanSweep returns entries that retention removes at nowMs, and pins what
// Remove needs for them; the caller must remove them. It looks at an entry
// that a group needs only once: PlanRelease takes it from there. nextMs is
// when to sweep again if nothing else changes.
func (s *Stream) PlanSweep(op *Op, nowMs int64) (r Removal, nextMs int64, err error) {
	from, ok := s.swept.Next()
	if !ok {
		return r, Never, nil
	}
	var (
		read, settled = s.readThrough(), s.settledThrough()
		bytes, swept  = s.bytes, s.swept
		broken        = s.length > 0 && s.FirstID().Less(from)
		budget        = sweepEntries
		e             Entry
	)
	nextMs = Never
segments:
	for _, g := range s.segments[s.segmentFrom(from):] {
		if !broken && !settled.Less(g.last) && s.expiry(g.last, bytes-g.bytes) <= nowMs {
			r.Through, bytes = g.last, bytes-g.bytes
			continue
		}
		if read.Less(g.first) || read.Less(from) {
			break
		}
		if at := s.expiry(g.first, bytes); at > nowMs {
			nextMs = at
			break
		}
		b, err := s.block(op, g)
		if errors.Is(err, ErrLaden) {
			nextMs = nowMs
			break
		} else if err != nil {
			return Removal{}, nowMs, err
		}
		lo, hi := g.span(&b, from, read)
		for slot := g.liveFrom(lo); slot < hi; slot = g.liveFrom(slot + 1) {
			b.read(slot, &e)
			if at := s.expiry(e.ID, bytes); at > nowMs || budget == 0 {
				nextMs = max(at, nowMs)
				break segments
			}
			budget--
			switch {
			case settled.Less(e.ID) && s.Needed(e.ID):
				broken, swept = true, e.ID
				continue
			case broken:
				r.IDs = append(r.IDs, e.ID)
			default:
				r.Through = e.ID
			}
			bytes -= e.size()
		}
	}
	if s.settings.RetainUnacked && len(s.groups) > 0 && nextMs == Never {
		swept = minID(read, s.counters.LastID)
	}
	set(op.Undo, &s.swept, swept)
	return r, nextMs, nil
}

// PlanRelease returns those of ids, just acknowledged, that a sweep has passed
// and retention now removes. ids must be pinned, and are overwritten.
func (s *Stream) PlanRelease(op *Op, ids []ID, nowMs int64) (r Removal, err error) {
	r.IDs = ids[:0]
	bytes, settled := s.bytes, ID{}
	if s.settings.RetainUnacked {
		settled = s.settledThrough()
	}
	for _, id := range ids {
		if !settled.Less(id) { // in order, so the front can go at once
			if r.Through.Less(id) {
				r.Through = id
			}
			continue
		}
		if s.swept.Less(id) || s.Needed(id) {
			continue
		}
		if s.expiry(id, bytes) > nowMs {
			below, _ := id.Prev()
			set(op.Undo, &s.swept, below)
			continue
		}
		if s.settings.MaxBytes > 0 {
			e, err := s.Get(op, id)
			if err != nil {
				return Removal{}, err
			}
			bytes -= e.size()
		}
		r.IDs = append(r.IDs, id)
	}
	return r, nil
}

// Full reports whether some group has MaxBacklog entries unread or pending.
func (s *Stream) Full(op *Op) (bool, error) {
	limit := s.settings.MaxBacklog
	if limit == 0 {
		return false, nil
	}
	for _, g := range s.groups {
		if int64(s.length+g.pending.count) < limit {
			continue
		}
		unread, err := g.unread(op)
		if err != nil || int64(unread+g.pending.count) >= limit {
			return err == nil, err
		}
	}
	return false, nil
}

// unread returns the number of entries above the group's position.
func (g *Group) unread(op *Op) (int, error) {
	s := g.stream
	if g.unreadEpoch == s.epoch {
		return g.cachedUnread(), nil
	}
	n, err := s.countAbove(op, g.lastID)
	// A group ahead of the stream does not see every append.
	if err == nil && !s.counters.LastID.Less(g.lastID) {
		g.unreadEpoch, g.unreadBase = s.epoch, s.appends-int64(n)
		s.voidCountsOnUndo(op)
	}
	return n, err
}

// cachedUnread needs no upkeep for appends, nor for trims, which only shorten the stream.
func (g *Group) cachedUnread() int {
	return min(int(g.stream.appends-g.unreadBase), g.stream.length)
}

// countRead takes n entries off the cached count.
func (g *Group) countRead(n int) {
	g.unreadBase = g.stream.appends - int64(g.cachedUnread()-n)
}
