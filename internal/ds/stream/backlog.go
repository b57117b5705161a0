package stream

import "github.com/millrace-mq/millrace/internal/ds/chunk"

// Tally counts what has gone wrong in a group since the server started. It is
// soft state.
type Tally struct{ Redelivered, DeadLettered int64 }

// Unread returns how many entries the group has yet to read, and the first of
// them. It reads no disk: if the group stands inside a chunk that has left
// memory, that chunk's last entry stands in for those that are unread.
func (g *Group) Unread() (n int64, next ID) {
	s := g.stream
	if !g.lastID.Less(s.TopID()) {
		return 0, ID{}
	}
	from, _ := g.lastID.Next()
	i := s.segmentFrom(from)
	at := s.segments[i]
	n, next = int64(at.live), at.first
	if at.first.Less(from) {
		n, next = 1, at.last
		if b, err := s.block(&Op{Loader: chunk.IfResident{}}, at); err == nil {
			slot := at.liveFrom(b.search(int(at.lo), int(at.hi), from))
			n, next = int64(at.countLive(slot, int(at.hi))), b.id(slot)
		}
	}
	if lag, known := g.Lag(); known {
		return max(1, min(lag, int64(s.length))), next
	}
	for _, later := range s.segments[i+1:] {
		n += int64(later.live)
	}
	return n, next
}
