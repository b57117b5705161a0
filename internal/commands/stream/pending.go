package stream

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

type pendingRequest struct {
	stream.Query
	to       stream.ID
	count    int64
	consumer [][]byte // empty for all
}

// parse reads the arguments after the group, ignoring excess ones as Redis does.
func (r *pendingRequest) parse(args [][]byte, nowMs int64) (err error) {
	if len(args) < 3 || len(args) > 6 {
		return command.ErrSyntax
	}
	if command.Is(args[0], "idle") {
		minIdleMs, err := command.Int(args[1])
		if err != nil {
			return err
		}
		if args = args[2:]; len(args) < 3 {
			return command.ErrSyntax
		}
		r.Idle, r.CutoffMs = minIdleMs > 0, nowMs-minIdleMs
	}
	if r.count, err = command.Int(args[2]); err != nil {
		return err
	}
	if r.From, err = parseStart(args[0]); err != nil {
		return err
	}
	r.consumer = args[3:]
	r.to, err = parseEnd(args[1])
	return err
}

func xpending(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var r pendingRequest
	summary := len(args) == 3
	if !summary {
		if err := r.parse(args[3:], tx.NowMs()); err != nil {
			return err
		}
	}
	_, g, err := openGroup(tx, args)
	if err != nil {
		return err
	}
	if summary {
		writePendingSummary(w, g)
		return nil
	}
	if len(r.consumer) > 0 {
		if r.Consumer = g.Consumer(r.consumer[0]); r.Consumer == nil {
			r.count = 0
		}
	}
	array, n := w.Begin(), 0
	for p := range g.Pending(r.Query) {
		if int64(n) >= r.count || r.to.Less(p.ID) {
			break
		}
		w.Array(4)
		writeID(w, p.ID)
		if w.BulkString(holderName(p)); p.Consumer == nil {
			w.Int(-1)
		} else {
			w.Int(max(tx.NowMs()-p.Stamp, 0))
		}
		w.Int(p.Deliveries)
		n++
	}
	w.End(array, resp.TypeArray, n)
	return nil
}

func holderName(p stream.Pending) string {
	if p.Consumer == nil {
		return ""
	}
	return p.Consumer.Name()
}

func writePendingSummary(w *resp.Writer, g *stream.Group) {
	w.Array(4)
	if w.Count(g.PendingLen()); g.PendingLen() == 0 {
		w.Null()
		w.Null()
		w.NullArray()
		return
	}
	first, last := g.PendingBounds()
	writeID(w, first)
	writeID(w, last)
	holders := slices.DeleteFunc(g.SortedConsumers(), func(c *stream.Consumer) bool { return c.PendingLen() == 0 })
	w.Array(len(holders))
	for _, c := range holders {
		w.Array(2)
		w.BulkString(c.Name())
		w.BulkInt(int64(c.PendingLen()))
	}
}
