package lua

import (
	"errors"
	"iter"
)

// ErrMemory aborts a run that holds more than Limits.Memory.
var ErrMemory = errors.New("not enough memory")

// What things cost, in bytes.
const (
	valueBytes     = 16
	nodeBytes      = 40
	tableBytes     = 80
	functionBytes  = 48
	boxBytes       = 24
	frameBytes     = 80
	coroutineBytes = 96
)

// heap accounts for memory. Go's collector frees garbage without telling us,
// so allocations are only added up, and when the sum could have passed the
// limit a census finds how much of it is still reachable.
type heap struct {
	allocated        int // ever
	allocatedAtStart int // of this run
	censusAt         int // allocated, at the last census
	reachable        int // at the last census
	nextCensus       int // a value of allocated
	held             int // by native functions, outside any value
	epoch            epoch

	block      []byte     // the unused rest of the block that short strings share
	spareNodes [17][]node // by length
	text       []byte     // the stack of unfinished Builders
}

// epoch marks the objects that one census has counted.
type epoch uint32

// Charge accounts for n bytes that are about to be allocated. What a native
// function builds counts only while it is on the stack; see Push.
func (s *State) Charge(n int) {
	s.work -= n / bytesPerWork
	if s.allocated += n; s.allocated > s.nextCensus || s.work < 0 {
		s.settle(n)
	}
}

// Hold has n bytes, which are already charged and are part of no value, count
// as in use until Hold(-n).
func (s *State) Hold(n int) { s.held += n }

func (s *State) settle(pending int) {
	if s.allocated > s.nextCensus {
		s.census(pending)
	}
	s.Work(0)
}

// checkMemory aborts unless n bytes that no census can see fit the limit.
func (s *State) checkMemory(n int) {
	if n > s.Limits.Memory {
		s.Abort(ErrMemory)
	}
}

// inUse returns an upper estimate of the bytes that scripts hold.
func (s *State) inUse() int {
	const slack = 1 << 20
	if s.allocated-s.censusAt > s.reachable+slack {
		s.census(0)
	}
	return s.reachable + s.allocated - s.censusAt
}

// census counts what is reachable, and aborts if that and pending bytes more
// are past the limit.
func (s *State) census(pending int) {
	s.epoch++
	c := counter{epoch: s.epoch, bytes: pending + s.held + cap(s.text)}
	c.thread(&s.thread)
	for co := s.running; co != nil; co = co.resumer {
		c.value(reference(co, tagCoroutine))
	}
	for _, v := range s.Globals.All {
		c.value(v)
	}
	c.reach(s.Kept)
	s.work -= c.bytes / bytesPerWork
	s.reachable, s.censusAt, s.nextCensus = c.bytes, s.allocated, s.allocated
	s.checkMemory(c.bytes)
	// The floor keeps a script that sits near the limit from counting forever.
	s.nextCensus += max(s.Limits.Memory-c.bytes, s.Limits.Memory/8)
}

// Measure returns the bytes that values reach.
func (s *State) Measure(values iter.Seq[Value]) int {
	s.epoch++
	c := counter{epoch: s.epoch}
	c.reach(values)
	return c.bytes
}

// Allocated returns the bytes that the current or last run has allocated.
func (s *State) Allocated() int { return s.allocated - s.allocatedAtStart }

// releaseMemory lets go of what a large run has left behind.
func (s *State) releaseMemory() {
	const smallRun = 64 << 10
	if s.Allocated() > smallRun || len(s.stack) > 16*initialStack {
		s.thread, s.spare, s.text = newThread(initialStack), thread{}, nil
	}
}

type counter struct {
	epoch   epoch
	bytes   int
	queue   []Value // counted, but not yet their contents
	strings map[Value]struct{}
}

// reach counts roots, which may be nil, and all that can be reached.
func (c *counter) reach(roots iter.Seq[Value]) {
	if roots != nil {
		for v := range roots {
			c.value(v)
		}
	}
	for len(c.queue) > 0 {
		last := len(c.queue) - 1
		v := c.queue[last]
		c.queue = c.queue[:last]
		c.contents(v)
	}
}

// first reports whether this census meets an object for the first time.
func (c *counter) first(mark *epoch) bool {
	seen := *mark == c.epoch
	*mark = c.epoch
	return !seen
}

func (c *counter) value(v Value) {
	// Strings have no mark. Short ones are counted for each use, which is
	// cheaper than remembering them.
	const maxRecounted = 128
	switch {
	case v.IsString():
		if len(v.str()) > maxRecounted {
			if _, seen := c.strings[v]; seen {
				return
			}
			if c.strings == nil {
				c.strings = map[Value]struct{}{}
			}
			c.strings[v] = struct{}{}
		}
		c.bytes += len(v.str())
	case v.n == tagTable && !v.table().frozen && c.first(&v.table().mark),
		v.n == tagFunction && c.first(&v.function().mark),
		v.n == tagBox && c.first(&v.box().mark),
		v.n == tagCoroutine && c.first(&v.coroutine().mark):
		c.queue = append(c.queue, v)
	}
}

func (c *counter) values(list []Value) {
	c.bytes += cap(list) * valueBytes
	for _, v := range list {
		c.value(v)
	}
}

func (c *counter) contents(v Value) {
	switch v.n {
	case tagTable:
		t := v.table()
		c.bytes += tableBytes + len(t.nodes)*nodeBytes
		c.values(t.array)
		for i := range t.nodes {
			c.value(t.nodes[i].key)
			c.value(t.nodes[i].value)
		}
		if t.meta != nil {
			c.value(t.meta.Value())
		}
	case tagFunction:
		f := v.function()
		c.bytes += functionBytes
		c.values(f.upvalues)
		if f.proto != nil && c.first(&f.proto.chunk.mark) {
			c.bytes += f.proto.chunk.bytes
		}
	case tagBox:
		c.bytes += boxBytes
		c.value(v.box().value)
	case tagCoroutine:
		co := v.coroutine()
		c.bytes += coroutineBytes
		c.value(co.body)
		c.thread(&co.parked)
	}
}

// thread counts a thread, and drops the stale values and frames beyond its end.
func (c *counter) thread(t *thread) {
	if t.frame == nil {
		return
	}
	end := t.top
	if f := t.frame; f.function != nil {
		end = max(end, f.base+f.function.proto.registers)
	}
	clear(t.stack[end:])
	t.frame.callee = nil
	c.values(t.stack[:end])
	c.bytes += t.frame.depth * frameBytes
}
