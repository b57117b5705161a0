package bitmap

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

type action byte

const (
	get action = iota
	set
	incrBy
)

// overflow says what to do with a value that does not fit its field.
type overflow byte

const (
	wrap overflow = iota
	saturate
	fail
)

func parseOverflow(arg []byte) (overflow, error) {
	for o, name := range [...]string{wrap: "wrap", saturate: "sat", fail: "fail"} {
		if command.Is(arg, name) {
			return overflow(o), nil
		}
	}
	return 0, resp.Error("ERR Invalid OVERFLOW type specified")
}

// A step is one operation of BITFIELD.
type step struct {
	field
	action   action
	overflow overflow
	operand  int64
}

// parseSteps appends to steps.
func parseSteps(tx *keyspace.Tx, args [][]byte, steps []step) (_ []step, err error) {
	for s := (step{}); len(args) > 0; {
		used := 4
		switch name := args[0]; {
		case command.Is(name, "overflow") && len(args) >= 2:
			if s.overflow, err = parseOverflow(args[1]); err != nil {
				return nil, err
			}
			args = args[2:]
			continue
		case command.Is(name, "get") && len(args) >= 3:
			s.action, used = get, 3
		case command.Is(name, "set") && len(args) >= 4:
			s.action = set
		case command.Is(name, "incrby") && len(args) >= 4:
			s.action = incrBy
		default:
			return nil, command.ErrSyntax
		}
		if s.field, err = parseField(tx, args[1], args[2]); err == nil && s.action != get {
			s.operand, err = command.Int(args[3])
		}
		if err != nil {
			return nil, err
		}
		steps, args = append(steps, s), args[used:]
	}
	return steps, nil
}

// result returns what a SET or INCRBY makes of old, or false if it fails.
func (s *step) result(old int64) (int64, bool) {
	lowest, highest := s.limits()
	value := s.operand
	if s.action == incrBy {
		value += old
	}
	wrapped := s.action == incrBy && (value < old) != (s.operand < 0)
	switch {
	case !wrapped && lowest <= value && value <= highest:
		return value, true
	case s.overflow != saturate:
		return s.wrap(value), s.overflow == wrap
	case s.operand < 0 && (s.signed || s.action == incrBy): // an unsigned SET reads its operand as unsigned
		return lowest, true
	}
	return highest, true
}

// bitfieldAccess asks for the right to write unless every step is a GET. No
// valid operand is spelled like a step.
func bitfieldAccess(args [][]byte) command.Access {
	if slices.ContainsFunc(args[2:], func(arg []byte) bool { return command.Is(arg, "set") || command.Is(arg, "incrby") }) {
		return command.RW | command.Reads | command.Updates
	}
	return command.RO | command.Reads
}

func bitfield(mayWrite bool) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		steps, err := parseSteps(tx, args[2:], make([]step, 0, 8))
		if err != nil {
			return err
		}
		length := 0 // that the writes need
		for _, s := range steps {
			if s.action != get {
				length = max(length, s.endByte())
			}
		}
		if length > 0 && !mayWrite {
			return resp.Error("ERR BITFIELD_RO only supports the GET subcommand")
		}
		return runSteps(tx, args[1], steps, length, w)
	}
}

func runSteps(tx *keyspace.Tx, key []byte, steps []step, length int, w *resp.Writer) error {
	read := tx.String
	if length == 0 {
		read = tx.ReadString
	}
	text, err := read(key)
	if err == nil {
		err = command.CheckPadding(tx, text, length)
	}
	if err != nil {
		return err
	}
	grows, changed := length > len(text), false
	w.Array(len(steps))
	for _, s := range steps {
		old := s.get(text)
		if s.action == get {
			w.Int(old)
			continue
		}
		value, ok := s.result(old)
		switch {
		case !ok:
			w.Null()
			continue
		case s.action == set:
			w.Int(old)
		default:
			w.Int(value)
		}
		if value != old {
			if err := s.replace(tx, key, text, old, value); err != nil {
				return err
			}
			text, _ = tx.String(key) // a change ends the view
		}
		changed = changed || grows || value != old
	}
	// As in Redis, the string grows even for a write that failed or wrote zeros.
	if length > len(text) {
		_, err = tx.PatchString(key, length, nil)
	}
	if changed {
		tx.Notify(config.EventString, "setbit", key)
	}
	return err
}
