package keyspace

import (
	"fmt"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/ds/list"
)

// Loss is a key, or a part of one, that a [Salvage] has given up.
type Loss struct {
	Name
	Kind Kind
	What string
}

func (l Loss) String() string {
	switch {
	case l.DB == metaDB:
		return l.Name.String()
	case l.Kind == KindNone:
		return fmt.Sprintf("key %s: %s", l.Name, l.What)
	}
	return fmt.Sprintf("%s %s: %s", l.Kind, l.Name, l.What)
}

func (s *Salvage) dropKey(name Name) {
	s.Tx.Select(name.DB)
	r := s.Tx.peek([]byte(name.Key))
	loss := Loss{name, kindOf(&r), "all of it"}
	switch v := r.Ref.(type) {
	case *listValue:
		loss.What += fmt.Sprintf(", %d elements", v.Len())
	case *streamValue:
		loss.What += fmt.Sprintf(", %d entries from %s to %s", v.data.Len(), v.data.FirstID(), v.data.TopID())
	}
	s.losses = append(s.losses, loss)
	s.Tx.Delete([]byte(name.Key))
}

func (s *Salvage) isLost(c *chunk.Chunk) bool { return s.Lost[c] || c.Abandoned() }

func (s *Salvage) hasLost(v chunked) bool {
	for c := range v.chunks() {
		if s.isLost(c) {
			return true
		}
	}
	return false
}

// dropLost takes the lost chunks out of a key. It reports whether effects that
// were logged before still fit, as those do that go by ID and not by position.
func (s *Salvage) dropLost(name Name) (fits bool) {
	tx, key := s.Tx, []byte(name.Key)
	tx.Select(name.DB)
	switch v := tx.peek(key).Ref.(type) {
	case *streamValue:
		for _, gap := range own(tx, key, v).data.DropLost(s.isLost) {
			s.losses = append(s.losses, Loss{name, KindStream, fmt.Sprintf("%d entries from %s to %s", gap.Entries, gap.First, gap.Last)})
		}
		return true
	case *listValue:
		if v = own(tx, key, v); s.dropElements(name, &v.List) == 0 {
			tx.Delete(key)
		}
	}
	return false
}

// dropElements returns how many are left.
func (s *Salvage) dropElements(name Name, l *list.List) int {
	kept, at, lost := list.New(s.Tx.Config.ChunkBytes), 0, 0
	endGap := func() {
		if lost > 0 {
			s.losses = append(s.losses, Loss{name, KindList, fmt.Sprintf("%d elements, at indexes %d to %d", lost, at-lost, at-1)})
		}
		lost = 0
	}
	for range l.Open(list.Head) {
		at++
	}
	for run := range l.Sealed() {
		if s.isLost(run.Chunk) {
			lost += run.To - run.From
		} else {
			endGap()
			kept.Append(run)
		}
		at += run.To - run.From
	}
	endGap()
	for _, e := range [...]list.End{list.Head, list.Tail} {
		for elem := range l.Open(e) {
			kept.Push(e, elem)
		}
	}
	*l = *kept
	return l.Len()
}
