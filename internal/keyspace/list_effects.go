package keyspace

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/effect"
)

const (
	opListPushHead = firstListOp + iota // elements
	opListPushTail                      // elements
	opListDropHead                      // count
	opListDropTail                      // count
	opListSet                           // position, element
	opListInsert                        // position, element
	opListRemove                        // count, then how many elements stay before each
	opListChunk                         // from, to, count, reversed, chunk; in checkpoints only
)

// opAt turns an op for the head into the one for either end.
func opAt(e list.End) effect.Op { return effect.Op(e) }

func (v *listValue) dump(d *dumper) error {
	for s := range v.Sealed() {
		w := d.effect(opListChunk).Count(s.From).Count(s.To).Count(s.Count).Bool(s.Reversed)
		if d.err != nil {
			return d.err
		}
		if err := d.chunk(w, s.Chunk); err != nil {
			return err
		}
	}
	for _, e := range [...]list.End{list.Head, list.Tail} {
		if elems := slices.Collect(v.Open(e)); len(elems) > 0 {
			d.effect(opListPushHead + opAt(e)).List(elems)
		}
	}
	return d.err
}

func (tx *Tx) replayList(op effect.Op, key []byte, r *effect.Reader) error {
	l, err := tx.List(key)
	if err != nil {
		return err
	}
	switch op {
	case opListPushHead, opListPushTail:
		if elems := r.List(); len(elems) > 0 {
			l.Push(list.End(op-opListPushHead), elems...)
			return nil
		}
	case opListDropHead, opListDropTail:
		if n := r.Count(); n <= l.Len() {
			l.Drop(list.End(op-opListDropHead), n)
			return nil
		}
	case opListSet:
		if i, elem := r.Count(), r.Bytes(); i < l.Len() {
			return l.Set(i, elem)
		}
	case opListInsert:
		if i, elem := r.Count(), r.Bytes(); i <= l.Len() && l.Len() > 0 {
			return l.Insert(i, elem)
		}
	case opListRemove:
		if positions := readPositions(r, l.Len()); len(positions) > 0 {
			return l.Remove(positions)
		}
	case opListChunk:
		s := list.Sealed{From: r.Count(), To: r.Count(), Count: r.Count(), Reversed: r.Bool()}
		if s.Chunk, err = tx.readChunk(r); err != nil {
			return err
		}
		if s.Valid() {
			l.createIfMissing()
			l.v.Append(s)
			return nil
		}
	}
	return effect.ErrMalformed
}

// readPositions returns nil unless they all lie in a list of the given length.
func readPositions(r *effect.Reader, length int) (positions []int) {
	next := 0
	for range r.Count() {
		staying := r.Count()
		if staying >= length-next || r.Err() != nil {
			return nil
		}
		positions = append(positions, next+staying)
		next += staying + 1
	}
	return positions
}
