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
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"sort"

	"github.com/millrace-mq/millrace/internal/ds/dict"
)

// Set is a sorted set. The zero value is empty and ready to use. Copy it with Clone.
type Set struct {
	root node
	// scores is nil until the first leaf splits. Then it stays, since scan
	// cursors depend on its hash seed.
	scores      *dict.Dict[struct{}]
	memberBytes int
}

// Clone returns a copy that shares memory with s until either changes it.
// Either may then be changed while another goroutine reads the other. Clone
// may run while s is being read, but not beside another Clone of s.
func (s *Set) Clone() *Set {
	s.root.shared = true
	c := *s
	if s.scores != nil {
		c.scores = s.scores.Clone()
	}
	return &c
}

// Len returns the number of members.
func (s *Set) Len() int { return s.root.count }

// Bytes estimates the memory held.
func (s *Set) Bytes() int {
	const setBytes = 80
	if s.scores == nil {
		return setBytes + len(s.root.buf)
	}
	return setBytes + s.scores.Bytes() + (s.Len()*slotBytes+s.memberBytes)*4/3
}

// Score returns the score of member, if it is there.
func (s *Set) Score(member []byte) (score float64, ok bool) {
	if s.scores != nil {
		if e, ok := s.scores.Get(member); ok {
			return decodeScore(e.Value), true
		}
	} else if i := s.root.find(member); i >= 0 {
		return s.root.score(i), true
	}
	return 0, false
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
	for member, score := range s.Ascend(0, s.Len()) {
		value, _ := s.scores.Put(member, scoreBytes, 0, struct{}{})
		encodeScore(value, score)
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
	for member := range s.Ascend(from, to) {
		s.forget(member)
	}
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

// Rank returns how many members sort before member, and its score.
func (s *Set) Rank(member []byte) (rank int, score float64, ok bool) {
	if score, ok = s.Score(member); ok {
		rank, _ = s.root.rank(score, member)
	}
	return rank, score, ok
}

// CountBelow returns how many members have a lower score, or a lower or equal one.
func (s *Set) CountBelow(score float64, orEqual bool) int {
	if orEqual {
		if math.IsInf(score, 1) {
			return s.Len()
		}
		score = math.Nextafter(score, math.Inf(1))
	}
	rank, _ := s.root.rank(score, nil)
	return rank
}

// CountBefore returns how many members are less than member as bytes, or less
// or equal. It has a meaning only if the set is in that order too.
func (s *Set) CountBefore(member []byte, orEqual bool) int {
	if s.Len() == 0 {
		return 0
	}
	_, lowest := s.At(0)
	if _, highest := s.At(s.Len() - 1); lowest != highest {
		// Separators between different scores say nothing about members.
		return sort.Search(s.Len(), func(rank int) bool {
			m, _ := s.At(rank)
			order := bytes.Compare(m, member)
			return order > 0 || order == 0 && !orEqual
		})
	}
	rank, found := s.root.rank(lowest, member)
	if found && orEqual {
		rank++
	}
	return rank
}

// At returns the member of a rank below Len.
func (s *Set) At(rank int) (member []byte, score float64) {
	leaf, i := s.root.leafAt(rank)
	return leaf.member(i), leaf.score(i)
}

// Ascend yields the members of ranks [from, to), lowest first.
func (s *Set) Ascend(from, to int) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) { s.Walk(from, to, false, yield) }
}

// Walk visits the members of ranks [from, to), lowest or highest first, until
// visit returns false.
func (s *Set) Walk(from, to int, reverse bool, visit func(member []byte, score float64) bool) {
	rank, step := from, 1
	if reverse {
		rank, step = to-1, -1
	}
	for from <= rank && rank < to {
		leaf, i := s.root.leafAt(rank)
		for ; 0 <= i && i < leaf.len() && from <= rank && rank < to; i, rank = i+step, rank+step {
			if !visit(leaf.member(i), leaf.score(i)) {
				return
			}
		}
	}
}

// Scan visits about count members and returns the cursor to go on from, with
// the guarantees of [dict.Dict.Scan]. A small set is visited whole and in
// order, as clients are used to.
func (s *Set) Scan(cursor uint64, count int, visit func(member []byte, score float64)) (next uint64) {
	const maxWhole = 128
	if s.Len() > maxWhole {
		return s.scores.Scan(cursor, count, func(e dict.Entry[struct{}]) { visit(e.Key, decodeScore(e.Value)) })
	}
	for member, score := range s.Ascend(0, s.Len()) {
		visit(member, score)
	}
	return 0
}

const scoreBytes = 8

func decodeScore(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }

func encodeScore(b []byte, score float64) { binary.LittleEndian.PutUint64(b, math.Float64bits(score)) }
