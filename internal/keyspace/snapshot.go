package keyspace

import (
	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/effect"
)

// Snapshot is the keyspace as it was at one moment. It shares memory with the
// live keyspace, which copies what it changes, so taking one is quick and
// reading one needs no lock.
type Snapshot struct {
	// Tx reads the snapshot, on one goroutine, with the ordinary methods. Its
	// clock stands at 0, so it shows expired keys too. It must not be written.
	*Tx
	Measured Size
	live     *Tx
	// departures covers every generation since the last checkpoint, at least.
	departures []departures
}

// Snapshot freezes the keyspace between transactions. The caller releases it.
func (tx *Tx) Snapshot() *Snapshot {
	frozen := New(tx.Config, 0)
	frozen.Mode = Mode{NoTouch: true, Paused: true}
	frozen.generation = tx.generation
	frozen.SpillTo(tx.chunks.cache)
	for i, db := range tx.dbs {
		frozen.dbs[i].keys = *db.keys.Clone()
	}
	s := &Snapshot{Tx: frozen, Measured: tx.Size(), live: tx}
	if tx.chunks.cache != nil {
		s.departures = tx.changes.endGeneration(tx.generation, tx.keyCount())
	}
	tx.generation++
	tx.snapshots.Add(1)
	return s
}

// Snapshots returns, to any goroutine, how many snapshots are not released.
func (tx *Tx) Snapshots() int { return int(tx.snapshots.Load()) }

func (tx *Tx) keyCount() (n int) {
	for _, db := range tx.dbs {
		n += db.keys.Len()
	}
	return n
}

// Release says, from any goroutine, that s will not be read again.
func (s *Snapshot) Release() { s.live.snapshots.Add(-1) }

// Dump emits effects, in pieces, that rebuild the snapshot in an empty keyspace.
// They hold the chunks' bytes, so they need no file.
func (s *Snapshot) Dump(emit func(effects []byte) error) error {
	d := &dumper{tx: s.Tx, emit: emit}
	for selected, db := range s.dbs {
		for r := range db.keys.All() {
			d.selected, d.key = selected, r.Key
			if err := d.record(&r); err != nil {
				return err
			}
		}
	}
	return d.flush()
}

// dumpPieceBytes is about how much a checkpoint holds in memory at once.
const dumpPieceBytes = 256 << 10

// A dumper writes the effects that build one key after another.
type dumper struct {
	tx       *Tx // the snapshot's
	emit     func(effects []byte) error
	spill    *chunk.Spill // nil unless this is a checkpoint
	emitted  int64
	journal  journal
	selected int
	key      []byte
	// err is sticky: once it is set, effects are dropped.
	err error
}

func (d *dumper) record(r *record) error {
	if isShortString(r) {
		d.effect(opStringSet).Bytes(textOf(r)).Int(r.DeadlineMs)
		return d.err
	}
	if r.Ref == nil {
		dumpFields(d, packedFields(r.Value[headerBytes:]).all)
	} else if err := r.Ref.dump(d); err != nil {
		return err
	}
	if r.DeadlineMs != 0 {
		d.effect(opDeadline).Int(r.DeadlineMs)
	}
	return d.err
}

// effect starts an effect on the key being dumped. A large value takes many.
func (d *dumper) effect(op effect.Op) *effect.Writer {
	if len(d.journal.Buf) >= dumpPieceBytes {
		d.err = d.flush()
	}
	return d.journal.begin(op, d.selected, d.key)
}

func (d *dumper) flush() error {
	defer d.journal.truncate(0)
	if d.err != nil || len(d.journal.Buf) == 0 {
		return d.err
	}
	d.emitted += int64(len(d.journal.Buf))
	return d.emit(d.journal.Buf)
}

// written returns the size of the effects so far.
func (d *dumper) written() int64 { return d.emitted + int64(len(d.journal.Buf)) }
