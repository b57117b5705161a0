// Package topk sorts only as much of a slice as is wanted.
package topk

import "slices"

// Smallest returns the k smallest elements of s, or all if there are fewer, in
// order. It takes O(n log k) steps and overwrites s.
func Smallest[T any](s []T, k int, compare func(a, b T) int) []T {
	if k == 0 {
		return nil
	}
	if k < len(s)/2 {
		// s[:k] holds the best so far, and s[k:kept] those that beat its worst.
		slices.SortFunc(s[:k], compare)
		kept := k
		for _, e := range s[k:] {
			if compare(e, s[k-1]) >= 0 {
				continue
			}
			s[kept] = e
			if kept++; kept == 2*k {
				slices.SortFunc(s[:kept], compare)
				kept = k
			}
		}
		s = s[:kept]
	}
	slices.SortFunc(s, compare)
	return s[:min(k, len(s))]
}
