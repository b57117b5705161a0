package keyspace

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/effect"
)

// queueIn returns the list "q" of database db, after pushing words to it.
func queueIn(tx *Tx, db int, words string) *List {
	tx.Mode.Write = true
	tx.Select(db)
	l, _ := tx.List([]byte("q"))
	if words != "" {
		l.Push(list.Tail, bytes.Fields([]byte(words))...)
	}
	return &l
}

func wantQueue(t *testing.T, tx *Tx, db int, want string) {
	t.Helper()
	tx.Select(db)
	tx.Mode.Write = false
	l, _ := tx.List([]byte("q"))
	elems, err := l.Read(0, l.Len())
	if got := bytes.Join(slices.Collect(elems.From(list.Head)), []byte(" ")); err != nil || string(got) != want {
		t.Errorf("database %d holds %q (%v), want %q", db, got, err, want)
	}
}

func TestQueueThatKeepsEmptyingDoesNotAllocate(t *testing.T) {
	tx, key, jobs := New(config.Default(), 1), []byte("q"), slices.Repeat([][]byte{make([]byte, 100)}, 32)
	tx.Mode.Write = true
	tx.SetString([]byte("other"), nil, 0)
	if allocs := testing.AllocsPerRun(100, func() {
		l, _ := tx.List(key)
		l.Push(list.Head, jobs...)
		l.Drop(list.Tail, len(jobs))
		tx.TakeEffects()
	}); allocs > 0 {
		t.Errorf("%v allocations for each round", allocs)
	}
}

func TestListPutBackByRollbackIsNotReused(t *testing.T) {
	tx := New(config.Default(), 1)
	l := queueIn(tx, 0, "a b")
	savepoint := tx.Save()
	l.Drop(list.Head, 2)
	queueIn(tx, 1, "c").Drop(list.Tail, 1)
	tx.Rollback(savepoint)
	queueIn(tx, 1, "d")
	wantQueue(t, tx, 0, "a b")
	wantQueue(t, tx, 1, "d")
}

func TestSnapshotKeepsAnEmptiedList(t *testing.T) {
	tx := New(config.Default(), 1)
	queueIn(tx, 0, "a b")
	snapshot := tx.Snapshot()
	defer snapshot.Release()
	queueIn(tx, 0, "").Drop(list.Head, 2)
	queueIn(tx, 0, "c d")
	wantQueue(t, snapshot.Tx, 0, "a b")
	wantQueue(t, tx, 0, "c d")
}

func TestListEffectsOutOfRangeAreRefused(t *testing.T) {
	for op, operands := range map[effect.Op][]byte{
		opListPushHead: {0},
		opListDropTail: {3},
		opListSet:      {2, 0},
		opListInsert:   {3, 0},
		opListRemove:   {2, 0, 1},
		opListChunk:    {0, 2, 2, 0, inlineChunk, 2, 0, 0},
	} {
		tx := New(config.Default(), 1)
		queueIn(tx, 0, "a b")
		var j journal
		j.begin(op, tx.selected, []byte("q"))
		if err := tx.Replay(append(j.Buf, operands...)); !errors.Is(err, effect.ErrMalformed) {
			t.Errorf("effect %#x gave %v", op, err)
		}
		wantQueue(t, tx, 0, "a b")
	}
}
