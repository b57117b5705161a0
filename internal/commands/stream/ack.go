package stream

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (f *family) xack(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.ReadStream(args[1])
	g := s.Group(args[2])
	if g == nil {
		w.Count(0)
		return err
	}
	ids, err := f.parseIDs(args[3:])
	if err == nil {
		ids, err = s.Ack(g, ids)
	}
	w.Count(len(ids))
	return err
}

type nackRequest struct {
	silent, fatal, force bool
	retryCount           int64 // -1: not given
	ids                  [][]byte
}

func (n *nackRequest) parse(args [][]byte) (err error) {
	n.silent, n.fatal, n.retryCount = command.Is(args[0], "silent"), command.Is(args[0], "fatal"), -1
	if !n.silent && !n.fatal && !command.Is(args[0], "fail") {
		return resp.Error("ERR mode must be SILENT, FAIL, or FATAL")
	}
	for args = args[1:]; len(args) > 0 && err == nil; args = args[1:] {
		switch {
		case command.Is(args[0], "force"):
			n.force = true
		case command.Is(args[0], "retrycount") && len(args) > 1:
			args = args[1:]
			n.retryCount, err = parseAtLeast(args[0], 0, "ERR Invalid RETRYCOUNT value, must be >= 0")
		case command.Is(args[0], "ids") && len(args) > 1:
			n.ids, err = cutIDs(args[1:], "ERR numids must be a positive integer", "ERR number of IDs doesn't match numids")
			args = args[1+len(n.ids):]
		default:
			err = resp.Errorf("ERR Unrecognized XNACK option '%s'", args[0])
		}
	}
	if err == nil && n.ids == nil {
		err = resp.Error("ERR syntax error, expected IDS keyword")
	}
	return err
}

// cutIDs returns the arguments that the number at the front of args counts.
func cutIDs(args [][]byte, notPositive, tooFew resp.Error) ([][]byte, error) {
	n, ok := resp.ParseInt(args[0])
	switch {
	case !ok || n < 1:
		return nil, notPositive
	case n >= int64(len(args)):
		return nil, tooFew
	}
	return args[1 : 1+n], nil
}

// released returns p as the request leaves it.
func (n *nackRequest) released(p stream.Pending, policy *stream.Policy) stream.Pending {
	p = stream.Pending{ID: p.ID, State: stream.Released, Deliveries: p.Deliveries}
	if n.fatal {
		p.State = stream.Fatal
	}
	switch {
	case n.retryCount >= 0:
		p.Deliveries = n.retryCount
	case n.silent:
		p.Deliveries = max(p.Deliveries-1, 0)
	case n.fatal && policy.DeadLetter == "": // a dead letter shows the true count
		p.Deliveries = stream.MaxDeliveries
	}
	return p
}

func (f *family) xnack(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Stream(args[1]) // unlike its kin, it counts no hit or miss in Redis
	g := s.Group(args[2])
	if err == nil && g == nil {
		err = errNoKeyOrGroup(args)
	}
	if err != nil {
		return err
	}
	var n nackRequest
	if err := n.parse(args[3:]); err != nil {
		return err
	}
	ids, err := f.parseIDs(n.ids)
	if err == nil && n.force {
		err = s.Pin(ids)
	}
	if err != nil {
		return err
	}
	released := 0
	for _, id := range ids {
		p, ok := g.GetPending(id)
		if !ok && n.force {
			e, _ := s.Get(id) // pinned
			p.ID, ok = id, e.Pairs() > 0
		}
		if ok {
			s.SetPending(g, n.released(p, g.Policy()))
			released++
		}
	}
	s.BuryDue(g)
	w.Count(released)
	return nil
}
