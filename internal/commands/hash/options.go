package hash

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A unit is a way to give a time.
type unit byte

const (
	secondsFromNow unit = iota
	millisFromNow
	unixSeconds
	unixMillis
)

// maxDeadlineMs is the latest that Redis's commands take.
const maxDeadlineMs = 1<<46 - 1

func (u unit) ms() int64 {
	if u == secondsFromNow || u == unixSeconds {
		return 1000
	}
	return 1
}

func (u unit) originMs(tx *keyspace.Tx) int64 {
	if u == secondsFromNow || u == millisFromNow {
		return tx.NowMs()
	}
	return 0
}

func (u unit) deadline(tx *keyspace.Tx, commandName, arg []byte) (int64, error) {
	switch n, err := command.Int(arg); {
	case err != nil:
		return 0, err
	case n < 0:
		return 0, resp.Error("ERR invalid expire time, must be >= 0")
	case u == unixMillis && tx.Mode.Imported: // Valkey allows later ones
		return min(n, rdb.MaxFieldDeadlineMs), nil
	case n > (maxDeadlineMs-u.originMs(tx))/u.ms():
		return 0, resp.Errorf("ERR invalid expire time in '%s' command", bytes.ToLower(commandName))
	default:
		return u.originMs(tx) + n*u.ms(), nil
	}
}

// A condition is on a field's deadline, or for HSETEX on the field itself.
type condition byte

const (
	ifNone condition = iota + 1
	ifAny
	ifLater
	ifEarlier
	always condition = 0
)

// options holds the arguments of HEXPIRE and its kin, HGETEX or HSETEX. Their
// parsers differ in little but Redis's wording of the errors.
type options struct {
	fields                 [][]byte // with their values, for HSETEX
	condition              condition
	deadlineMs             int64
	expires, persist, keep bool
}

const (
	errFieldsTwice   = resp.Error("ERR FIELDS keyword specified multiple times")
	errFieldsMissing = resp.Error("ERR missing FIELDS argument")
	errTooFewFields  = resp.Error("ERR wrong number of arguments")
)

func errUnknown(arg []byte) error {
	arg, _, _ = bytes.Cut(arg, []byte{0})
	return resp.Errorf("ERR unknown argument: %s", arg)
}

// oneOf returns the position of arg among words, or -1.
func oneOf(arg []byte, words ...string) int {
	return slices.IndexFunc(words, func(word string) bool { return command.Is(arg, word) })
}

// takeFields reads what follows FIELDS, with width arguments to a field, and
// returns the rest.
func (o *options) takeFields(args [][]byte, width int, errCount error) (rest [][]byte, err error) {
	count, err := command.IntIn(args[0], 1, math.MaxInt32, errCount)
	if err != nil {
		return nil, err
	}
	end := 1 + int(count)*width
	if end > len(args) {
		return nil, errTooFewFields
	}
	o.fields = args[1:end]
	return args[end:], nil
}

func parseExpire(tx *keyspace.Tx, args [][]byte, u unit) (o options, err error) {
	o.deadlineMs, err = u.deadline(tx, args[0], args[2])
	conflict := false
	for rest := args[3:]; len(rest) > 0 && err == nil; {
		word := rest[0]
		rest = rest[1:]
		switch c := condition(1 + oneOf(word, "nx", "xx", "gt", "lt")); {
		case c != always:
			conflict = conflict || o.condition != always && o.condition != c
			o.condition = c
		case !command.Is(word, "fields"):
			err = errUnknown(word)
		case o.fields != nil:
			err = errFieldsTwice
		case len(rest) < 2:
			err = resp.Error("ERR FIELDS requires at least numfields and one field argument")
		default:
			rest, err = o.takeFields(rest, 1, resp.Error("ERR Parameter `numFields` should be greater than 0"))
		}
	}
	switch {
	case err != nil:
	case o.fields == nil:
		err = errFieldsMissing
	case conflict:
		err = resp.Error("ERR Multiple condition flags specified")
	}
	return o, err
}

// parseEx parses HSETEX, or else HGETEX.
func parseEx(tx *keyspace.Tx, args [][]byte, setting bool) (o options, err error) {
	width, timeless := 1, "persist"
	if setting {
		width, timeless = 2, "keepttl"
	}
	for rest := args[2:]; len(rest) > 0 && err == nil; {
		word := rest[0]
		rest = rest[1:]
		u, c := oneOf(word, "ex", "px", "exat", "pxat"), condition(1+oneOf(word, "fnx", "fxx"))
		switch isTimeless := command.Is(word, timeless); {
		case (u >= 0 || isTimeless) && (o.expires || o.persist || o.keep):
			err = resp.Errorf("ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified", strings.ToUpper(timeless))
		case isTimeless:
			o.keep, o.persist = setting, !setting
		case u >= 0 && len(rest) == 0:
			err = resp.Error("ERR missing expire time")
		case u >= 0:
			o.deadlineMs, err = unit(u).deadline(tx, args[0], rest[0])
			o.expires, rest = true, rest[1:]
		case setting && c != always && o.condition != always:
			err = resp.Error("ERR Only one of FXX or FNX arguments can be specified")
		case setting && c != always:
			o.condition = c
		case !command.Is(word, "fields"):
			err = errUnknown(word)
		case o.fields != nil:
			err = errFieldsTwice
		case len(rest) == 0:
			err = command.ErrArity(string(bytes.ToLower(args[0])))
		default:
			rest, err = o.takeFields(rest, width, resp.Error("ERR invalid number of fields"))
		}
	}
	if err == nil && o.fields == nil {
		err = errFieldsMissing
	}
	return o, err
}

// openFields opens the hash of a command that takes only "key FIELDS numfields field...".
func openFields(tx *keyspace.Tx, args [][]byte) (keyspace.Hash, [][]byte, error) {
	fields := args[4:]
	count, err := command.IntIn(args[3], 1, math.MaxInt64, resp.Error("ERR Number of fields must be a positive integer"))
	if !command.Is(args[2], "fields") {
		err = resp.Error("ERR Mandatory argument FIELDS is missing or not at the right position")
	} else if err == nil && count != int64(len(fields)) {
		err = resp.Error("ERR The `numfields` parameter must match the number of arguments")
	}
	h, err := open(tx, args[1], fields, err)
	return h, fields, err
}

// open opens a hash for some fields. As in Redis, a key of the wrong type is
// reported ahead of an error from parsing.
func open(tx *keyspace.Tx, key []byte, fields [][]byte, parseErr error) (keyspace.Hash, error) {
	h, err := tx.Hash(key, fields...)
	return h, cmp.Or(err, parseErr)
}
