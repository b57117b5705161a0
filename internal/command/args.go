package command

import (
	"bytes"
	"math"

	"github.com/millrace-mq/millrace/internal/resp"
)

// Errors that many commands share.
const (
	ErrSyntax      = resp.Error("ERR syntax error")
	ErrNotInteger  = resp.Error("ERR value is not an integer or out of range")
	ErrNotFloat    = resp.Error("ERR value is not a valid float")
	ErrNotPositive = resp.Error("ERR value is out of range, must be positive")
	ErrNoSuchKey   = resp.Error("ERR no such key")
	ErrOverflow    = resp.Error("ERR increment or decrement would overflow")
	ErrDBIndex     = resp.Error("ERR DB index is out of range")
	ErrTooLong     = resp.Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
)

// ErrArity returns the error for a wrong number of arguments.
func ErrArity(name string) error {
	return resp.Errorf("ERR wrong number of arguments for '%s' command", name)
}

// ErrSubcommandArgs returns the error for a subcommand whose arguments do not fit.
func ErrSubcommandArgs(args [][]byte) error {
	return resp.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.",
		Quotable(args[1]), bytes.ToUpper(args[0]))
}

const quotableBytes = 128

// Quotable returns as much of a client's argument as Redis quotes in an error.
func Quotable(arg []byte) []byte {
	arg, _, _ = bytes.Cut(arg[:min(len(arg), quotableBytes)], []byte{0})
	return arg
}

// Is reports whether arg is the lower-case word, in any letter case.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, c := range arg {
		if c != word[i] && (c-'A' > 'Z'-'A' || c|0x20 != word[i]) {
			return false
		}
	}
	return true
}

// Int parses an integer argument.
func Int(arg []byte) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok {
		return 0, ErrNotInteger
	}
	return n, nil
}

// IntIn parses an integer from lowest to highest. Any failure gives the error
// problem; if that is nil, Redis's usual ones.
func IntIn(arg []byte, lowest, highest int64, problem error) (int64, error) {
	n, err := Int(arg)
	switch {
	case err == nil && lowest <= n && n <= highest:
		return n, nil
	case problem != nil:
		return 0, problem
	case err != nil:
		return 0, err
	}
	return 0, resp.Errorf("ERR value is out of range, value must between %d and %d", lowest, highest)
}

// Float parses a floating-point argument.
func Float(arg []byte) (float64, error) {
	f, ok := resp.ParseDouble(arg)
	if !ok {
		return 0, ErrNotFloat
	}
	return f, nil
}

const (
	errTimeoutNegative = resp.Error("ERR timeout is negative")
	errTimeoutRange    = resp.Error("ERR timeout is out of range")
)

// TimeoutSeconds parses a blocking command's fractional seconds into milliseconds.
func TimeoutSeconds(arg []byte, nowMs int64) (int64, error) {
	seconds, ok := resp.ParseDouble(arg)
	switch ms := math.Ceil(seconds * 1000); {
	case !ok:
		return 0, resp.Error("ERR timeout is not a float or out of range")
	case ms < 0:
		return 0, errTimeoutNegative
	case ms >= float64(math.MaxInt64-nowMs):
		return 0, errTimeoutRange
	default:
		return int64(ms), nil
	}
}

// TimeoutMillis parses a blocking command's whole milliseconds.
func TimeoutMillis(arg []byte, nowMs int64) (int64, error) {
	switch ms, ok := resp.ParseInt(arg); {
	case !ok:
		return 0, resp.Error("ERR timeout is not an integer or out of range")
	case ms < 0:
		return 0, errTimeoutNegative
	case ms > math.MaxInt64-nowMs:
		return 0, errTimeoutRange
	default:
		return ms, nil
	}
}
