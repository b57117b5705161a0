package str

import (
	"math/bits"
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

type lcsOptions struct {
	length, indexes, withMatchLength bool
	minMatchLength                   int64
}

func parseLCSOptions(args [][]byte) (o lcsOptions, err error) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case command.Is(arg, "len"):
			o.length = true
		case command.Is(arg, "idx"):
			o.indexes = true
		case command.Is(arg, "withmatchlen"):
			o.withMatchLength = true
		case command.Is(arg, "minmatchlen") && i+1 < len(args):
			i++
			if o.minMatchLength, err = command.Int(args[i]); err != nil {
				return o, err
			}
		default:
			return o, command.ErrSyntax
		}
	}
	if o.length && o.indexes {
		return o, resp.Error("ERR If you want both the length and indexes, please just use IDX.")
	}
	return o, nil
}

func lcs(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	a, errA := tx.HoldString(args[1])
	b, errB := tx.String(args[2])
	if errA != nil || errB != nil {
		return resp.Error("ERR The specified keys must contain string values")
	}
	o, err := parseLCSOptions(args[3:])
	if err != nil {
		return err
	}
	// Redis's limit, by the size of its table, bounds the time too.
	if len(a)+1 > tx.Config.BulkBytes/4/(len(b)+1) {
		return resp.Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
	}
	matches := commonRuns(a, b)
	var common []byte
	for _, m := range slices.Backward(matches) {
		common = append(common, a[m.inA:m.inA+m.length]...)
	}
	switch {
	case o.indexes:
		w.Map(2)
		w.BulkString("matches")
		o.replyMatches(w, matches)
		w.BulkString("len")
		w.Count(len(common))
	case o.length:
		w.Count(len(common))
	default:
		w.Bulk(common)
	}
	return nil
}

func (o *lcsOptions) replyMatches(w *resp.Writer, matches []match) {
	matches = slices.DeleteFunc(matches, func(m match) bool { return int64(m.length) < o.minMatchLength })
	w.Array(len(matches))
	for _, m := range matches {
		if o.withMatchLength {
			w.Array(3)
		} else {
			w.Array(2)
		}
		for _, start := range [...]int{m.inA, m.inB} {
			w.Array(2)
			w.Count(start)
			w.Count(start + m.length - 1)
		}
		if o.withMatchLength {
			w.Count(m.length)
		}
	}
}

// A match is consecutive bytes that two strings share.
type match struct{ inA, inB, length int }

// commonRuns returns a longest common subsequence, last run first, breaking
// ties as Redis does.
func commonRuns(a, b []byte) (matches []match) {
	// The bit-parallel form of the usual table: bit j of row i is set if b[j]
	// makes the answer for a[:i] no longer.
	words := (len(b) + 63) / 64
	var places [256][]uint64 // where in b each byte of a occurs
	for _, c := range a {
		if places[c] == nil {
			places[c] = make([]uint64, words)
		}
	}
	for j, c := range b {
		if places[c] != nil {
			places[c][j/64] |= 1 << (j % 64)
		}
	}
	rows := make([]uint64, (len(a)+1)*words)
	for k := range words {
		rows[k] = ^uint64(0)
	}
	for i, c := range a {
		var carry uint64
		for k, equal := range places[c] {
			var sum uint64
			above := rows[i*words+k]
			sum, carry = bits.Add64(above, above&equal, carry)
			rows[(i+1)*words+k] = sum | above&^equal
		}
	}

	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0; {
		switch {
		case a[i] == b[j]:
			n := 0
			for ; i >= 0 && j >= 0 && a[i] == b[j]; i, j = i-1, j-1 {
				n++
			}
			matches = append(matches, match{i + 1, j + 1, n})
		case rows[(i+1)*words+j/64]>>(j%64)&1 != 0:
			j--
		default:
			i--
		}
	}
	return matches
}
