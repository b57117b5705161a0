package resp

// Requests is a sequence of commands, each a list of arguments. The zero value
// is empty.
type Requests struct {
	args  [][]byte
	ends  []int  // ends[i] is where request i ends in args
	arena []byte // the block that AppendCopy is filling
	bytes int
}

const (
	arenaBytes = 4 << 10
	// argBytes is what an argument costs beyond its text.
	argBytes = 24
	// keptArgs bounds what one huge request leaves allocated.
	keptArgs = 4 << 10
)

// Len returns the number of requests.
func (r *Requests) Len() int { return len(r.ends) }

// At returns the arguments of request i, the command's name first.
func (r *Requests) At(i int) [][]byte {
	from := 0
	if i > 0 {
		from = r.ends[i-1]
	}
	return r.args[from:r.ends[i]:r.ends[i]]
}

// Bytes returns the memory held by the requests that AppendCopy added.
func (r *Requests) Bytes() int { return r.bytes }

// AppendCopy adds a request that shares no memory with args.
func (r *Requests) AppendCopy(args [][]byte) {
	for _, arg := range args {
		if len(arg) > cap(r.arena)-len(r.arena) {
			r.arena = make([]byte, 0, max(len(arg), min(2*cap(r.arena)+256, arenaBytes)))
		}
		from := len(r.arena)
		r.arena = append(r.arena, arg...)
		r.args = append(r.args, r.arena[from:len(r.arena):len(r.arena)])
		r.bytes += len(arg) + argBytes
	}
	r.ends = append(r.ends, len(r.args))
}

// Reset empties r. Arguments that it returned become invalid.
func (r *Requests) Reset() {
	if cap(r.args) > keptArgs || cap(r.arena) > arenaBytes {
		*r = Requests{}
		return
	}
	clear(r.args)
	r.args, r.ends, r.arena, r.bytes = r.args[:0], r.ends[:0], r.arena[:0], 0
}
