package engine

import (
	"bytes"
	"slices"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// warm looks a pipeline's keys up together, so that their cache misses overlap;
// and its members, if it seems to be about one collection. It guesses where they
// stand among the arguments, and a wrong guess changes no result.
func (e *Engine) warm(c *Client, requests *resp.Requests) {
	const fewRequests, manyKeys = 4, 4096
	n := requests.Len()
	if n < fewRequests || e.busy != nil {
		return
	}
	e.tx.Select(c.db)
	keyAt, first, last := 1, requests.At(0), requests.At(n-1)
	if len(first) > 2 && len(last) > 2 && bytes.Equal(first[1], last[1]) {
		if spec, err := e.Table.Find(first); err == nil && spec.IsScripting() {
			keyAt = scriptKeyAt
			e.warmForScript(requests)
		} else {
			e.tx.WarmMembers(first[1], func(kind keyspace.Kind) [][]byte {
				if kind == keyspace.KindZSet { // a score may come first
					return e.column(requests, len(first)-1)
				}
				return e.column(requests, 2)
			})
		}
	}
	if e.tx.Len() >= manyKeys {
		e.tx.WarmToOpen(slices.CompactFunc(e.column(requests, keyAt), bytes.Equal))
	}
	clear(e.warming[:min(n, cap(e.warming))])
}

// scriptKeyAt is where the first key or argument of a script or function stands.
const scriptKeyAt = 3

// warmForScript takes the first arguments that differ between calls for members.
func (e *Engine) warmForScript(requests *resp.Requests) {
	const guesses = 2
	first, second := requests.At(0), requests.At(1)
	for at, left := scriptKeyAt, guesses; at < min(len(first), len(second)) && left > 0; at++ {
		if !bytes.Equal(first[at], second[at]) {
			e.tx.WarmMembers(e.tx.LastLarge(), func(keyspace.Kind) [][]byte { return e.column(requests, at) })
			left--
		}
	}
}

// column returns the argument at one position of each request, until the next call.
func (e *Engine) column(requests *resp.Requests, at int) [][]byte {
	const maxBytes = 256 // a longer one is a payload, and costs more to hash than a miss
	e.warming = e.warming[:0]
	for i := range requests.Len() {
		if args := requests.At(i); at < len(args) && len(args[at]) <= maxBytes {
			e.warming = append(e.warming, args[at])
		}
	}
	return e.warming
}
