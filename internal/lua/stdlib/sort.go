package stdlib

import "github.com/millrace-mq/millrace/internal/lua"

// sorter is a quicksort with a median-of-three pivot. A library sort will not
// do: scripts see where equal elements land and which comparisons are made,
// so both must be as in the reference implementation.
type sorter struct {
	s     *lua.State
	t     *lua.Table
	order lua.Value // or nil, for <
}

func tableSort(s *lua.State, args lua.Args) lua.Value {
	q := sorter{s: s, t: s.TableArg(args, 1)}
	if !args.At(2).IsNil() {
		q.order = s.FunctionArg(args, 2)
	}
	q.sort(1, s.Len(q.t))
	return lua.Pushed()
}

func (q *sorter) less(a, b lua.Value) bool {
	if q.order.IsNil() {
		q.s.Work(1)
		return q.s.Less(a, b)
	}
	return q.s.Call(q.order, a, b).Truthy()
}

func (q *sorter) swap(i, j int) {
	a, b := q.t.At(i), q.t.At(j)
	q.s.SetAt(q.t, i, b)
	q.s.SetAt(q.t, j, a)
}

// arrange puts two elements in order, and reports whether they were not.
func (q *sorter) arrange(i, j int) bool {
	reversed := q.less(q.t.At(j), q.t.At(i))
	if reversed {
		q.swap(i, j)
	}
	return reversed
}

func (q *sorter) sort(low, high int) {
	for low < high {
		if q.arrange(low, high); high-low == 1 {
			return
		}
		middle := (low + high) / 2
		if !q.arrange(low, middle) {
			q.arrange(middle, high)
		}
		if high-low == 2 {
			return
		}
		// Recursing into the smaller side bounds the depth.
		if split := q.partition(low, middle, high); split-low < high-split {
			q.sort(low, split-1)
			low = split + 1
		} else {
			q.sort(split+1, high)
			high = split - 1
		}
	}
}

// partition divides a range around its middle element, and returns where that lands.
func (q *sorter) partition(low, middle, high int) int {
	const inconsistent = "invalid order function for sorting"
	pivot := q.t.At(middle)
	q.swap(middle, high-1)
	for up, down := low+1, high-2; ; up, down = up+1, down-1 {
		for ; q.less(q.t.At(up), pivot); up++ {
			if up > high {
				q.s.Errorf(inconsistent)
			}
		}
		for ; q.less(pivot, q.t.At(down)); down-- {
			if down < low {
				q.s.Errorf(inconsistent)
			}
		}
		if down < up {
			q.swap(high-1, up)
			return up
		}
		q.swap(up, down)
	}
}
