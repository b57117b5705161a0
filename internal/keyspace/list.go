package keyspace

import (
	"iter"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/ds/list"
)

type listValue struct {
	object
	list.List
	listed
	arrivals arrivals
}

func (v *listValue) kind() Kind { return KindList }

func (v *listValue) clone() value {
	return &listValue{List: *v.Clone(), listed: v.listed, arrivals: v.arrivals.clone()}
}

func (v *listValue) bytes() int {
	const emptyBytes = 128
	return emptyBytes + v.OpenBytes()
}

func (v *listValue) sealedBytes() int64 { return int64(v.SealedBytes()) }

func (v *listValue) chunks() iter.Seq[*chunk.Chunk] {
	return func(yield func(*chunk.Chunk) bool) {
		for s := range v.Sealed() {
			if !yield(s.Chunk) {
				return
			}
		}
	}
}

// List is the list at a key, for the length of one command. A missing key is
// an empty list: a push creates it, and it goes with its last element.
//
// Positions count from 0 at the head, must be in range, and ranges exclude
// their upper bound.
type List struct {
	tx  *Tx
	key []byte
	v   *listValue
}

// List returns the list at key.
func (tx *Tx) List(key []byte) (List, error) {
	v, err := open[*listValue](tx, key, KindList)
	return List{tx, key, v}, err
}

// Len returns the number of elements.
func (l *List) Len() int {
	if l.v == nil {
		return 0
	}
	return l.v.Len()
}

// At returns a view of the element at position i.
func (l *List) At(i int) ([]byte, error) { return l.v.At(l.tx.loader(), i) }

// Peek returns a view of the element at one end.
func (l *List) Peek(e list.End) ([]byte, error) { return l.v.Peek(l.tx.loader(), e) }

// Read returns a view of a range. It holds all of it in memory, so a caller
// that walks a whole backlog reads it in steps.
func (l *List) Read(from, to int) (list.Elements, error) {
	if from == to {
		return list.Elements{}, nil
	}
	if err := l.tx.CheckHolding(l.v.SpilledBytes(from, to)); err != nil {
		return list.Elements{}, err
	}
	return l.v.Read(l.tx.loader(), from, to)
}

// Find calls found with the position of each element that equals elem among
// the n nearest to an end, nearest first, until found returns false.
func (l *List) Find(elem []byte, e list.End, n int, found func(position int) bool) error {
	if n == 0 {
		return nil
	}
	return l.v.Find(l.tx.loader(), elem, e, n, found)
}

// Push adds one or more elements at an end, in turn. They must not be views
// of this list.
func (l *List) Push(e list.End, elems ...[]byte) {
	l.createIfMissing()
	l.tx.change(opListPushHead+opAt(e), l.key).List(elems)
	v, n := l.v, len(elems)
	v.notePush(l.tx, n)
	v.SetChunkBytes(l.tx.chunkBytes(v.sealedBytes()))
	for _, elem := range elems {
		v.Push(e, elem)
	}
	if l.tx.undoable() {
		l.tx.onUndo(func() { v.Drop(e, n) })
	}
}

// Drop removes n elements at an end. Dropping none still counts as a change
// for WATCH, as LTRIM does in Redis.
func (l *List) Drop(e list.End, n int) {
	if n == 0 {
		l.tx.noteChanged(l.key)
		return
	}
	from := 0
	if e == list.Tail {
		from = l.Len() - n
	}
	saved := l.save(from, from+n)
	l.v.Drop(e, n)
	l.tx.countOut(&l.v.listed, n)
	l.tx.change(opListDropHead+opAt(e), l.key).Count(n)
	l.edited(saved)
}

// Set replaces the element at position i.
func (l *List) Set(i int, elem []byte) error {
	saved := l.save(i, i+1)
	if err := l.v.Set(l.tx.loader(), i, elem); err != nil {
		return err
	}
	l.tx.change(opListSet, l.key).Count(i).Bytes(elem)
	l.edited(saved)
	return nil
}

// Insert adds elem to a list that exists, so that it has position i.
func (l *List) Insert(i int, elem []byte) error {
	saved := l.save(i, i)
	if err := l.v.Insert(l.tx.loader(), i, elem); err != nil {
		return err
	}
	l.tx.change(opListInsert, l.key).Count(i).Bytes(elem)
	l.edited(saved)
	return nil
}

// Remove removes the elements at one or more positions, which must ascend.
func (l *List) Remove(positions []int) error {
	saved := l.save(positions[0], positions[len(positions)-1]+1)
	if err := l.v.Remove(l.tx.loader(), positions); err != nil {
		return err
	}
	l.tx.countOut(&l.v.listed, len(positions))
	w, next := l.tx.change(opListRemove, l.key).Count(len(positions)), 0
	for _, i := range positions {
		w.Count(i - next)
		next = i + 1
	}
	l.edited(saved)
	return nil
}

func (l *List) createIfMissing() {
	if l.v != nil {
		return
	}
	if l.v = l.tx.spareList.take(l.key); l.v == nil {
		l.v = &listValue{List: *list.New(l.tx.Config.ChunkBytes)}
	}
	l.tx.create(l.key, l.v)
}

// save returns a range that is about to change, or nil if undo is not wanted.
func (l *List) save(from, to int) *list.Saved {
	if !l.tx.undoable() {
		return nil
	}
	return new(l.v.Save(from, to))
}

// edited follows a change to the range that was saved.
func (l *List) edited(saved *list.Saved) {
	tx, v := l.tx, l.v
	if saved != nil {
		tx.onUndo(func() {
			tx.spareList.withdraw(v)
			v.Restore(saved)
		})
	}
	if v.Len() == 0 {
		tx.drop(l.key)
		tx.spareList.keep(l.key, v)
		l.v = nil
	}
}
