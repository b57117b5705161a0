package stream

import (
	"errors"
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// claimRequest is an XCLAIM or XAUTOCLAIM.
type claimRequest struct {
	nowMs, minIdleMs int64
	deliveredMs      int64
	retryCount       int64 // negative: not given
	force, justID    bool
	lastID           stream.ID
}

func (c *claimRequest) isIdle(p stream.Pending) bool {
	return c.minIdleMs <= 0 || p.Consumer == nil || c.nowMs-p.Stamp >= c.minIdleMs
}

func (c *claimRequest) claimed(p stream.Pending, to *stream.Consumer) stream.Pending {
	claimed := deliveredAgain(p, to, c.deliveredMs)
	if c.retryCount >= 0 {
		claimed.Deliveries = c.retryCount
	} else if c.justID {
		claimed.Deliveries = p.Deliveries
	}
	return claimed
}

func (f *family) writeClaimed(w *resp.Writer, c *claimRequest, e *stream.Entry) {
	if c.justID {
		f.out.id(w, e.ID)
	} else {
		f.out.entry(w, e, 0)
	}
}

func (c *claimRequest) parseOptions(args [][]byte) (err error) {
	for ; len(args) > 0 && err == nil; args = args[1:] {
		option, hasValue := args[0], len(args) > 1
		switch {
		case command.Is(option, "force"):
			c.force = true
			continue
		case command.Is(option, "justid"):
			c.justID = true
			continue
		case hasValue && command.Is(option, "idle"):
			var idleMs int64
			idleMs, err = parseInt(args[1], "ERR Invalid IDLE option argument for XCLAIM")
			c.deliveredMs = c.nowMs - idleMs
		case hasValue && command.Is(option, "time"):
			c.deliveredMs, err = parseInt(args[1], "ERR Invalid TIME option argument for XCLAIM")
		case hasValue && command.Is(option, "retrycount"):
			c.retryCount, err = parseInt(args[1], "ERR Invalid RETRYCOUNT option argument for XCLAIM")
		case hasValue && command.Is(option, "lastid"):
			c.lastID, err = parseID(args[1])
		default:
			return resp.Errorf("ERR Unrecognized XCLAIM option '%s'", option)
		}
		args = args[1:]
	}
	// A client's clock may differ from ours, so a bad time is no error.
	if c.deliveredMs < 0 || c.deliveredMs > c.nowMs {
		c.deliveredMs = c.nowMs
	}
	return err
}

func (f *family) xclaim(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, g, err := openGroup(tx, args)
	if err != nil {
		return err
	}
	c := claimRequest{nowMs: tx.NowMs(), deliveredMs: tx.NowMs(), retryCount: -1}
	if c.minIdleMs, err = parseInt(args[4], "ERR Invalid min-idle-time argument for XCLAIM"); err != nil {
		return err
	}
	ids, _ := f.parseIDs(args[5:]) // the options start at the first that is no ID
	if err := c.parseOptions(args[5+len(ids):]); err != nil {
		return err
	}
	if err := s.Pin(ids); err != nil {
		return err
	}
	consumer := s.Greet(g, args[3])
	array, n := w.Begin(), 0
	for _, id := range ids {
		e, _ := s.Body(g, id) // pinned
		p, pending := g.GetPending(id)
		if !pending {
			p = stream.Pending{ID: id, Deliveries: 1}
		}
		if e.Pairs() == 0 {
			_, _ = s.Ack(g, []stream.ID{id})
		} else if (pending || c.force) && c.isIdle(p) {
			s.SetPending(g, c.claimed(p, consumer))
			f.writeClaimed(w, &c, &e)
			n++
		}
	}
	if w.End(array, resp.TypeArray, n); n > 0 {
		s.PutConsumer(g, args[3], c.nowMs, c.nowMs)
	}
	if !c.justID {
		s.CountRetaken(g, n)
	}
	if g.LastID().Less(c.lastID) {
		s.PlaceGroup(args[2], c.lastID, g.EntriesRead())
	}
	return nil
}

// autoclaimAttempts is how many pending entries XAUTOCLAIM looks at for each that it may claim.
const autoclaimAttempts = 10

func (c *claimRequest) parseAuto(args [][]byte) (from stream.ID, count int64, err error) {
	if c.minIdleMs, err = parseInt(args[0], "ERR Invalid min-idle-time argument for XAUTOCLAIM"); err != nil {
		return from, 0, err
	}
	from, err = parseStart(args[1])
	count = 100
	for args = args[2:]; len(args) > 0 && err == nil; args = args[1:] {
		switch {
		case command.Is(args[0], "justid"):
			c.justID = true
		case command.Is(args[0], "count") && len(args) > 1:
			args = args[1:]
			count, err = command.IntIn(args[0], 1, math.MaxInt64/16, resp.Error("ERR COUNT must be > 0"))
		default:
			err = command.ErrSyntax
		}
	}
	return from, count, err
}

func (f *family) xautoclaim(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	c := claimRequest{nowMs: tx.NowMs(), deliveredMs: tx.NowMs(), retryCount: -1}
	from, count, err := c.parseAuto(args[4:])
	if err != nil {
		return err
	}
	s, g, err := openGroup(tx, args)
	if err != nil {
		return err
	}
	defer func() { f.entries = reuse(f.entries) }()
	var (
		claimed  []stream.Pending
		gone     []stream.ID
		cursor   stream.ID
		attempts = count * autoclaimAttempts
	)
	for p := range g.Pending(stream.Query{From: from}) {
		if attempts == 0 || int64(len(claimed)+len(gone)) == count {
			cursor = p.ID
			break
		}
		attempts--
		e, err := s.Body(g, p.ID)
		if errors.Is(err, stream.ErrLaden) {
			cursor = p.ID
			break
		}
		switch {
		case err != nil:
			return err
		case e.Pairs() == 0:
			gone = append(gone, p.ID)
		case c.isIdle(p):
			claimed, f.entries = append(claimed, p), append(f.entries, e)
		}
	}

	consumer := s.Greet(g, args[3])
	w.Array(3)
	writeID(w, cursor)
	w.Array(len(claimed))
	for i, p := range claimed {
		claimed[i] = c.claimed(p, consumer)
		f.writeClaimed(w, &c, &f.entries[i])
	}
	w.Array(len(gone))
	for _, id := range gone {
		f.out.id(w, id)
	}
	if s.SetPending(g, claimed...); len(claimed) > 0 {
		s.PutConsumer(g, args[3], c.nowMs, c.nowMs)
	}
	if !c.justID {
		s.CountRetaken(g, len(claimed))
	}
	_, err = s.Ack(g, gone)
	return err
}
