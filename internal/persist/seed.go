package persist

import (
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/store"
)

// Blank reports whether the folder has never held data.
func (l *Log) Blank() bool { return l.Last() == 0 && l.store.Chain() == store.Chain{} }

// Seed makes the folder hold what tx holds, all at once, although the changes
// since Open were never logged. It is called before the engine starts.
func (l *Log) Seed(tx *keyspace.Tx) error {
	tx.TakeEffects()
	snapshot := tx.Snapshot()
	defer snapshot.Release()
	if err := l.save(snapshot, store.Point{Mark: l.store.Log().End()}); err != nil {
		return err
	}
	return l.reclaim(l.Last())
}
