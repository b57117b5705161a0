package persist

import (
	"cmp"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/store"
	"github.com/millrace-mq/millrace/internal/wal"
)

// Replica is the node of a cluster that a [Log] is the disk of.
type Replica interface {
	// Describe returns the JSON to keep with a checkpoint at a committed index.
	Describe(index uint64) []byte
	// Release gives up the log through index if it can, and returns how far it has.
	// For a peer's sake it may hold on to all after furthest.
	Release(index, furthest uint64) uint64
}

// keptSteps is how much log stays behind a checkpoint for peers that lag, in
// units of the least log that is worth a checkpoint.
const keptSteps = 4

// Serve makes l the disk of r, before anything is appended.
func (l *Log) Serve(r Replica) { l.replica = r }

// Records returns the log, for reading.
func (l *Log) Records() *wal.Log { return l.store.Log() }

// Described returns what [Replica.Describe] said for the checkpoint, or nil if
// this is a single node's folder.
func (l *Log) Described() []byte { return l.store.Cluster() }

// dispensable returns the record to cut the log after, given a checkpoint at index.
func (l *Log) dispensable(index uint64) uint64 {
	if l.replica == nil {
		return index
	}
	log := l.store.Log()
	return l.replica.Release(min(index, log.Behind(keptSteps*l.policy.stepBytes.Load()).Index),
		log.Behind(l.room.freeBytes.Load()/4).Index)
}

// Hold gives up any checkpoint, and lets none start until release is called.
// The methods below need that, and an engine that is loading.
func (l *Log) Hold() (release func()) {
	c := &l.checkpoints
	c.mu.Lock()
	c.held.Store(true)
	c.mu.Unlock()
	c.worker.Wait()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.held.Store(false); c.asked {
			l.launch(l.checkpoint)
		}
	}
}

func (l *Log) replay(effects []byte) error {
	return l.engine.Load(func(tx *keyspace.Tx) error { return tx.Replay(effects) })
}

// Reload makes the keyspace what the checkpoint holds, and returns its index.
func (l *Log) Reload() (index uint64, err error) {
	if err := l.engine.Load(func(tx *keyspace.Tx) error { tx.Clear(); return nil }); err != nil {
		return 0, err
	}
	l.cache.Forget()
	l.checkpoints.unswept.Store(true)
	return l.store.Chain().Start.Index, l.store.Reload(l.replay, func(files []chunk.File) error {
		return l.engine.Load(func(tx *keyspace.Tx) error { return l.restored(tx, files) })
	})
}

// Receive fills the keyspace from another node's [keyspace.Snapshot.Dump], whose
// chunks go straight to disk. The checkpoint and the log stay as they are.
func (l *Log) Receive(dump func(emit func(effects []byte) error) error) error {
	intake := func(spill *chunk.Spill) error {
		return l.engine.Load(func(tx *keyspace.Tx) error { tx.Intake(spill); return nil })
	}
	wrote := l.LeaveRoom()
	spill := l.cache.Spill(0, func(bytes int) error { return cmp.Or(l.interrupted(), wrote(bytes)) })
	err := intake(spill)
	if err == nil {
		err = cmp.Or(dump(l.replay), intake(nil))
	}
	_, err = spill.Finish(err)
	return err
}

// Restart makes the keyspace the checkpoint, all at once, as the state of a
// cluster after the entry of this index and term. It drops the whole log, so it
// belongs to the goroutine that appends.
func (l *Log) Restart(index, term uint64, described []byte) error {
	var snapshot *keyspace.Snapshot
	if err := l.engine.Load(func(tx *keyspace.Tx) error { snapshot = tx.Snapshot(); return nil }); err != nil {
		return err
	}
	defer snapshot.Release()
	at := store.Point{Mark: l.store.Log().Tail(index, term), Cluster: described}
	if err := l.save(snapshot, at); err != nil {
		return err
	}
	l.store.Log().Restart(at.Mark)
	return l.reclaim(index)
}
