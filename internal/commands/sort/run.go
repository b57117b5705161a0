package sort

import (
	"bytes"
	"slices"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (r request) run(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if err := r.parse(tx, args[2:]); err != nil {
		return err
	}
	kind := tx.Peek(args[1]).Kind
	// A set has no order of its own, and what is stored or steers a script
	// should not depend on chance.
	if r.unsorted && kind == keyspace.KindSet && (r.stores || w.Tape) {
		r.unsorted, r.alphabetic, r.by = false, true, nil
	}
	var elements [][]byte
	var err error
	tx.AsReader(func() { elements, err = r.read(tx, args[1], kind) })
	if err == nil && !r.unsorted {
		elements, err = r.sort(tx, elements)
	}
	if err != nil {
		return err
	}
	if r.stores {
		return r.store(tx, elements, w)
	}
	w.Array(len(elements) * max(1, len(r.gets)))
	return r.values(tx, elements, func(value []byte, ok bool) {
		if ok {
			w.Bulk(value)
		} else {
			w.Null()
		}
	})
}

// values visits what GET names for each element, or else the elements.
func (r *request) values(tx *keyspace.Tx, elements [][]byte, visit func(value []byte, ok bool)) error {
	// Patterns multiply the source, so a short command could ask for any amount.
	const overheadBytes = 24
	maxBytes := int(tx.Config.Fit(1 << 30))
	room := maxBytes
	for _, element := range elements {
		if r.gets == nil {
			visit(element, true)
		}
		for i := range r.gets {
			value, ok := r.gets[i].lookup(tx, element)
			if room -= overheadBytes + len(value); room < 0 {
				return resp.Errorf("ERR the values that GET names would exceed %d bytes", maxBytes)
			}
			visit(value, ok)
		}
	}
	return nil
}

// window returns the positions that LIMIT keeps of n.
func (r *request) window(n int) (from, to int) {
	from = min(max(int(r.offset), 0), n)
	if r.count < 0 {
		return from, n
	}
	return from, from + min(int(r.count), n-from)
}

// read returns views of all the elements at key, or of just the result if there
// is no sorting to do.
func (r *request) read(tx *keyspace.Tx, key []byte, kind keyspace.Kind) (elements [][]byte, err error) {
	reverse := r.unsorted && r.descending && kind != keyspace.KindSet
	span := func(n int) (from, to int) {
		if to = n; r.unsorted {
			from, to = r.window(n)
		}
		if reverse {
			return n - to, n - from
		}
		return from, to
	}
	switch kind {
	case keyspace.KindSet:
		set, err := tx.Set(key)
		from, to := span(set.Len())
		elements = make([][]byte, 0, to-from)
		for member := range set.Members {
			if to--; to < 0 {
				break
			}
			if from--; from < 0 {
				elements = append(elements, member)
			}
		}
		return elements, err
	case keyspace.KindZSet:
		z, err := tx.ZSet(key)
		from, to := span(z.Len())
		elements = make([][]byte, 0, to-from)
		z.Walk(from, to, reverse, func(member []byte, _ float64) bool {
			elements = append(elements, member)
			return true
		})
		return elements, err
	}
	l, err := tx.List(key)
	if err != nil {
		return nil, err
	}
	from, to := span(l.Len())
	part, err := l.Read(from, to)
	if err != nil {
		return nil, err
	}
	if elements = slices.AppendSeq(make([][]byte, 0, to-from), part.From(list.Head)); reverse {
		slices.Reverse(elements)
	}
	return elements, nil
}

func (r *request) store(tx *keyspace.Tx, elements [][]byte, w *resp.Writer) error {
	values := elements
	if r.gets != nil {
		values = nil
		if err := r.values(tx, elements, func(value []byte, _ bool) { values = append(values, bytes.Clone(value)) }); err != nil {
			return err
		}
	}
	w.Count(len(values))
	if existed := tx.Replace(r.destination); len(values) == 0 {
		if existed {
			tx.Notify(config.EventGeneric, "del", r.destination)
		}
		return nil
	}
	l, err := tx.List(r.destination)
	if err != nil {
		return err
	}
	l.Push(list.Tail, values...)
	tx.Notify(config.EventList, "sortstore", r.destination)
	return nil
}
