package command

import (
	"math"

	"github.com/millrace-mq/millrace/internal/resp"
)

const errCountRange = resp.Error("ERR value is out of range")

// RandomCount parses the count that starts args for SRANDMEMBER and its kin,
// and the word, such as "withvalues", that may follow it.
func RandomCount(args [][]byte, word string) (count int, with bool, err error) {
	n, err := IntIn(args[0], -math.MaxInt, math.MaxInt, nil)
	with = len(args) > 1
	switch {
	case err != nil:
	case len(args) > 2 || with && !Is(args[1], word):
		err = ErrSyntax
	case with && max(n, -n) > math.MaxInt/2:
		err = errCountRange
	}
	return int(n), with, err
}

// Repeat writes count random picks. Nothing but the client bounds that count,
// so it fails as soon as the picks so far show that the reply would not fit.
func Repeat(w *resp.Writer, count int, pick func()) error {
	const fairSample, maxReplyBytes = 1024, 1 << 30
	limit, start := maxReplyBytes, w.Len()
	if w.MaxBytes > 0 {
		limit = min(limit, w.MaxBytes)
	}
	for n := 1; n <= count && !w.Overflowed(); n++ {
		pick()
		if written := w.Len() - start; written > limit || n%fairSample == 0 && written/n > limit/count {
			return resp.Errorf("ERR value is out of range, the reply would exceed %d bytes", limit)
		}
	}
	return nil
}
