package sort

import (
	"bytes"
	"cmp"

	"github.com/millrace-mq/millrace/internal/ds/topk"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// An item stands for an element while sorting, and holds no pointer.
type item struct {
	weight   float64
	position int
}

// sort returns the elements within LIMIT, in order.
func (r *request) sort(tx *keyspace.Tx, elements [][]byte) ([][]byte, error) {
	// Items compare by weight, then by text.
	items, texts := make([]item, len(elements)), elements
	if r.alphabetic && r.by != nil {
		texts = make([][]byte, len(elements))
	}
	for i, element := range elements {
		value, ok := element, true
		if r.by != nil {
			value, ok = r.by.lookup(tx, element)
		}
		items[i].position = i
		switch {
		case ok && r.alphabetic:
			items[i].weight = alphabeticWeight(value)
			if r.by != nil {
				texts[i] = bytes.Clone(value)
			}
		case ok:
			if items[i].weight, ok = resp.ParseDouble(value); !ok {
				return nil, resp.Error("ERR One or more scores can't be converted into double")
			}
		}
	}
	sign := 1
	if r.descending {
		sign = -1
	}
	from, to := r.window(len(items))
	items = topk.Smallest(items, to, func(a, b item) int {
		switch {
		case a.weight < b.weight:
			return -sign
		case a.weight > b.weight:
			return sign
		}
		return cmp.Or(sign*bytes.Compare(texts[a.position], texts[b.position]), a.position-b.position)
	})
	sorted := make([][]byte, to-from)
	for i, it := range items[from:] {
		sorted[i] = elements[it.position]
	}
	return sorted, nil
}

// alphabeticWeight orders texts by as many leading bytes as a float holds, so
// that most comparisons need not fetch them. It is above 0, the weight of a
// missing value.
func alphabeticWeight(text []byte) float64 {
	var head [6]byte
	copy(head[:], text)
	n := 0
	for _, b := range head {
		n = n<<8 | int(b)
	}
	return float64(n + 1)
}
