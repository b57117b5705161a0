package str

import (
	"math"
	"strconv"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/longfloat"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const errBoundsCross = resp.Error("ERR LBOUND can't be greater than UBOUND")

// An increment is one INCREX. The bounds stay as text until every option has
// been read, since BYFLOAT may come after them.
type increment struct {
	options
	key             []byte
	intStep         int64
	floatStep       longfloat.Float
	lowest, highest []byte
}

func increx(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	inc := increment{key: args[1], intStep: 1}
	if err := inc.parse(args[2:]); err != nil {
		return err
	}
	if inc.given.has(optByFloat) {
		return inc.addFloat(tx, w)
	}
	return inc.addInt(tx, w)
}

// parse is stricter than parseOptions: no option may be repeated.
func (inc *increment) parse(args [][]byte) error {
	const allowed = optBy | optLowerBound | optUpperBound | optSaturate | optDeadline | optPersist | optENX
	for i := 0; i < len(args); i++ {
		next := optionNamed(args[i])
		if next.has(optWithValue) {
			i++
		}
		given := inc.given | next
		if !allowed.has(next) || inc.given.has(next|next.rivals()) || i == len(args) ||
			given&optBy == optBy || given.has(optPersist) && given.has(optENX) {
			return command.ErrSyntax
		}
		inc.given = given
		var ok bool
		switch {
		case next == optByInt:
			if inc.intStep, ok = resp.ParseInt(args[i]); !ok {
				return resp.Error("ERR Increment is not an integer or out of range")
			}
		case next == optByFloat:
			if inc.floatStep, ok = longfloat.Parse(args[i]); !ok {
				return resp.Error("ERR Increment is not a valid float")
			}
			if !inc.floatStep.IsFinite() {
				return resp.Error("ERR BYFLOAT increment cannot be Infinity")
			}
		case next == optLowerBound:
			inc.lowest = args[i]
		case next == optUpperBound:
			inc.highest = args[i]
		case next.has(optDeadline):
			inc.time = args[i]
		}
	}
	return nil
}

// parseBounds replaces lowest and highest with the bounds that were given.
func parseBounds[T int64 | longfloat.Float](inc *increment, lowest, highest T, parse func([]byte) (T, bool), problem string) (_, _ T, err error) {
	ok := true
	if inc.given.has(optLowerBound) {
		if lowest, ok = parse(inc.lowest); !ok {
			err = resp.Error("ERR LBOUND " + problem)
		}
	}
	if ok && inc.given.has(optUpperBound) {
		if highest, ok = parse(inc.highest); !ok {
			err = resp.Error("ERR UBOUND " + problem)
		}
	}
	return lowest, highest, err
}

func (inc *increment) deadlineMs(tx *keyspace.Tx) (int64, error) {
	if inc.given.has(optENX) && !inc.given.has(optDeadline) {
		return 0, resp.Error("ERR ENX flag requires an expiration")
	}
	return inc.options.deadlineMs(tx, "increx")
}

func (inc *increment) addInt(tx *keyspace.Tx, w *resp.Writer) error {
	lowest, highest, err := parseBounds(inc, math.MinInt64, math.MaxInt64, resp.ParseInt, "is not an integer or out of range")
	if err != nil {
		return err
	}
	if lowest > highest {
		return errBoundsCross
	}
	deadlineMs, err := inc.deadlineMs(tx)
	if err != nil {
		return err
	}
	old, err := intAt(tx, inc.key)
	if err != nil {
		return err
	}
	sum := old + inc.intStep
	overflowed := (sum < old) != (inc.intStep < 0)
	if overflowed {
		if sum = highest; inc.intStep < 0 {
			sum = lowest
		}
	}
	value := min(max(sum, lowest), highest)
	switch {
	case (overflowed || value != sum) && !inc.given.has(optSaturate):
		value = old
	case (value-old < 0) != (value < old):
		return resp.Error("ERR applied increment would overflow")
	default:
		var digits [20]byte
		inc.store(tx, "incrby", strconv.AppendInt(digits[:0], value, 10), deadlineMs)
	}
	w.Array(2)
	w.Int(value)
	w.Int(value - old)
	return nil
}

func (inc *increment) addFloat(tx *keyspace.Tx, w *resp.Writer) error {
	lowest, highest, err := parseBounds(inc, longfloat.Max().Neg(), longfloat.Max(), longfloat.Parse, "is not a valid float")
	if err != nil {
		return err
	}
	if lowest.Cmp(highest) > 0 {
		return errBoundsCross
	}
	deadlineMs, err := inc.deadlineMs(tx)
	if err != nil {
		return err
	}
	old, err := floatAt(tx, inc.key)
	if err != nil {
		return err
	}
	if !old.IsFinite() {
		return resp.Error("ERR value cannot be Infinity")
	}
	value := old.Add(inc.floatStep)
	inBounds := value.IsFinite()
	if value.Cmp(lowest) < 0 {
		value, inBounds = lowest, false
	} else if value.Cmp(highest) > 0 {
		value, inBounds = highest, false
	}
	refused := !inBounds && !inc.given.has(optSaturate)
	if refused {
		value = old
	}
	added := value.Add(old.Neg())
	if !added.IsFinite() {
		return resp.Error("ERR applied increment would be Infinity")
	}
	text := value.Append(nil)
	if !refused {
		inc.store(tx, "incrbyfloat", text, deadlineMs)
	}
	w.Array(2)
	w.Decimal(text)
	w.Decimal(added.Append(nil))
	return nil
}

func (inc *increment) store(tx *keyspace.Tx, event string, text []byte, deadlineMs int64) {
	changesExpiry := inc.given.has(optExpiry) && (!inc.given.has(optENX) || tx.Peek(inc.key).DeadlineMs == 0)
	if !changesExpiry || !isPast(tx, deadlineMs) {
		tx.UpdateString(inc.key, text)
		tx.Notify(config.EventString, event, inc.key)
	}
	if changesExpiry {
		changeExpiry(tx, inc.key, deadlineMs)
	}
}
