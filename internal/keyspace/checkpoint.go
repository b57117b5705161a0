package keyspace

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// A delta checkpoint holds the keys that have changed since the one before.
// A key's record shows the generation of its last change, so only keys that
// leave need noting.

// changes hears of what the generation in a key's record cannot show.
type changes struct {
	// saved is the first generation that no checkpoint holds; 0 until there is one.
	saved   atomic.Uint32
	earlier []departures

	// These describe the current generation.
	deletions journal
	listed    bool // deletions is all that has left
	maxBytes  int
}

// departures says which keys left in one generation.
type departures struct {
	generation uint32
	deletions  []byte // effects
	listed     bool
}

// removed is called for each key that leaves the table at index selected.
func (c *changes) removed(selected int, key []byte) {
	if !c.listed {
		return
	}
	j, before := &c.deletions, len(c.deletions.Buf)
	if j.begin(opDelete, selected, key); len(j.Buf) == before+1 {
		j.Buf = j.Buf[:before] // the same key again, as when a queue keeps running empty
	}
	if len(j.Buf) > c.maxBytes {
		c.rearranged()
	}
}

// rearranged is called when a whole database is flushed or swapped.
func (c *changes) rearranged() { c.listed, c.deletions = false, journal{} }

// endGeneration returns the departures that no checkpoint holds.
func (c *changes) endGeneration(generation uint32, keys int) []departures {
	saved := c.saved.Load()
	c.earlier = slices.DeleteFunc(slices.Clone(c.earlier), func(d departures) bool {
		return d.generation < saved || generation-d.generation > math.MaxUint8
	})
	c.earlier = append(c.earlier, departures{generation, c.deletions.Buf, c.listed})
	// Past this, a full checkpoint costs little more than the list would.
	c.deletions, c.listed, c.maxBytes = journal{}, true, 64<<10+16*keys
	return c.earlier
}

// Saved says, from any goroutine, that a checkpoint of s is durable.
func (s *Snapshot) Saved() { s.live.changes.saved.Store(s.generation + 1) }

// HasDelta reports whether s can be saved as changes to the last checkpoint.
func (s *Snapshot) HasDelta() bool {
	saved := s.live.changes.saved.Load()
	return saved != 0 && s.generation-saved < math.MaxUint8 &&
		!slices.ContainsFunc(s.departures, func(d departures) bool { return d.generation >= saved && !d.listed })
}

// Checkpoint emits effects that rebuild s: on top of the last checkpoint if
// delta is set, and otherwise in an empty keyspace. They name chunks, which all
// pass through spill. It returns about what a delta costs, in bytes.
func (s *Snapshot) Checkpoint(delta bool, spill *chunk.Spill, emit func(effects []byte) error) (cost int64, err error) {
	const skippedKeyCost = 2
	saved := s.live.changes.saved.Load()
	for _, gone := range s.departures {
		if delta && gone.generation >= saved && len(gone.deletions) > 0 {
			if err := emit(gone.deletions); err != nil {
				return 0, err
			}
		}
	}
	d := &dumper{tx: s.Tx, emit: emit, spill: spill}
	for selected, db := range s.dbs {
		for r := range db.keys.All() {
			// The stamp wraps, so now and then an old key passes for a changed one.
			changed := uint32(r.Value[1]-byte(saved)) <= s.generation-saved
			cost += skippedKeyCost
			if delta && !changed {
				if v, ok := r.Ref.(chunked); !ok || spill.Keep(v.chunks()) {
					continue
				}
			}
			before := d.written()
			d.selected, d.key = selected, r.Key
			if delta && !isShortString(&r) {
				d.effect(opDelete)
			}
			spill.NextValue()
			if err := d.record(&r); err != nil {
				return 0, err
			}
			if changed {
				cost += d.written() - before
			}
		}
	}
	return cost, d.flush()
}
