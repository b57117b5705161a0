package keyspace

import (
	"errors"

	"github.com/millrace-mq/millrace/internal/resp"
)

// Wait describes what a blocked command waits for. The engine runs the command
// again, with its arguments as the handler left them, whenever one of the keys
// may serve it; or until the timeout.
type Wait struct {
	Keys [][]byte
	// Kind is what a key must hold for another try to be worth it.
	Kind Kind
	// WhenGone also tries again when a key is deleted or changes kind.
	WhenGone bool
	// Rivals names the commands that want the same thing from a key, such as
	// the readers of one group: once one of them has to wait again, those behind
	// it are not tried. Empty means that this one is always tried.
	Rivals string
	// TimeoutMs is a duration; 0 is for ever. Only the first try's counts.
	TimeoutMs int64
	// RetryAtMs, if not 0, is a Unix time at which to try again in any case.
	RetryAtMs int64
	// TimedOut writes the reply at the timeout. If nil, that is a null array.
	TimedOut func(w *resp.Writer)
}

// ErrWait is what a handler returns, from [Tx.Block], to block its client.
var ErrWait = errors.New("keyspace: the command waits")

// Block returns ErrWait. Handlers call it only if Mode.CanWait is set; whatever
// they have replied so far is dropped, and what they have changed stands.
func (tx *Tx) Block(w Wait) error {
	w.Keys = append(tx.wait.Keys[:0], w.Keys...)
	tx.wait = w
	return ErrWait
}

// Blocked returns what the last Block was given.
func (tx *Tx) Blocked() *Wait { return &tx.wait }

// Parked is the error of a command that needs something slow, such as a chunk
// from disk, and has changed nothing. The engine calls it outside the executor
// and then runs the command again, or replies with its error. It may be
// returned only if Mode.CanWait is set.
type Parked func() error

func (Parked) Error() string { return "keyspace: the command is parked" }
