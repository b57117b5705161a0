package stream

import (
	"iter"
	"math"
)

// State says why no consumer holds a pending entry.
type State uint8

// The states of a pending entry.
const (
	Held     State = iota // by a consumer
	Released              // by XNACK, or with its consumer
	Fatal                 // by XNACK FATAL
	Redriven              // from the dead letters

	firstConsumer = uint32(iota)
)

// MaxDeliveries is the count that XNACK FATAL sets, and at which counting stops.
const MaxDeliveries = math.MaxInt64

// Values of record.deliveries that are not the count itself.
const (
	fatalDeliveries = math.MaxUint32     // MaxDeliveries
	largeDeliveries = math.MaxUint32 - 1 // in Group.largeDeliveries
)

// releaseStamps is the stamp before the first release.
const releaseStamps = math.MinInt64 / 2

// Pending is an entry that was delivered and not acknowledged.
type Pending struct {
	ID       ID
	Consumer *Consumer // nil unless State is Held
	State    State
	// Stamp is the time of delivery of a held entry. For the others it is
	// negative and rises in order of release; see Group.NextRelease.
	Stamp      int64
	Deliveries int64
}

// DeliveredMs returns the time of delivery, which is 0 for a released entry.
func (p *Pending) DeliveredMs() int64 { return max(p.Stamp, 0) }

// NextRelease returns a stamp above that of every entry released so far.
func (g *Group) NextRelease() int64 {
	g.lastRelease++
	return releaseStamps + g.lastRelease
}

// PendingLen returns the number of pending entries.
func (g *Group) PendingLen() int { return g.pending.count }

// ReleasedLen returns the number of pending entries that no consumer holds.
func (g *Group) ReleasedLen() int { return g.released }

// PendingBounds returns the least and greatest pending IDs. There must be one.
func (g *Group) PendingBounds() (first, last ID) { return g.pending.first(), g.pending.last() }

// GetPending returns the pending entry with the given ID.
func (g *Group) GetPending(id ID) (Pending, bool) {
	if r := g.pending.get(id); r != nil {
		return g.unpack(r), true
	}
	return Pending{}, false
}

// A Query selects pending entries.
type Query struct {
	From     ID
	Consumer *Consumer // nil: any, or none
	// If Idle, only entries delivered up to CutoffMs, or released.
	Idle     bool
	CutoffMs int64
}

// Pending yields the entries that q selects, by ID. g must not change meanwhile.
func (g *Group) Pending(q Query) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		f, left := filter{from: q.From, maxStamp: Never}, g.pending.count
		if q.Idle {
			f.maxStamp = max(q.CutoffMs, -1)
		}
		if q.Consumer != nil {
			f.byHolder, f.holder, left = true, firstConsumer+q.Consumer.number, q.Consumer.pending
		}
		if left > 0 {
			g.pending.root.ascend(&f, func(r *record) bool {
				left--
				return yield(g.unpack(r)) && left > 0
			})
		}
	}
}

// Oldest yields the entries that rank up to cutoffMs in an order, with their
// times in it, earliest first. g must not change meanwhile.
func (g *Group) Oldest(o Order, cutoffMs int64) iter.Seq2[Pending, int64] {
	return g.oldest(o, ID{}, cutoffMs)
}

// NoteGone says that the stream no longer has these pending entries.
func (g *Group) NoteGone(op *Op, ids []ID) {
	if len(ids) == 0 {
		return
	}
	if g.pending.gone == nil {
		g.pending.gone = map[ID]bool{}
	}
	for _, id := range ids {
		g.pending.gone[id] = true
	}
	if op.Undo != nil {
		op.Undo.Push(g.forgetGone)
	}
}

func (g *Group) forgetGone() {
	g.pending.gone = nil
	g.pending.root.loosen(byClaim)
}

// Claimable is Oldest by delivery. It passes over the entries that a trim has
// taken, and those of NoteGone, without visiting them: they may stay pending for good.
func (g *Group) Claimable(cutoffMs int64) iter.Seq2[Pending, int64] {
	from := MaxID()
	if g.stream.length > 0 {
		from = g.stream.FirstID()
	}
	if g.bodies != nil {
		if kept, ok := g.bodies.Min(); ok {
			from = minID(from, kept.id)
		}
	}
	return g.oldest(byClaim, from, cutoffMs)
}

func (g *Group) oldest(o Order, from ID, cutoffMs int64) iter.Seq2[Pending, int64] {
	return func(yield func(Pending, int64) bool) {
		g.pending.oldest(o, from, min(max(cutoffMs, -1), Never-1), func(r *record, key int64) bool { return yield(g.unpack(r), key) })
	}
}

// Earliest bounds from below the first time in an order, which may be Never.
// Once Oldest has found nothing, it is past that call's cutoff.
func (g *Group) Earliest(o Order) int64 { return g.pending.earliest(o) }

// SetPending adds or replaces a pending entry.
func (g *Group) SetPending(op *Op, p Pending) {
	r := record{id: p.ID, stamp: p.Stamp, holder: uint32(p.State), deliveries: uint32(min(p.Deliveries, largeDeliveries))}
	if p.Consumer != nil {
		r.holder = firstConsumer + p.Consumer.number
		p.Consumer.pending++
	} else {
		g.released++
		g.lastRelease = max(g.lastRelease, p.Stamp-releaseStamps)
	}
	if p.Deliveries == MaxDeliveries {
		r.deliveries = fatalDeliveries
	}
	if old, replaced := g.pending.put(r); replaced {
		g.forget(op, &old)
	} else if op.Undo != nil {
		id := p.ID
		op.Undo.Push(func() { g.removePending(&Op{}, id) })
	}
	if r.deliveries == largeDeliveries {
		if g.largeDeliveries == nil {
			g.largeDeliveries = map[ID]int64{}
		}
		g.largeDeliveries[p.ID] = p.Deliveries
	}
}

// Ack removes a pending entry and reports whether it was there.
func (g *Group) Ack(op *Op, id ID) bool {
	g.dropBody(op, id)
	return g.removePending(op, id)
}

func (g *Group) removePending(op *Op, id ID) bool {
	old, found := g.pending.delete(id)
	if found {
		g.forget(op, &old)
	}
	return found
}

// forget accounts for a record that has left the list.
func (g *Group) forget(op *Op, r *record) {
	if op.Undo != nil {
		old := g.unpack(r)
		op.Undo.Push(func() { g.SetPending(&Op{}, old) })
	}
	if len(g.pending.gone) > 0 {
		delete(g.pending.gone, r.id)
	}
	if r.holder >= firstConsumer {
		g.numbered[r.holder-firstConsumer].pending--
	} else {
		g.released--
	}
	if r.deliveries == largeDeliveries {
		delete(g.largeDeliveries, r.id)
	}
}

func (g *Group) unpack(r *record) Pending {
	p := Pending{ID: r.id, Stamp: r.stamp, Deliveries: int64(r.deliveries)}
	if r.holder >= firstConsumer {
		p.Consumer = g.numbered[r.holder-firstConsumer]
	} else {
		p.State = State(r.holder)
	}
	switch r.deliveries {
	case fatalDeliveries:
		p.Deliveries = MaxDeliveries
	case largeDeliveries:
		p.Deliveries = g.largeDeliveries[r.id]
	}
	return p
}
