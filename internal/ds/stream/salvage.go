package stream

import "github.com/millrace-mq/millrace/internal/ds/chunk"

// A Gap is a run of entries that have been lost.
type Gap struct {
	First, Last ID
	Entries     int
}

// DropLost deletes the entries in lost chunks, without reading any.
func (s *Stream) DropLost(lost func(*chunk.Chunk) bool) (gaps []Gap) {
	var op Op
	for i := 0; i < len(s.segments); i++ { //nolint:intrange // It shrinks meanwhile.
		gap, j := Gap{First: s.segments[i].first}, i
		for ; j < len(s.segments) && s.segments[j].chunk != nil && lost(s.segments[j].chunk); j++ {
			gap.Last, gap.Entries = s.segments[j].last, gap.Entries+int(s.segments[j].live)
		}
		if j == i {
			continue
		}
		s.dropSegments(&op, i, j)
		s.resetSoftState(&op)
		// Groups work out their lag by counting, unless an entry ahead was deleted.
		if gaps = append(gaps, gap); s.counters.MaxDeletedID.Less(gap.Last) && !s.counters.LastID.Less(gap.Last) {
			s.counters.MaxDeletedID = gap.Last
		}
	}
	return gaps
}
