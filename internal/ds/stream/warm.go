package stream

// WarmSteps is how many pointers deep an append reaches.
const WarmSteps = 3

// Warm reads what an append will need, so many pointers from s, and returns a
// meaningless sum of it. Taking each step for many streams overlaps their cache misses.
func (s *Stream) Warm(step int) int {
	switch last := len(s.segments) - 1; {
	case step == 0:
		return last + s.length + int(s.counters.Added) + len(s.groups) + int(s.appends)
	case last < 0 || len(s.tail.offsets) == 0:
		return 0
	case step == 1:
		data, offsets := s.tail.data, s.tail.offsets
		sum := int(data[min(int(s.tail.names[0]), len(data)-1)] + data[len(data)-1] + offsets[len(offsets)-1])
		if s.segments[last] != nil {
			sum++
		}
		return sum
	default:
		return int(s.segments[last].baseMs) + int(s.segments[last].hi)
	}
}
