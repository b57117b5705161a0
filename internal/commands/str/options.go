package str

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// option is a set of the words that may follow a string command's arguments.
type option uint32

const (
	optNX option = 1 << iota
	optXX
	optEX
	optPX
	optEXAT
	optPXAT
	optGet
	optKeepTTL
	optPersist
	optIfEq
	optIfNe
	optIfDigestEq
	optIfDigestNe
	optByInt
	optByFloat
	optLowerBound
	optUpperBound
	optSaturate
	optENX

	optDeadline   = optEX | optPX | optEXAT | optPXAT
	optExpiry     = optDeadline | optKeepTTL | optPersist
	optExistence  = optNX | optXX
	optComparison = optIfEq | optIfNe | optIfDigestEq | optIfDigestNe
	optBy         = optByInt | optByFloat
	optWithValue  = optDeadline | optComparison | optBy | optLowerBound | optUpperBound
)

func (o option) has(mask option) bool { return o&mask != 0 }

// optionNamed returns 0 for an unknown word.
func optionNamed(word []byte) option {
	for bit, name := range [...]string{
		"nx", "xx", "ex", "px", "exat", "pxat", "get", "keepttl", "persist", "ifeq", "ifne", "ifdeq", "ifdne",
		"byint", "byfloat", "lbound", "ubound", "saturate", "enx",
	} {
		if command.Is(word, name) {
			return 1 << bit
		}
	}
	return 0
}

// rivals returns the options that may not come before o.
func (o option) rivals() option {
	switch {
	case o.has(optExpiry):
		return optExpiry &^ o
	case o.has(optExistence):
		return optExistence &^ o
	case o.has(optComparison):
		return (optExistence | optComparison) &^ o
	}
	return 0
}

// options holds what SET, GETEX and MSETEX were given.
type options struct {
	given    option
	time     []byte // after EX, PX, EXAT or PXAT
	compared []byte // after IFEQ, IFNE, IFDEQ or IFDNE
}

func parseOptions(args [][]byte, allowed option) (o options, err error) {
	for i := 0; i < len(args); i++ {
		next := optionNamed(args[i])
		if next.has(optWithValue) {
			i++
		}
		switch {
		case !allowed.has(next) || o.given.has(next.rivals()) || i == len(args):
			return o, command.ErrSyntax
		case next.has(optDeadline):
			o.time = args[i]
		case next.has(optComparison):
			o.compared = args[i]
		}
		o.given |= next
	}
	return o, nil
}

// deadlineMs returns the Unix time that the options name, KeepDeadline or 0.
func (o *options) deadlineMs(tx *keyspace.Tx, commandName string) (int64, error) {
	if o.given.has(optKeepTTL) {
		return keyspace.KeepDeadline, nil
	}
	if !o.given.has(optDeadline) {
		return 0, nil
	}
	n, err := command.Int(o.time)
	if err != nil {
		return 0, err
	}
	unitMs, baseMs := int64(1), int64(0)
	if o.given.has(optEX | optEXAT) {
		unitMs = 1000
	}
	if o.given.has(optEX | optPX) {
		baseMs = tx.NowMs()
	}
	if n <= 0 || n > (math.MaxInt64-baseMs)/unitMs {
		return 0, resp.Errorf("ERR invalid expire time in '%s' command", commandName)
	}
	return baseMs + n*unitMs, nil
}

func isPast(tx *keyspace.Tx, deadlineMs int64) bool {
	return 0 < deadlineMs && deadlineMs <= tx.NowMs()
}

func remove(tx *keyspace.Tx, key []byte) bool {
	existed := tx.Delete(key)
	if existed {
		tx.Notify(config.EventGeneric, "del", key)
	}
	return existed
}

// changeExpiry gives an existing key a deadline, or none for 0.
func changeExpiry(tx *keyspace.Tx, key []byte, deadlineMs int64) {
	switch {
	case isPast(tx, deadlineMs):
		remove(tx, key)
	case deadlineMs != 0:
		tx.SetDeadline(key, deadlineMs)
		tx.Notify(config.EventGeneric, "expire", key)
	case tx.Peek(key).DeadlineMs != 0:
		tx.SetDeadline(key, 0)
		tx.Notify(config.EventGeneric, "persist", key)
	}
}
