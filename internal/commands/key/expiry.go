package key

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A scale is a way to state a time.
type scale int

const (
	secondsFromNow scale = iota
	msFromNow
	unixSeconds
	unixMs
)

func (s scale) unitMs() int64 {
	if s == secondsFromNow || s == unixSeconds {
		return 1000
	}
	return 1
}

func (s scale) originMs(tx *keyspace.Tx) int64 {
	if s == secondsFromNow || s == msFromNow {
		return tx.NowMs()
	}
	return 0
}

// A condition limits which deadlines EXPIRE replaces.
type condition struct{ nx, xx, gt, lt bool }

func parseCondition(args [][]byte) (c condition, err error) {
	for _, arg := range args {
		switch {
		case command.Is(arg, "nx"):
			c.nx = true
		case command.Is(arg, "xx"):
			c.xx = true
		case command.Is(arg, "gt"):
			c.gt = true
		case command.Is(arg, "lt"):
			c.lt = true
		default:
			return c, resp.Errorf("ERR Unsupported option %s", command.Quotable(arg))
		}
	}
	switch {
	case c.nx && (c.xx || c.gt || c.lt):
		err = resp.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	case c.gt && c.lt:
		err = resp.Error("ERR GT and LT options at the same time are not compatible")
	}
	return c, err
}

// allows takes an old deadline of 0 to be later than any.
func (c condition) allows(oldMs, newMs int64) bool {
	if oldMs == 0 {
		return !c.xx && !c.gt
	}
	return !c.nx && (!c.gt || newMs > oldMs) && (!c.lt || newMs < oldMs)
}

func expire(name string, s scale) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		c, err := parseCondition(args[3:])
		if err != nil {
			return err
		}
		n, err := command.Int(args[2])
		if err != nil {
			return err
		}
		unitMs, originMs := s.unitMs(), s.originMs(tx)
		if n > (math.MaxInt64-originMs)/unitMs || n < math.MinInt64/unitMs {
			return resp.Errorf("ERR invalid expire time in '%s' command", name)
		}
		key, deadlineMs := args[1], originMs+n*unitMs
		switch {
		case c != condition{} && !c.allows(tx.Peek(key).DeadlineMs, deadlineMs):
			w.Int(0)
		case deadlineMs <= tx.NowMs():
			w.Flag(remove(tx, key))
		case tx.SetDeadline(key, deadlineMs):
			tx.Notify(config.EventGeneric, "expire", key)
			w.Int(1)
		default:
			w.Int(0)
		}
		return nil
	}
}

func persist(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	expires := tx.Peek(args[1]).DeadlineMs != 0
	if expires {
		tx.SetDeadline(args[1], 0)
		tx.Notify(config.EventGeneric, "persist", args[1])
	}
	w.Flag(expires)
	return nil
}

func expiry(s scale) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		switch info := tx.Info(args[1]); {
		case info.Kind == keyspace.KindNone:
			w.Int(-2)
		case info.DeadlineMs == 0:
			w.Int(-1)
		default:
			// Unsigned, so that rounding the latest deadline cannot overflow.
			ms, unitMs := uint64(info.DeadlineMs-s.originMs(tx)), uint64(s.unitMs())
			w.Int(int64((ms + unitMs/2) / unitMs))
		}
		return nil
	}
}
