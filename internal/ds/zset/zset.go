// Package zset is the sorted set: members ordered by score, then by their bytes.
//
// The order is a B+tree that counts its entries, with packed, pointer-free
// leaves. A small set is one leaf and nothing else; a larger one also maps
// members to scores in a hash table. Every kind of range is a range of ranks.
//
// Invariants:
//   - Reads write nothing, and memory shared with a clone is never written.
//   - No score is NaN; that is the caller's duty. 0 and -0 are the same score.
//
// Members that a set hands out are views, valid until it changes. They must
// not be passed to a method that changes the same set.
package zset

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/millrace-mq/millrace/internal/ds/dict"
)

// Set is a sorted set. The zero value is empty and ready to use. Copy it with Clone.
type Set struct {
	View
	memberBytes int
}

// Collect returns a set of the given members, which must be distinct. It is
// quickest if they come in order.
func Collect(members iter.Seq2[[]byte, float64]) (s Set) {
	for member, score := range members {
		s.root.add(score, member)
		s.memberBytes += len(member)
	}
	if s.Len() > maxSmall {
		s.index()
	}
	return s
}

// Clone returns a copy that shares memory with s until either changes it.
// Either may then be changed while another goroutine reads the other. Clone
// may run while s is being read, but not beside another Clone of s.
func (s *Set) Clone() Set {
	s.root.shared = true
	c := *s
	if s.scores != nil {
		c.scores = s.scores.Clone()
	}
	return c
}

// Slice returns a set of the members of ranks [from, to). It may be a Clone.
func (s *Set) Slice(from, to int) Set {
	if 3*(to-from) < 2*s.Len() {
		return Collect(s.Ascend(from, to))
	}
	c := s.Clone()
	c.DeleteRange(to, c.Len())
	c.DeleteRange(0, from)
	return c
}

// Bytes estimates the memory held.
func (s *Set) Bytes() int {
	const setBytes = 80
	n := setBytes + (s.Len()*slotBytes+s.memberBytes)*4/3
	if s.scores != nil {
		n += s.scores.Bytes()
	}
	return n
}

// Put adds member or changes its score, and returns the score that it had.
func (s *Set) Put(member []byte, score float64) (old float64, existed bool) {
	var indexed []byte
	if s.scores == nil {
		old, existed = s.Score(member)
	} else {
		var added bool
		if indexed, added = s.scores.Put(member, scoreBytes, 0, struct{}{}); !added {
			old, existed = decodeScore(indexed), true
		}
	}
	switch {
	case !existed:
		s.memberBytes += len(member)
	case old == score:
		return old, true
	default:
		s.root.delete(old, member)
		s.root.shorten()
	}
	s.root.add(score, member)
	if indexed != nil {
		encodeScore(indexed, score)
	} else if !s.root.leaf() {
		s.index()
	}
	return old, existed
}

func (s *Set) index() {
	s.scores = new(dict.Dict[struct{}])
	s.scores.Expect(s.Len(), s.memberBytes+s.Len()*scoreBytes)
	s.walkWarm(0, s.Len(), func(member []byte, score float64) bool {
		value, _ := s.scores.Put(member, scoreBytes, 0, struct{}{})
		encodeScore(value, score)
		return true
	})
}

// warmBatch is how many lookups in the table are prepared together, so that
// their cache misses overlap.
const warmBatch = 32

// walkWarm is Walk for a visitor that looks each member up in the table.
func (s *Set) walkWarm(from, to int, visit func(member []byte, score float64) bool) {
	for ; from < to; from += warmBatch {
		s.warm(from, min(from+warmBatch, to))
		s.Walk(from, min(from+warmBatch, to), false, visit)
	}
}

func (s *Set) warm(from, to int) {
	const cachedMembers = 10_000 // a smaller table is in the cache anyway
	if s.Len() < cachedMembers || to-from < 2 {
		return
	}
	var members [warmBatch][]byte
	n := 0
	for member := range s.Ascend(from, to) {
		members[n] = member
		n++
	}
	s.Warm(members[:n])
}

// Warm brings into the processor's cache what looking up members will need.
func (s *Set) Warm(members [][]byte) {
	if s.scores != nil {
		s.scores.Warm(members)
	}
}

// Delete removes member and returns the score that it had.
func (s *Set) Delete(member []byte) (score float64, existed bool) {
	if score, existed = s.Score(member); existed {
		s.forget(member)
		s.root.delete(score, member)
		s.root.shorten()
	}
	return score, existed
}

// DeleteRange removes the members of ranks [from, to).
func (s *Set) DeleteRange(from, to int) {
	// Queues and sliding windows take the first members, one after another.
	if from == 0 && s.Len()%warmBatch == 0 {
		s.warm(0, warmBatch)
	}
	s.walkWarm(from, to, func(member []byte, _ float64) bool {
		s.forget(member)
		return true
	})
	for from < to {
		to -= s.root.cut(from, to-from)
		s.root.shorten()
	}
}

// forget removes member from everything but the tree.
func (s *Set) forget(member []byte) {
	s.memberBytes -= len(member)
	if s.scores != nil {
		s.scores.Delete(member)
	}
}

const scoreBytes = 8

func decodeScore(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }

func encodeScore(b []byte, score float64) { binary.LittleEndian.PutUint64(b, math.Float64bits(score)) }
