package zset

import (
	"bytes"
	"iter"
	"math"
	"sort"

	"github.com/millrace-mq/millrace/internal/ds/dict"
)

// maxSmall is the most members that are scanned whole, or go without a table.
const maxSmall = 128

// View is the half of a [Set] that only reads. A nil View is empty.
type View struct {
	root node
	// scores may be nil while the set is small, and is made by the first Put
	// that finds several leaves. Then it stays: scan cursors depend on its seed.
	scores *dict.Dict[struct{}]
}

// Len returns the number of members.
func (v *View) Len() int {
	if v == nil {
		return 0
	}
	return v.root.count
}

// Score returns the score of member, if it is there.
func (v *View) Score(member []byte) (score float64, ok bool) {
	if v != nil && v.scores != nil {
		if e, ok := v.scores.Get(member); ok {
			return decodeScore(e.Value), true
		}
		return 0, false
	}
	for rank := 0; rank < v.Len(); {
		leaf, _ := v.root.leafAt(rank)
		if i := leaf.find(member); i >= 0 {
			return leaf.score(i), true
		}
		rank += leaf.len()
	}
	return 0, false
}

// Rank returns how many members sort before member, and its score.
func (v *View) Rank(member []byte) (rank int, score float64, ok bool) {
	if score, ok = v.Score(member); ok {
		rank, _ = v.root.rank(score, member)
	}
	return rank, score, ok
}

// CountBelow returns how many members have a lower score, or a lower or equal one.
func (v *View) CountBelow(score float64, orEqual bool) int {
	if v == nil {
		return 0
	}
	if orEqual {
		if math.IsInf(score, 1) {
			return v.Len()
		}
		score = math.Nextafter(score, math.Inf(1))
	}
	rank, _ := v.root.rank(score, nil)
	return rank
}

// CountBefore returns how many members are less than member as bytes, or less
// or equal. It has a meaning only if the set is in that order too.
func (v *View) CountBefore(member []byte, orEqual bool) int {
	if v.Len() == 0 {
		return 0
	}
	_, lowest := v.At(0)
	if _, highest := v.At(v.Len() - 1); lowest != highest {
		// Separators between different scores say nothing about members.
		return sort.Search(v.Len(), func(rank int) bool {
			m, _ := v.At(rank)
			order := bytes.Compare(m, member)
			return order > 0 || order == 0 && !orEqual
		})
	}
	rank, found := v.root.rank(lowest, member)
	if found && orEqual {
		rank++
	}
	return rank
}

// At returns the member of a rank below Len.
func (v *View) At(rank int) (member []byte, score float64) {
	leaf, i := v.root.leafAt(rank)
	return leaf.member(i), leaf.score(i)
}

// Ascend yields the members of ranks [from, to), lowest first.
func (v *View) Ascend(from, to int) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) { v.Walk(from, to, false, yield) }
}

// Walk visits the members of ranks [from, to), lowest or highest first, until
// visit returns false.
func (v *View) Walk(from, to int, reverse bool, visit func(member []byte, score float64) bool) {
	rank, step := from, 1
	if reverse {
		rank, step = to-1, -1
	}
	for from <= rank && rank < to {
		leaf, i := v.root.leafAt(rank)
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
func (v *View) Scan(cursor uint64, count int, visit func(member []byte, score float64)) (next uint64) {
	if v.Len() > maxSmall {
		return v.scores.Scan(cursor, count, func(e dict.Entry[struct{}]) { visit(e.Key, decodeScore(e.Value)) })
	}
	for member, score := range v.Ascend(0, v.Len()) {
		visit(member, score)
	}
	return 0
}
