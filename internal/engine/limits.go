package engine

import (
	"cmp"
	"math"
	"time"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	errOOM      = resp.Error("OOM command not allowed when used memory > 'maxmemory'.")
	errOutgrown = resp.Error("OOM command not allowed when data fills 70% of 'memory-limit', or of the container's memory")
)

// growthTime is how long a command takes that may have stored much more than it was sent.
const growthTime = 200 * time.Microsecond

// makeRoom evicts keys if that is due, and sets full for the running command.
func (e *Engine) makeRoom() {
	e.full = nil
	if c := e.current; c.flagsOf(c.lastCommand).Has(command.FillsDisk) {
		e.full = e.DiskFull()
	}
	if e.full == nil && e.Refuse != nil {
		e.full = e.Refuse()
	}
	if limit := e.tx.Config.MaxMemoryBytes; limit > 0 {
		if !e.tx.Evict(limit, e.still()) {
			e.full = errOOM
		}
		e.commit()
	} else if e.Counters.InputBytes >= e.measureAt && e.outgrown() {
		e.full = errOutgrown
	}
}

// outgrown reports whether the data has passed its limit. Most servers have some
// limit and are far from it, so it is asked again only when that could change.
func (e *Engine) outgrown() bool {
	const maxGrowth = 64 // of memory for each byte of input, within growthTime
	room := cmp.Or(e.tx.Config.DataLimit(), math.MaxInt64) - e.tx.HeldBytes()
	e.measureAt = e.Counters.InputBytes + min(room/maxGrowth, 1<<20)
	return room < 0
}

// Full returns the error for commands that add data if memory was full when the
// running command began, and otherwise nil.
func (e *Engine) Full() error { return e.full }

// DiskFull returns the error for commands that add data while the disk has no
// room for more, and otherwise nil.
func (e *Engine) DiskFull() error {
	if e.gate.log == nil {
		return nil
	}
	return e.gate.log.Room()
}
