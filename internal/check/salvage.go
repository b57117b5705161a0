package check

import (
	"fmt"
	"path/filepath"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/replica"
	"github.com/millrace-mq/millrace/internal/store"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/wal"
)

// cacheBytes is enough for reading ahead, since chunks are read in order.
const cacheBytes = 16 << 20

// A piece has one checksum, and is the only record of which keys are in it.
const (
	unnamed = "This list may be incomplete: a checkpoint's keys can be named only as its damaged bytes spell them. " +
		"Any other key may be missing, or hold only part of its data"
	unnamedInBase  = unnamed + "."
	unnamedInDelta = unnamed + ", or have an older value, or be back after its deletion."
)

func newCache(fsys vfs.FS, dir string) *chunk.Cache {
	cache := chunk.NewCache(fsys, dir)
	cache.SetBudget(cacheBytes, 0)
	return cache
}

// salvaged is what can be trusted of a store.
type salvaged struct {
	*keyspace.Salvage
	folder *store.Inspection
	report *Report
	// holed is set once the checkpoint has lost something, so that sound effects may not fit.
	holed bool
}

// salvage returns nil if the store cannot be read at all.
func salvage(fsys vfs.FS, dir string, r *Report) (*salvaged, error) {
	folder, err := store.Inspect(fsys, dir, r.damaged)
	if folder == nil {
		r.Unrepairable = "without a manifest there is no telling which files make up the data"
		return nil, err
	}
	log, err := folder.Log()
	if err != nil {
		return nil, err
	}
	last, lastSeen, broken := log.End().Index, log.LastSeen, log.Broken
	if r.Clustered = folder.Clustered(); r.Clustered {
		committed, err := replica.Committed(fsys, dir)
		if err == nil && committed > last && !broken {
			broken, err = true, vfs.Damaged(filepath.Join(dir, replica.StateName), 0, "entry %d is committed, but the log ends at %d", committed, last)
		}
		if err != nil {
			r.damaged(err)
		}
	}

	// A record that fails has been applied in part, so it takes another pass to leave it out.
	before := *r
	var misfit error
	for {
		*r = before
		cache := newCache(fsys, dir)
		s := &salvaged{Salvage: keyspace.NewSalvage(cache), folder: folder, report: r}
		s.replayCheckpoint()
		cache.Verify(folder.Chunks(), s.Lost, r.damaged)
		if applied, err := s.replayLog(log.Log, last); err != nil {
			last, misfit = applied, err
			continue
		}
		for _, loss := range s.Finish() {
			r.lose("%s", loss)
		}
		switch lost := fmt.Sprintf("the log from record %d on", last+1); {
		case misfit != nil:
			if r.lose("%s, through record %d: %v", lost, max(lastSeen, last+1), misfit); len(r.Damage) == 0 {
				r.damaged(fmt.Errorf("the log in %s: %w", dir, misfit))
			}
		case broken && lastSeen > last:
			r.lose("%s; the last one that can be seen is %d", lost, lastSeen)
		case broken:
			r.lose("%s, if it went that far", lost)
		}
		r.Keys, r.Effects = s.Keys(), s.Applied
		return s, nil
	}
}

func (s *salvaged) replayCheckpoint() {
	var previous store.Piece
	s.folder.Checkpoint(func(p store.Piece) {
		// A large key runs on from one piece into the next, and damage may hide that.
		beside := p.Path == previous.Path && p.Sound != previous.Sound
		if beside && !p.Sound {
			s.report.lose("perhaps the end of %s, which comes just before damage in %s", s.Last, p.Path)
		}
		err := s.Replay(p.Effects, p.Sound)
		if beside && p.Sound {
			s.report.lose("perhaps the start of %s, which comes just after damage in %s", s.First, p.Path)
		}
		switch {
		case p.Effects == nil && !p.Sound:
			s.report.lose("all that %s holds from offset %d on", p.Path, p.Offset)
		case !p.Sound:
			s.report.lose("all that the piece of %d bytes at offset %d of %s holds", len(p.Effects), p.Offset, p.Path)
		case err != nil:
			if s.report.lose("what follows %s in the piece at offset %d of %s", s.Last, p.Offset, p.Path); !s.holed {
				s.report.damaged(vfs.Damaged(p.Path, p.Offset, "%v", err))
			}
		}
		if !p.Sound || err != nil {
			s.holed, s.report.Unnamed = true, unnamedInBase
			if p.Delta { // which comes after the base
				s.report.Unnamed = unnamedInDelta
			}
		}
		previous = p
	})
}

// replayLog returns the last record that it applied.
func (s *salvaged) replayLog(log *wal.Log, through uint64) (applied uint64, err error) {
	for applied = log.Start().Index; applied < through; {
		records, err := log.Read(applied+1, through+1)
		if err != nil {
			return applied, err
		}
		for _, record := range records {
			effects := record.Payload
			if s.folder.Clustered() {
				effects = replica.EffectsOf(record)
			}
			if err := s.Replay(effects, true); err != nil {
				return applied, fmt.Errorf("record %d cannot be applied: %w", record.Index, err)
			}
			applied = record.Index
		}
	}
	return applied, nil
}

// write copies the data to a new folder, a few chunks at a time.
func (s *salvaged) write(fsys vfs.FS, dir string) error {
	return s.folder.Rebuild(dir, func(emit func([]byte) error) ([]chunk.File, error) {
		cache, tx := newCache(fsys, dir), keyspace.New(s.Tx.Config, 0)
		tx.SpillTo(cache)
		unpaced := func(int) error { return nil }
		intake := cache.Spill(0, unpaced)
		tx.Intake(intake)
		if _, err := intake.Finish(s.Tx.Snapshot().Dump(tx.Replay)); err != nil {
			return nil, err
		}
		spill := cache.Spill(0, unpaced)
		_, err := tx.Snapshot().Checkpoint(false, spill, emit)
		return spill.Finish(err)
	})
}
