// Package keyspace holds the data, and is the only way to change it.
//
// Every method of [Tx] that changes data does four things at once: it changes
// the value, encodes an effect for the log, records undo if a savepoint is
// open, and notes the key for WATCH, blocked clients and tracking.
//
// Invariants:
//   - Replaying the effects of a command gives the data that the command gave.
//   - Rolling back to a savepoint gives the data, effects and notes of then.
//   - Notes reach no one before Commit.
//   - A [Snapshot] never changes, and may be read while the keyspace moves on.
//   - A method that returns an error has changed nothing.
//
// Byte slices passed in are copied if kept. Those returned are views, valid
// until the next change.
package keyspace

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/ds/dict"
)

// Tx is the keyspace together with the transaction open on it. One goroutine
// uses it at a time.
type Tx struct {
	// Mode describes the command that is running. The engine sets it.
	Mode Mode
	// Interest says which notes anyone wants. The engine sets it.
	Interest Interest
	// Config is read-only.
	Config *config.Config
	Rand   *rand.Rand
	Stats  Stats

	// dbs[0] holds the metadata, and dbs[n+1] database n.
	dbs      []*database
	selected int // an index into dbs
	db       *database

	nowMs      int64 // 0 while replaying, so that nothing expires
	pastMs     bool  // the time is between nowMs and the next millisecond
	nowSeconds uint32
	nextDueMs  int64

	journal    journal
	undo       []func()
	keyUndo    undoStack[formerKey]
	memberUndo undoStack[addedMember]
	undoDepth  int
	// retiredBytes is what the values hold that only undo still refers to.
	retiredBytes int64
	notes        notes
	wait         Wait
	spareList    spareList
	derivation   derivation
	replaced     Kind // what Replace removed, until the key is created again

	unmeasured []value
	lastLarge  []byte // a key

	// generation counts snapshots. A value from an earlier one may be shared.
	generation uint32
	snapshots  atomic.Int32 // how many are not released
	changes    changes
	chunks     chunks
}

type database struct {
	keys dict.Dict[value]
	// alarms names, by deadline, the keys whose values have timers of their own.
	alarms  dict.Dict[struct{}]
	streams streamIndex
	queues  queueIndex
	// What the values held when they were last measured, and of that in sealed chunks.
	valueBytes, sealedBytes int64
}

// Mode describes the command that is running.
type Mode struct {
	// Write is set for commands that may change the values they look up.
	Write bool
	// CanWait is set outside transactions and scripts.
	CanWait bool
	// Parks is how often the command has been parked already.
	Parks int
	// NoTouch keeps lookups from counting as use of a key.
	NoTouch bool
	// Paused is set while nothing may change, so expired keys are only hidden.
	Paused bool
	// Imported is set for a command from another server's log, which has already
	// accepted it, and has written some of its outcome into the arguments.
	Imported bool
	// Rights is nil when everything is allowed.
	Rights Rights
}

// Rights answers for the running user about keys and channels that a command's
// arguments do not show. Errors are replies.
type Rights interface {
	CheckKey(key []byte, read, write bool) error
	CheckPattern(channelPattern []byte) error
	ReadsAllKeys() bool
}

// Stats counts what has happened since the start or the last reset.
type Stats struct {
	Hits, Misses                int64
	ExpiredKeys, ExpiredSubkeys int64
	EvictedKeys                 int64
	// Messages are a stream's entries and a list's elements. Out includes Retaken.
	MessagesIn, MessagesOut, MessagesRetaken int64
	// Changes counts effects, and is never reset.
	Changes int64
}

// New returns an empty keyspace with database 0 selected.
func New(cfg *config.Config, seed uint64) *Tx {
	tx := &Tx{Config: cfg, Rand: rand.New(rand.NewPCG(seed, 0)), dbs: make([]*database, cfg.Databases+1)}
	for i := range tx.dbs {
		tx.dbs[i] = new(database)
	}
	tx.Select(0)
	return tx
}

// Empty reports whether there is neither a key nor any metadata.
func (tx *Tx) Empty() bool { return tx.keyCount() == 0 }

// Clear drops all data and metadata without logging it, for a checkpoint or dump
// to be replayed. Snapshots stay as they are.
func (tx *Tx) Clear() {
	tx.measure()
	for i := range tx.dbs {
		tx.dbs[i] = new(database)
	}
	tx.Select(0)
	tx.journal.truncate(0)
	tx.changes.rearranged()
	tx.nextDueMs, tx.spareList = 0, spareList{}
}

// SetNow sets the time that commands see.
func (tx *Tx) SetNow(unixMs int64) { tx.nowMs, tx.nowSeconds = unixMs, uint32(unixMs/1000) }

// SetNowMicros is SetNow for a clock that is finer.
func (tx *Tx) SetNowMicros(unixMicros int64) {
	tx.SetNow(unixMicros / 1000)
	tx.pastMs = unixMicros%1000 != 0
}

// AfterMs returns the first Unix millisecond at which a whole delay has passed.
func (tx *Tx) AfterMs(delayMs int64) int64 {
	if tx.pastMs && delayMs > 0 {
		delayMs++
	}
	return tx.nowMs + delayMs
}

// NowMs returns the Unix time of the running command. It stands still through
// a transaction or script.
func (tx *Tx) NowMs() int64 { return tx.nowMs }

// Databases returns the number of databases.
func (tx *Tx) Databases() int { return len(tx.dbs) - 1 }

// DB returns the selected database.
func (tx *Tx) DB() int { return tx.selected - 1 }

// Select makes db, which must exist, the one that keys are looked up in.
func (tx *Tx) Select(db int) { tx.selected, tx.db = db+1, tx.dbs[db+1] }

// loader returns what reads sealed chunks for the running command.
func (tx *Tx) loader() chunk.Loader { return &tx.chunks }
