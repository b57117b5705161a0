package engine

import (
	"bytes"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// warm looks a pipeline's keys up together, so that their cache misses overlap;
// or its members, if it seems to be about one collection. It guesses where they
// stand among the arguments, and a wrong guess changes no result.
func (e *Engine) warm(c *Client, requests *resp.Requests) {
	const fewRequests, manyKeys = 4, 4096
	n := requests.Len()
	if n < fewRequests || e.busy != nil {
		return
	}
	gather := func(position func(args int) int) [][]byte {
		e.warming = e.warming[:0]
		for i := range n {
			if args := requests.At(i); position(len(args)) < len(args) {
				e.warming = append(e.warming, args[position(len(args))])
			}
		}
		return e.warming
	}
	e.tx.Select(c.db)
	first, last := requests.At(0), requests.At(n-1)
	if len(first) > 2 && len(last) > 2 && bytes.Equal(first[1], last[1]) {
		e.tx.WarmMembers(first[1], func(kind keyspace.Kind) [][]byte {
			if kind == keyspace.KindZSet { // a score may come first
				return gather(func(args int) int { return args - 1 })
			}
			return gather(func(int) int { return 2 })
		})
	}
	if e.tx.Len() >= manyKeys {
		e.tx.Warm(gather(func(int) int { return 1 }))
	}
	clear(e.warming[:min(n, cap(e.warming))])
}
