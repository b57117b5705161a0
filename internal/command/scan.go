package command

import (
	"bytes"
	"math"
	"strconv"

	"github.com/millrace-mq/millrace/internal/ds/glob"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Scan holds the arguments that SCAN, SSCAN, HSCAN and ZSCAN share.
type Scan struct {
	Count int
	// Type is SCAN's TYPE, or nil.
	Type     []byte
	NoValues bool

	pattern []byte
}

// Cursor parses a scan's cursor.
func Cursor(arg []byte) (uint64, error) {
	cursor, err := strconv.ParseUint(string(bytes.TrimPrefix(arg, []byte("+"))), 10, 64)
	if err != nil {
		return 0, resp.Error("ERR invalid cursor")
	}
	return cursor, nil
}

// ParseScan parses the options after the cursor, for a scan of a key of the
// given kind, or of the keyspace for KindNone.
func ParseScan(options [][]byte, of keyspace.Kind) (s Scan, err error) {
	s.Count = 10
	for len(options) > 0 {
		name := options[0]
		if options = options[1:]; Is(name, "novalues") {
			if of != keyspace.KindHash {
				return s, resp.Error("ERR NOVALUES option can only be used in HSCAN")
			}
			s.NoValues = true
			continue
		}
		switch {
		case len(options) == 0:
			return s, ErrSyntax
		case Is(name, "count"):
			n, err := Int(options[0])
			if err != nil {
				return s, err
			}
			if n < 1 {
				return s, ErrSyntax
			}
			s.Count = int(min(n, math.MaxInt32))
		case Is(name, "match"):
			s.pattern = options[0]
		case Is(name, "type") && of == keyspace.KindNone:
			s.Type = options[0]
		default:
			return s, ErrSyntax
		}
		options = options[1:]
	}
	return s, nil
}

// Matches reports whether name passes MATCH.
func (s *Scan) Matches(name []byte) bool {
	return s.pattern == nil || string(s.pattern) == "*" || glob.Match(s.pattern, name)
}

// ReplyScan writes a scan's reply. walk writes the items, and returns how many
// and the next cursor.
func ReplyScan(w *resp.Writer, walk func(items *resp.Writer) (n int, next uint64)) {
	// The cursor comes first in the reply, and is known last.
	w.Array(2)
	itemsAt := w.Len()
	n, next := walk(w)
	headAt := w.Len()
	var digits [20]byte
	w.Bulk(strconv.AppendUint(digits[:0], next, 10))
	w.Array(n)
	w.MoveBefore(itemsAt, headAt)
}
