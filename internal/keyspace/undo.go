package keyspace

import "slices"

// Savepoint is a moment in a transaction that it can return to.
type Savepoint struct {
	effects, undo, notes int
	changes              int64
}

// Save opens a savepoint, which Release or Rollback closes. They nest.
func (tx *Tx) Save() Savepoint {
	tx.undoDepth++
	return Savepoint{len(tx.journal.Buf), len(tx.undo), len(tx.notes.all), tx.Stats.Changes}
}

// Release keeps what has happened since s.
func (tx *Tx) Release(Savepoint) {
	if tx.undoDepth--; tx.undoDepth == 0 {
		tx.retiredBytes = 0
		tx.undo, tx.keyUndo.steps, tx.memberUndo.steps = emptied(tx.undo), emptied(tx.keyUndo.steps), emptied(tx.memberUndo.steps)
	}
}

// Rollback takes back the changes, effects and notes made since s.
func (tx *Tx) Rollback(s Savepoint) {
	tx.EndCommand()
	db := tx.DB()
	for _, step := range slices.Backward(tx.undo[s.undo:]) {
		step()
	}
	tx.Select(db)
	tx.undo = slices.Delete(tx.undo, s.undo, len(tx.undo))
	tx.journal.truncate(s.effects)
	tx.notes.all = tx.notes.all[:s.notes]
	tx.Stats.Changes = s.changes
	tx.Release(s)
}

// undoable reports whether a change must record how to take it back. Test it
// before making the closure, which allocates.
func (tx *Tx) undoable() bool { return tx.undoDepth > 0 }

// onUndo records a step that reverses a change to a value, and cannot fail.
// Steps run newest first, with any database selected, and log nothing. Keys that
// the change created or dropped, and their alarms, are put back for it.
func (tx *Tx) onUndo(step func()) { tx.undo = append(tx.undo, step) }

// An undoStack records the steps of a change that nearly every script makes,
// without the closure that each would otherwise allocate.
type undoStack[S interface{ undo(tx *Tx) }] struct {
	steps []S
	pop   func()
}

func (u *undoStack[S]) push(tx *Tx, step S) {
	if u.pop == nil {
		u.pop = func() {
			last := len(u.steps) - 1
			u.steps[last].undo(tx)
			u.steps = slices.Delete(u.steps, last, last+1)
		}
	}
	u.steps = append(u.steps, step)
	tx.onUndo(u.pop)
}

const keepBlockBytes = 8 << 10

// keep returns a copy of b that lives until the transaction ends.
func (tx *Tx) keep(b []byte) []byte {
	block := &tx.notes.block
	if len(b) > cap(*block)-len(*block) {
		if len(b) > keepBlockBytes/4 {
			return slices.Clone(b)
		}
		*block = make([]byte, 0, keepBlockBytes)
	}
	from := len(*block)
	*block = append(*block, b...)
	return slices.Clip((*block)[from:])
}

// emptied returns s ready for reuse, unless a huge transaction has grown it.
func emptied[T any](s []T) []T {
	if cap(s) > 4096 {
		return nil
	}
	clear(s)
	return s[:0]
}
