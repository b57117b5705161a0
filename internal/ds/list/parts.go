package list

import (
	"iter"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// Sealed describes consecutive elements that lie in one chunk. With the open
// ends, these let a checkpoint store a list without reading its chunks.
type Sealed struct {
	Chunk *chunk.Chunk
	// The elements are From to To of the Count that the chunk has.
	From, To, Count int
	Reversed        bool
}

// Sealed yields the sealed part of the list, from head to tail.
func (l *List) Sealed() iter.Seq[Sealed] {
	return func(yield func(Sealed) bool) {
		for _, r := range l.middle.all() {
			if !yield(Sealed{r.chunk, int(r.from), int(r.to), int(r.inChunk), r.reversed}) {
				return
			}
		}
	}
}

// Open yields the elements of an open end, in the order to push them.
func (l *List) Open(e End) iter.Seq[[]byte] { return Elements{l.ends[e : e+1]}.From(e.Opposite()) }

// Valid reports whether the chunk can hold the elements. One that is on disk
// stays there: its checksum vouches for what it holds.
func (s Sealed) Valid() bool {
	if s.From < 0 || s.From >= s.To || s.To > s.Count || s.Count > min(s.Chunk.Len(), maxPageBytes)/slotBytes {
		return false
	}
	data, err := chunk.IfResident{}.Load(s.Chunk)
	return err != nil || page(data).holds(s.Count)
}

// Append adds the elements of a valid s at the tail.
func (l *List) Append(s Sealed) {
	l.sealEnd(Tail)
	l.attach(Tail, run{chunk: s.Chunk, span: span{uint16(s.From), uint16(s.To), s.Reversed}, inChunk: uint16(s.Count)})
	l.len += s.To - s.From
}
