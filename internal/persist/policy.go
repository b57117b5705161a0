package persist

import (
	"sync"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/store"
)

const (
	// logPerCost keeps checkpoints to a bounded share of what is written.
	logPerCost = 4
	maxDeltas  = 200
	// derivedPerLog is how many bytes of sources cost a replay as much as one of log.
	derivedPerLog = 16
)

// policy decides when a checkpoint is due, and of which kind.
type policy struct {
	// stepBytes is the least log that is worth a checkpoint.
	stepBytes atomic.Int64
	// costBytes is about what a delta cost last time, chunks aside.
	costBytes atomic.Int64

	mu           sync.Mutex
	now, atSave  keyspace.Size
	peakResident int64 // since the last full checkpoint
}

func (p *policy) logLimit() int64 { return max(p.stepBytes.Load(), logPerCost*p.costBytes.Load()) }

// worthwhile reports whether a log is long enough to cut at a convenient moment.
func (p *policy) worthwhile(logBytes int64) bool {
	return logBytes > max(p.stepBytes.Load()/8, p.costBytes.Load())
}

func (p *policy) observe(size keyspace.Size) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now, p.peakResident = size, max(p.peakResident, size.Resident)
}

func (p *policy) residentBytes() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.now.Resident
}

func (p *policy) saved(size keyspace.Size, costBytes int64, full bool) {
	p.costBytes.Store(costBytes)
	p.mu.Lock()
	defer p.mu.Unlock()
	if full {
		p.peakResident = 0
	}
	p.now, p.atSave, p.peakResident = size, size, max(p.peakResident, size.Resident)
}

// resized reports whether a checkpoint would free enough memory or disk to pay
// for itself, however short the log is.
func (p *policy) resized(hasChunkFiles bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	step, cost, growth := p.stepBytes.Load(), p.costBytes.Load(), p.now.Sealed-p.atSave.Sealed
	return growth > max(step, cost) || -growth > max(step/64, cost) || p.now.Sealed == 0 && growth < 0 && hasChunkFiles || p.halved()
}

// slowToReplay reports whether effects that name their sources, though short,
// would hold up a restart as a full log does.
func (p *policy) slowToReplay() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.now.Derived-p.atSave.Derived > derivedPerLog*p.logLimit()
}

// halved reports whether most of what the base checkpoint holds has gone.
func (p *policy) halved() bool {
	return p.peakResident-p.now.Resident > max(p.now.Resident, p.stepBytes.Load()/64)
}

// wantsDelta keeps the deltas smaller than their base, which bounds both the
// time to start and the dead space.
func (p *policy) wantsDelta(chain store.Chain) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return chain.Deltas < maxDeltas && chain.DeltaBytes+2*p.costBytes.Load() < chain.BaseBytes && !p.halved()
}
