package dict

import (
	"hash/maphash"
	"runtime"
)

// Warm brings into the processor's cache what looking up keys will need. Go
// has no prefetch, so it makes passes of independent loads, whose misses overlap.
func (d *Dict[R]) Warm(keys [][]byte) { d.WarmRefs(keys, nil) }

// WarmRefs is Warm that also appends to refs those that the keys are likely to have.
func (d *Dict[R]) WarmRefs(keys [][]byte, refs []R) []R {
	const minPages, batchSize = 16, 32
	if d.table == nil || len(d.table.pages) < minPages || len(keys) < 2 {
		return refs
	}
	var (
		pages  [batchSize]*page[R]
		places [batchSize]int
		tags   [batchSize]uint32
		sum    uint32
	)
	for len(keys) > 0 { // slices.Chunk would move the caller's keys to the heap
		batch := keys[:min(len(keys), batchSize)]
		keys = keys[len(batch):]
		for i, key := range batch {
			hash := maphash.Bytes(d.seed, key)
			pages[i] = d.table.page(hash)
			tags[i] = pages[i].tag(hash)
		}
		for i, p := range pages[:len(batch)] {
			sum += uint32(p.index[p.index.home(tags[i])])
		}
		for i, p := range pages[:len(batch)] {
			places[i] = len(p.arena) // where a new key would go
			if s := p.index[p.index.seek(p.index.home(tags[i]), tags[i])]; s != 0 {
				places[i] = s.offset()
			}
		}
		for i, p := range pages[:len(batch)] {
			const cacheLine = 64
			arena := p.arena[:cap(p.arena)]
			last := len(arena) - 1
			sum += uint32(arena[min(places[i], last)]) + uint32(arena[min(places[i]+cacheLine-1, last)])
		}
		for i, p := range pages[:len(batch)] {
			if p.side != nil && places[i] < len(p.arena) {
				if h := p.header(places[i]); h.has(hasRef) {
					refs = append(refs, p.side.refs.items[p.handle(places[i]+h.refAt())])
				}
			}
		}
	}
	runtime.KeepAlive(sum)
	return refs
}
