//go:build linux

package main

import (
	"math/bits"
	"time"
)

// histogram counts durations in 64 steps for each doubling.
type histogram struct {
	counts [64 * 64]int
	total  int
}

func (h *histogram) add(d time.Duration, times int) {
	ns := uint64(max(d, 0))
	shift := max(bits.Len64(ns)-7, 0)
	h.counts[shift*64+int(ns>>shift)] += times
	h.total += times
}

// ms returns a quantile in milliseconds.
func (h *histogram) ms(quantile float64) float64 {
	seen := 0
	for i, n := range h.counts {
		if seen += n; n > 0 && float64(seen) >= quantile*float64(h.total) {
			shift := max(i/64-1, 0)
			return float64((i-shift*64)<<shift) / 1e6
		}
	}
	return 0
}
