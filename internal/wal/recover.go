package wal

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-mq/millrace/internal/vfs"
)

const readBytes = 512 << 10

// Open replays the records after from and readies the log for appending. The
// log is known to have been synced as far as the position reach. A payload is
// valid only during the call to apply, which also gets records that later ones
// supersede.
//
// A torn tail is cut. Damage is a *vfs.DamageError, and changes nothing.
func Open(o Options, from Mark, reach int64, apply func(Record) error) (*Log, error) {
	l := newLog(o, from)
	r := recovery{Log: l, apply: apply}
	err := r.run(from.Position, reach)
	if err == nil {
		return l, nil
	}
	if l.file != nil {
		err = vfs.Close(l.file, err)
	}
	return nil, err
}

type recovery struct {
	*Log
	apply func(Record) error

	record assembly
	start  int64 // its position

	torn     bool    // the log ends at off
	leftover []int64 // blocks past the end that a crash left partly written
}

func (r *recovery) run(start, reach int64) error {
	size := r.segments.SegmentBytes
	for number, off := start/size, start%size; !r.torn; number, off = number+1, 0 {
		if err := r.enter(number, off); err != nil {
			return err
		}
		// A killed process leaves unsynced records, which clients will now see.
		if err := r.file.Sync(); err != nil {
			return err
		}
		if err := r.scan(); err != nil {
			return err
		}
	}
	if r.position() < reach {
		return r.lost()
	}
	unwanted, err := r.surveyFiles()
	if err != nil {
		return err
	}
	return r.tidy(unwanted)
}

// scan reads the rest of the open segment. It goes on past a tear, since what
// follows may prove that the tear is in fact damage.
func (r *recovery) scan() error {
	for off := r.off; off < r.segments.SegmentBytes; {
		buf := r.buf[:min(readBytes, r.segments.SegmentBytes-off)]
		if _, err := r.file.ReadAt(buf, off); err != nil {
			return err
		}
		for block := range slices.Chunk(buf, vfs.BlockBytes) {
			if err := r.scanBlock(block, off); err != nil {
				return err
			}
			off += vfs.BlockBytes
		}
	}
	return nil
}

func (r *recovery) scanBlock(block []byte, off int64) error {
	var first, written bool
	for at := int64(0); at < vfs.BlockBytes; at += vfs.SectorBytes {
		t, found := inspect((*sector)(block[at:]), r.number, off+at)
		switch {
		case found == unwritten:
			r.torn = true
			continue
		case found == damaged && !r.torn:
			return vfs.Damaged(r.segments.path(r.number), off+at, "the checksum does not match")
		case r.torn && t.synced > r.off:
			return r.lost()
		}
		first, written = first || t.first, true
	}
	if r.torn {
		if written {
			r.leftover = append(r.leftover, off)
		}
		return nil
	}
	return r.assemble(block, first)
}

// assemble adds a sound block to the record. A record that a crash cut short
// stays in the log, and is dropped here when the next one starts.
func (r *recovery) assemble(block []byte, first bool) error {
	continues := r.record.missing > 0
	// One that was cut short has superseded nothing, so the log may since start above it.
	if r.record.add(block, first); !first && !continues || r.record.missing == 0 && !r.accepts(r.record.Record) {
		return vfs.Damaged(r.segments.path(r.number), r.off, "record %d should be here", r.End().Index+1)
	}
	if first {
		r.start = r.position()
	}
	r.off += vfs.BlockBytes
	if r.record.missing > 0 {
		return nil
	}
	if err := r.apply(r.record.Record); err != nil {
		size := r.segments.SegmentBytes
		return fmt.Errorf("%s at offset %d: record %d: %w", r.segments.path(r.start/size), r.start%size, r.record.Index, err)
	}
	r.add(r.record.Record, r.start, r.position())
	return nil
}

func (r *recovery) lost() error {
	return vfs.Damaged(r.segments.path(r.number), r.off, "synced records are missing")
}

// surveyFiles finds the spares, and returns the segments that are of no use.
func (r *recovery) surveyFiles() (unwanted []int64, err error) {
	s := r.segments
	numbers, err := Segments.List(s.FS, s.Dir)
	if err != nil {
		return nil, err
	}
	s.newest = r.number
	for _, number := range numbers {
		if number < s.oldest {
			unwanted = append(unwanted, number)
		}
		if number <= r.number {
			continue
		}
		spare, err := r.isSpare(number)
		switch {
		case err != nil:
			return nil, err
		case spare && number == s.newest+1:
			s.newest++
		default:
			unwanted = append(unwanted, number)
		}
	}
	return unwanted, nil
}

// isSpare checks a segment past the end of the log.
func (r *recovery) isSpare(number int64) (bool, error) {
	f, _, err := r.segments.open(number, r.buf)
	if _, unfinished := errors.AsType[*vfs.DamageError](err); unfinished {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if _, err = f.ReadAt(r.buf[:vfs.BlockBytes], 0); err == nil {
		err = f.Sync() // its maker may have been killed first
	}
	if err := vfs.Close(f, err); err != nil {
		return false, err
	}
	_, found := inspect((*sector)(r.buf), number, 0)
	if found == current {
		return false, r.lost()
	}
	return found == unwritten, nil
}

// tidy blanks the torn tail, so that it cannot join later records and revive.
func (r *recovery) tidy(unwanted []int64) error {
	clear(r.buf[:vfs.BlockBytes])
	for _, off := range r.leftover {
		if _, err := r.file.WriteAt(r.buf[:vfs.BlockBytes], off); err != nil {
			return err
		}
	}
	if len(r.leftover) > 0 {
		if err := r.file.Sync(); err != nil {
			return err
		}
	}
	r.synced = r.off
	// A killed process may have left unsynced names: spares, and whatever made
	// the old segments needless.
	if err := r.segments.FS.SyncDir(r.segments.Dir); err != nil {
		return err
	}
	for _, number := range unwanted {
		if err := r.segments.FS.Remove(r.segments.path(number)); err != nil {
			return err
		}
	}
	return nil
}
