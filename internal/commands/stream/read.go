package stream

import (
	"cmp"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// readRequest is an XREAD or XREADGROUP.
type readRequest struct {
	keys, ids       [][]byte
	count           int
	replyBytes      int
	block           bool
	timeoutMs       int64
	group, consumer []byte
	hasGroup        bool
	noAck           bool
	claim           bool
	minIdleMs       int64
}

// A source is one of the streams that a request reads.
type source struct {
	keyspace.Stream
	group *stream.Group
	after stream.ID
	fresh bool // the ID is >
}

func (r *readRequest) parse(tx *keyspace.Tx, args [][]byte, grouped bool) (err error) {
	r.count, r.replyBytes = stream.All, min(1<<30, cmp.Or(tx.MaxHeldBytes(), 1<<30))
	for rest := args[1:]; len(rest) > 0 && err == nil; {
		used, option := 2, rest[0]
		switch more := len(rest) - 1; {
		case more > 0 && command.Is(option, "streams"):
			return r.parseStreams(rest[1:], grouped)
		case more > 0 && command.Is(option, "count"):
			var count int64
			if count, err = command.Int(rest[1]); count <= 0 {
				count = stream.All
			}
			r.count = int(count)
		case more > 0 && command.Is(option, "block"):
			r.block = true
			r.timeoutMs, err = command.TimeoutMillis(rest[1], tx.NowMs())
		case more > 1 && command.Is(option, "group"):
			r.hasGroup, r.group, r.consumer, used, err = true, rest[1], rest[2], 3, onlyGrouped("GROUP", grouped)
		case command.Is(option, "noack"):
			r.noAck, used, err = true, 1, onlyGrouped("NOACK", grouped)
		case more > 0 && command.Is(option, "claim"):
			if r.claim, err = true, onlyGrouped("CLAIM", grouped); err == nil {
				r.minIdleMs, err = parseInt(rest[1], "ERR min-idle-time is not an integer or out of range")
			}
			if r.minIdleMs < 0 {
				err = resp.Error("ERR min-idle-time must be a positive integer")
			}
		default:
			return command.ErrSyntax
		}
		rest = rest[used:]
	}
	if err == nil {
		err = command.ErrSyntax
	}
	return err
}

// limit returns how many entries of s to read. A backlog may be larger than
// any reply can be, and a reader that gets part of it comes back for the rest.
func (r *readRequest) limit(s *stream.Stream) int {
	const framingBytes = 48
	return min(r.count, int(1+int64(r.replyBytes/len(r.keys))/(s.Bytes()/int64(max(s.Len(), 1))+framingBytes)))
}

func onlyGrouped(option string, grouped bool) error {
	if grouped {
		return nil
	}
	return resp.Errorf("ERR The %s option is only supported by XREADGROUP. You called XREAD instead.", option)
}

func (r *readRequest) parseStreams(args [][]byte, grouped bool) error {
	switch {
	case len(args)%2 != 0 && grouped:
		return resp.Error("ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified.")
	case len(args)%2 != 0:
		return resp.Error("ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified.")
	case grouped && !r.hasGroup:
		return resp.Error("ERR Missing GROUP option for XREADGROUP")
	}
	r.keys, r.ids = args[:len(args)/2], args[len(args)/2:]
	return nil
}

// readKeys finds the keys as parse does, so that a group called "streams"
// cannot hide them from ACL checks.
func readKeys(args [][]byte) (positions []int) {
	i := 1
	for i < len(args) && !command.Is(args[i], "streams") {
		switch {
		case command.Is(args[i], "group"):
			i += 3
		case command.Is(args[i], "noack"):
			i++
		default:
			i += 2
		}
	}
	if n := len(args) - i - 1; n%2 == 0 {
		for k := range n / 2 {
			positions = append(positions, i+1+k)
		}
	}
	return positions
}

// streamsReply writes a reply that has a part for each stream with something to say.
type streamsReply struct {
	w     *resp.Writer
	from  int
	all   resp.Pending
	parts int
}

func beginStreams(w *resp.Writer) streamsReply {
	return streamsReply{w: w, from: w.Len(), all: w.Begin()}
}

// part starts the part for key, which the caller follows with an array.
func (r *streamsReply) part(key []byte) {
	if r.parts++; !r.w.RESP3 {
		r.w.Array(2)
	}
	r.w.Bulk(key)
}

// end completes the reply and reports whether the client is to wait instead.
func (r *streamsReply) end(tx *keyspace.Tx, request *readRequest) (wait bool) {
	switch {
	case r.parts == 0:
		r.w.Truncate(r.from)
		r.w.NullArray()
		return request.block && tx.Mode.CanWait
	case r.w.RESP3:
		r.w.End(r.all, resp.TypeMap, r.parts)
	default:
		r.w.End(r.all, resp.TypeArray, r.parts)
	}
	return false
}

func (f *family) releaseSources() { f.sources = reuse(f.sources) }

func (f *family) xread(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var r readRequest
	if err := r.parse(tx, args, false); err != nil {
		return err
	}
	defer f.releaseSources()
	for i, key := range r.keys {
		s, err := tx.Stream(key)
		if err != nil {
			return err
		}
		after, err := readPosition(&s, r.ids[i])
		if err != nil {
			return err
		}
		f.sources = append(f.sources, source{Stream: s, after: after})
	}
	reply := beginStreams(w)
	for i := range f.sources {
		if s := &f.sources[i]; s.Exists() && s.after.Less(s.View().TopID()) {
			from, _ := s.after.Next()
			reply.part(r.keys[i])
			if err := f.writeRange(w, &s.Stream, from, stream.MaxID(), false, r.limit(s.View())); err != nil {
				return err
			}
		}
	}
	if !reply.end(tx, &r) {
		return nil
	}
	for i, id := range r.ids {
		if string(id) == "$" { // the next try must not skip what has come since
			r.ids[i] = f.sources[i].after.Append(nil)
		}
	}
	return tx.Block(keyspace.Wait{Keys: r.keys, Kind: keyspace.KindStream, TimeoutMs: r.timeoutMs})
}

// readPosition returns the ID after which XREAD reads.
func readPosition(s *keyspace.Stream, arg []byte) (id stream.ID, err error) {
	switch string(arg) {
	case "$":
		if s.Exists() {
			id = s.View().Counters().LastID
		}
	case "+":
		if s.Exists() && s.View().Len() > 0 {
			id, _ = s.View().TopID().Prev()
		}
	case ">":
		err = resp.Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	default:
		id, err = parseID(arg)
	}
	return id, err
}
