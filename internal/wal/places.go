package wal

import (
	"slices"
	"sort"
	"sync"
)

// places knows where each record since the last cut lies. Any goroutine may use it.
type places struct {
	mu    sync.Mutex
	cut   Mark
	spans []span // spans[i] is that of record cut.Index+1+i
}

type span struct {
	term       uint64
	start, end int64
}

func (p *places) accepts(r Record) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := p.end().Index + 1
	return r.Index == next || r.Term > 0 && p.cut.Index < r.Index && r.Index < next
}

func (p *places) add(r Record, start, end int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spans = append(p.spans[:r.Index-p.cut.Index-1], span{r.Term, start, end})
}

// Start returns the mark before the first record.
func (p *places) Start() Mark { return p.After(0) }

// End returns the mark after the last record.
func (p *places) End() Mark {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.end()
}

func (p *places) end() Mark { return p.after(p.cut.Index + uint64(len(p.spans))) }

// After returns the mark after a record, or the nearest one if the log lacks it.
func (p *places) After(index uint64) Mark {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.after(index)
}

func (p *places) after(index uint64) Mark {
	if index = min(index, p.cut.Index+uint64(len(p.spans))); index <= p.cut.Index {
		return p.cut
	}
	s := p.spans[index-p.cut.Index-1]
	return Mark{index, s.term, s.end}
}

// Behind returns the earliest mark that is at most so many bytes from the end.
func (p *places) Behind(bytes int64) Mark {
	p.mu.Lock()
	defer p.mu.Unlock()
	from := p.end().Position - bytes
	return p.after(p.cut.Index + uint64(sort.Search(len(p.spans), func(i int) bool { return p.spans[i].start >= from })))
}

// forget drops the records through index, and returns the new start.
func (p *places) forget(index uint64) Mark {
	p.mu.Lock()
	defer p.mu.Unlock()
	cut := p.after(index)
	p.cut, p.spans = cut, slices.Delete(p.spans, 0, int(cut.Index-p.cut.Index))
	return cut
}

// Restart drops all records, and goes on from a mark that Tail gave. No later
// Open may start from before it.
func (p *places) Restart(from Mark) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut, p.spans = from, nil
}

// run returns where the records from index on lie, for as many as follow each
// other within about maxBytes.
func (p *places) run(index, limit uint64, maxBytes int64) (start, end int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if index <= p.cut.Index || index > p.end().Index {
		return 0, 0
	}
	spans := p.spans[index-p.cut.Index-1 : min(limit-1, p.end().Index)-p.cut.Index]
	start, end = spans[0].start, spans[0].end
	for _, s := range spans[1:] {
		if s.start != end || s.end-start > maxBytes {
			break
		}
		end = s.end
	}
	return start, end
}
