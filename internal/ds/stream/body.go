package stream

import (
	"iter"

	"github.com/tidwall/btree"
)

// A body is the fields of a redriven entry, which the stream may have lost.
type body struct {
	id     ID
	packed []byte
}

// KeepBody stores the fields of a pending entry until it is acknowledged.
func (g *Group) KeepBody(op *Op, id ID, fields [][]byte) {
	if g.bodies == nil {
		g.bodies = btree.NewBTreeGOptions(func(a, b body) bool { return a.id.Less(b.id) }, btree.Options{NoLocks: true})
	}
	g.dropBody(op, id)
	packed := packFields(nil, fields)
	g.bodies.Set(body{id, packed})
	set(op.Undo, &g.bodyBytes, g.bodyBytes+len(packed))
	if op.Undo != nil {
		op.Undo.Push(func() { g.bodies.Delete(body{id: id}) })
	}
}

func (g *Group) dropBody(op *Op, id ID) {
	if g.bodies == nil {
		return
	}
	old, ok := g.bodies.Delete(body{id: id})
	if !ok {
		return
	}
	set(op.Undo, &g.bodyBytes, g.bodyBytes-len(old.packed))
	if op.Undo != nil {
		op.Undo.Push(func() { g.bodies.Set(old) })
	}
}

// Body returns what KeepBody has stored for id.
func (g *Group) Body(id ID) (Entry, bool) {
	if g.bodies != nil {
		if b, ok := g.bodies.Get(body{id: id}); ok {
			return Entry{id, unpackFields(b.packed)}, true
		}
	}
	return Entry{}, false
}

// Bodies yields what KeepBody has stored, by ID.
func (g *Group) Bodies() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if g.bodies != nil {
			g.bodies.Scan(func(b body) bool { return yield(Entry{b.id, unpackFields(b.packed)}) })
		}
	}
}
