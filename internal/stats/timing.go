package stats

import (
	"math/bits"
	"time"
)

// Timing sums durations, and counts how they are spread.
type Timing struct {
	Time time.Duration
	// Histogram[i] counts the durations under 2^i microseconds, and at least
	// half of that.
	Histogram [32]int64
}

// Record adds a duration, so many times, to the histogram alone.
func (t *Timing) Record(took time.Duration, times int64) {
	t.Histogram[min(bits.Len64(uint64(took.Microseconds())), len(t.Histogram)-1)] += times
}

// Add adds a duration to the sum and the histogram.
func (t *Timing) Add(took time.Duration) {
	t.Time += took
	t.Record(took, 1)
}

// Merge adds all of other's durations.
func (t *Timing) Merge(other *Timing) {
	t.Time += other.Time
	for i, count := range other.Histogram {
		t.Histogram[i] += count
	}
}

// Since returns what has been added to an earlier copy of t.
func (t Timing) Since(earlier *Timing) Timing {
	t.Time = max(0, t.Time-earlier.Time)
	for i, count := range earlier.Histogram {
		t.Histogram[i] = max(0, t.Histogram[i]-count)
	}
	return t
}

// Timed returns the number of durations in the histogram.
func (t *Timing) Timed() (n int64) {
	for _, count := range t.Histogram {
		n += count
	}
	return n
}

// Quantile estimates the duration that a share of them stay under. It reports
// false if there are none.
func (t *Timing) Quantile(share float64) (time.Duration, bool) {
	rank := share * float64(t.Timed())
	for i, count := range t.Histogram {
		if count > 0 && rank <= float64(count) {
			low, high := float64(int64(1)<<i/2), float64(int64(1)<<i)
			return time.Duration((low + (high-low)*rank/float64(count)) * float64(time.Microsecond)), true
		}
		rank -= float64(count)
	}
	return 0, false
}
