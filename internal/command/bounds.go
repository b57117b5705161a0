package command

// Bounds is a pair of inclusive indexes, which count from the end if negative.
type Bounds struct{ Start, End int64 }

// ParseBounds parses a start and an end.
func ParseBounds(start, end []byte) (b Bounds, err error) {
	if b.Start, err = Int(start); err == nil {
		b.End, err = Int(end)
	}
	return b, err
}

// Elements returns the half-open range that b covers among n elements.
func (b Bounds) Elements(n int) (from, to int) {
	start, end := b.absolute(n)
	if start > end {
		return 0, 0
	}
	return int(start), int(end) + 1
}

// InString is Elements for the n bytes or bits of a string, where Redis takes
// an end before the first to mean the first.
func (b Bounds) InString(n int) (from, to int) {
	start, end := b.absolute(n)
	return Bounds{start, max(end, 0)}.Elements(n)
}

// Inverted reports whether both count from the end, in the wrong order.
// GETRANGE and BITCOUNT test that before they clamp.
func (b Bounds) Inverted() bool { return b.End < b.Start && b.Start < 0 }

func (b Bounds) absolute(n int) (start, end int64) {
	if b.Start < 0 {
		b.Start += int64(n)
	}
	if b.End < 0 {
		b.End += int64(n)
	}
	return max(b.Start, 0), min(b.End, int64(n)-1)
}
