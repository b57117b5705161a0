package stream

// WarmSteps is how many pointers deep an append reaches.
const WarmSteps = 3

// Warm reads what an append will need, so many pointers from s, and returns a
// meaningless sum of it. Taking each step for many streams overlaps their cache misses.
func (s *Stream) Warm(step int) int {
	if step == 0 {
		return len(s.segments) + s.length + int(s.counters.Added) + len(s.groups) + int(s.appends)
	}
	switch g := s.openSegment(); {
	case g == nil:
		return 0
	case step == 1:
		data, offsets := s.tail.data, s.tail.offsets
		return int(data[min(int(s.tail.names[0]), len(data)-1)] + data[len(data)-1] + offsets[len(offsets)-1])
	default:
		return int(g.baseMs) + int(g.hi)
	}
}
