package zset

import (
	"bytes"
	"iter"
	"slices"
)

// Entry is a member with its score.
type Entry struct {
	Member []byte
	Score  float64
}

// Sorted puts entries in the order of a set, which is also the quickest order
// to fill one in, and yields them.
func Sorted(entries []Entry) iter.Seq2[[]byte, float64] {
	slices.SortFunc(entries, func(a, b Entry) int {
		switch {
		case a.Score < b.Score:
			return -1
		case a.Score > b.Score:
			return 1
		}
		return bytes.Compare(a.Member, b.Member)
	})
	return func(yield func([]byte, float64) bool) {
		for _, e := range entries {
			if !yield(e.Member, e.Score) {
				return
			}
		}
	}
}
