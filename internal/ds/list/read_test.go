package list

import (
	"slices"
	"strconv"
	"testing"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// recorder notes each chunk the first time that it is loaded.
type recorder struct{ loaded []*chunk.Chunk }

func (r *recorder) Load(c *chunk.Chunk) ([]byte, error) {
	if !slices.Contains(r.loaded, c) {
		r.loaded = append(r.loaded, c)
	}
	return chunk.Memory{}.Load(c)
}

// Read-ahead needs a consumer to meet the chunks in one direction.
func TestPopsLoadChunksInOrderFromTheirEnd(t *testing.T) {
	const length, count = 1000, 100
	for _, e := range []End{Head, Tail} {
		l := New(64)
		for i := range length {
			l.Push(e.Opposite(), []byte(strconv.Itoa(i)))
		}
		var want []*chunk.Chunk
		for s := range l.Sealed() {
			want = append(want, s.Chunk)
		}
		if e == Tail {
			slices.Reverse(want)
		}
		var r recorder
		for ; l.Len() > count; l.Drop(e, count) {
			from := int(e) * (l.Len() - count)
			contents(&r, l, from, from+count, e)
		}
		if len(r.loaded) < len(want)/2 || !slices.Equal(r.loaded, want[:len(r.loaded)]) {
			t.Errorf("pops at end %d loaded %d of %d chunks, or out of order", e, len(r.loaded), len(want))
		}
	}
}
