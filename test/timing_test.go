package test

import (
	"slices"
	"testing"
)

func TestEveryCallInARunOfOneCommandIsCounted(t *testing.T) {
	c := startWith(t).Dial()
	c.Pipeline(slices.Concat(slices.Repeat([][]string{{"INCR", "n"}}, 37), slices.Repeat([][]string{{"GET", "n"}}, 5))...)
	for name, calls := range map[string]int{"incr": 37, "get": 5} {
		figures := c.Must("LATENCY", "HISTOGRAM", name).Elems[1].Elems
		if buckets := figures[3].Elems; buckets[len(buckets)-1].Int() != calls {
			t.Errorf("%s was called %d times, but its histogram is %v", name, calls, buckets)
		}
	}
}
