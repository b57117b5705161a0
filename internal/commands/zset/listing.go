package zset

import "github.com/millrace-mq/millrace/internal/resp"

// A listing writes members, with or without their scores.
type listing struct {
	w             *resp.Writer
	scores, pairs bool
}

// list starts the usual reply of n members: flat in RESP2, and pairs in RESP3.
func list(w *resp.Writer, n int, withScores bool) listing {
	l := listing{w, withScores, withScores && w.RESP3}
	if l.scores && !l.pairs {
		n *= 2
	}
	w.Array(n)
	return l
}

// add writes one member, and reports whether the reply can take more.
func (l listing) add(member []byte, score float64) bool {
	if l.pairs {
		l.w.Array(2)
	}
	l.w.Bulk(member)
	if l.scores {
		l.w.Double(score)
	}
	return !l.w.Overflowed()
}
