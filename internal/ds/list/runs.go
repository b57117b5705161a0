package list

import (
	"sort"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

// A run is consecutive elements of a list that lie in one sealed page. It is
// never empty. Narrowing or splitting it does not need the page.
type run struct {
	chunk *chunk.Chunk
	// start numbers the run's first element. Only differences between runs
	// mean anything, so a change renumbers just the runs on one side of it.
	start int
	span
	inChunk uint16 // how many elements the whole page has
}

func seal(p page, s span) run { return run{chunk: chunk.Seal(p), span: s, inChunk: s.to} }

// share estimates the bytes that the run's elements take.
func (r *run) share() int { return r.chunk.Len() * r.len() / int(r.inChunk) }

func (r *run) end() int { return r.start + r.len() }

// part returns the run's elements i to j.
func (r *run) part(i, j int) run { return run{r.chunk, r.start + i, r.slice(i, j), r.inChunk} }

// runs is the sealed middle of a list: a deque with room at both ends.
type runs struct {
	buf    []run
	lo, hi int
	bytes  int // the sum of their shares
}

func shares(all []run) (n int) {
	for _, r := range all {
		n += r.share()
	}
	return n
}

func (d *runs) all() []run { return d.buf[d.lo:d.hi] }

// find returns the run that holds element i of the middle, and the element's
// place in it. For the element after the last it returns the run after the last.
func (d *runs) find(i int) (index, offset int) {
	all := d.all()
	if len(all) == 0 {
		return 0, 0
	}
	i += all[0].start
	switch last := len(all) - 1; {
	case i < all[0].end():
		index = 0
	case i >= all[last].end():
		return len(all), 0
	case i >= all[last].start:
		index = last
	default:
		index = sort.Search(last, func(k int) bool { return all[k].end() > i })
	}
	return index, i - all[index].start
}

// split makes a run begin at element i of the middle, and returns its index.
func (d *runs) split(i int) int {
	index, offset := d.find(i)
	if offset == 0 {
		return index
	}
	r := d.all()[index]
	d.replace(index, index+1, r.part(0, offset), r.part(offset, r.len()))
	return index + 1
}

// replace puts other runs in the place of runs i to j. It moves and renumbers
// whichever side has fewer.
func (d *runs) replace(i, j int, with ...run) {
	d.bytes += shares(with) - shares(d.all()[i:j])
	growth := len(with) - (j - i)
	atFront := i < d.hi-d.lo-j
	if atFront && d.lo < growth || !atFront && len(d.buf)-d.hi < growth {
		d.regrow(growth)
	}
	i, j = d.lo+i, d.lo+j
	if atFront {
		if growth != 0 {
			copy(d.buf[d.lo-growth:], d.buf[d.lo:i])
			clear(d.buf[d.lo:max(d.lo, d.lo-growth)])
		}
		copy(d.buf[j-len(with):], with)
		d.lo -= growth
		for k := j - 1; k >= d.lo; k-- {
			start := d.buf[k+1].start - d.buf[k].len()
			if k < j-len(with) && d.buf[k].start == start {
				break
			}
			d.buf[k].start = start
		}
		return
	}
	if growth != 0 {
		copy(d.buf[j+growth:], d.buf[j:d.hi])
		clear(d.buf[min(d.hi, d.hi+growth):d.hi])
	}
	copy(d.buf[i:], with)
	d.hi += growth
	for k := max(i, d.lo+1); k < d.hi; k++ {
		start := d.buf[k-1].end()
		if k >= i+len(with) && d.buf[k].start == start {
			break
		}
		d.buf[k].start = start
	}
}

// regrow leaves room for at least n more runs at each end.
func (d *runs) regrow(n int) {
	all := d.all()
	room := n + len(all)/2 + 1
	d.buf, d.lo, d.hi = make([]run, len(all)+2*room), room, room+len(all)
	copy(d.all(), all)
}

// drop removes up to n elements at one end, and returns how many.
func (d *runs) drop(e End, n int) int {
	left := n
	for left > 0 && d.lo < d.hi {
		r := &d.buf[d.lo]
		if e == Tail {
			r = &d.buf[d.hi-1]
		}
		d.bytes -= r.share()
		if kept := r.len() - left; kept > 0 {
			if e == Head {
				*r = r.part(left, r.len())
			} else {
				r.span = r.slice(0, kept)
			}
			d.bytes += r.share()
			return n
		}
		left -= r.len()
		*r = run{}
		if e == Head {
			d.lo++
		} else {
			d.hi--
		}
	}
	return n - left
}
