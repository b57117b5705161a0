package wal

import (
	"errors"
	"io"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// Inspection is a log as far as it is sound.
type Inspection struct {
	// Log holds the records before any damage. It can only be read.
	*Log
	// Broken is set if damage, and not the log's end, comes after those.
	Broken bool
	// LastSeen is the index of the last record to start in a sound sector.
	LastSeen uint64
}

// Inspect is [Open] for a log that may be damaged. It changes no file, and
// reports the damage in all of them, spares too.
func Inspect(o Options, from Mark, reach int64, report func(error)) (*Inspection, error) {
	numbers, err := Segments.List(o.FS, o.Dir)
	if err != nil {
		return nil, err
	}
	s := survey{segments: &segments{Options: o}, report: report, from: from.Position, reported: map[string]bool{}}
	s.run(numbers)

	o.FS = untouched{o.FS, o.SegmentBytes}
	r := recovery{Log: newLog(o, from), apply: func(Record) error { return nil }}
	err = r.run(from.Position, reach)
	if damage, ok := errors.AsType[*vfs.DamageError](err); err != nil && (!ok || !s.reported[damage.Path]) {
		report(err)
	}
	if r.file != nil {
		_ = r.file.Close() // it was only read
	}
	return &Inspection{r.Log, err != nil, s.lastSeen}, nil
}

// A survey looks at each sector by itself, so that damage hides no other.
type survey struct {
	*segments
	report   func(error)
	reported map[string]bool
	from     int64
	lastSeen uint64
}

func (s *survey) run(numbers []int64) {
	buf, next := vfs.AlignedBuffer(readBytes), s.from/s.SegmentBytes
	for _, number := range numbers {
		if number < next {
			continue
		}
		inUse, err := s.scan(number, buf)
		s.note(number, err)
		// A crash may leave gaps among the spares, but not before a file in use.
		for ; inUse && next <= number; next++ {
			if f, err := vfs.OpenSized(s.FS, s.path(next), vfs.Read, s.SegmentBytes); err == nil {
				_ = f.Close() // it was only opened
			} else if !s.reported[s.path(next)] {
				s.note(next, err)
			}
		}
	}
}

func (s *survey) note(number int64, err error) {
	if err != nil {
		s.reported[s.path(number)] = true
		s.report(err)
	}
}

// scan reports each run of damaged sectors, and returns whether any sector
// was written for this segment.
func (s *survey) scan(number int64, buf []byte) (inUse bool, err error) {
	path := s.path(number)
	f, err := s.FS.Open(path, vfs.Read)
	if err != nil {
		return false, err
	}
	defer func() { err = vfs.Close(f, err) }()
	size, err := f.Size()
	if err != nil || size == 0 { // as a crash leaves a spare that is being made
		return false, err
	}
	end, bad := min(size, s.SegmentBytes)/vfs.SectorBytes*vfs.SectorBytes, int64(0)
	endRun := func(off int64) {
		if bad > 0 {
			s.note(number, vfs.Damaged(path, off-bad, "the checksum does not match, for %d bytes", bad))
		}
		bad = 0
	}
	for off := int64(0); off < end; off += vfs.SectorBytes {
		if off%readBytes == 0 {
			if _, err := f.ReadAt(buf[:min(readBytes, end-off)], off); err != nil {
				endRun(off)
				return inUse, err
			}
		}
		data := (*sector)(buf[off%readBytes:])
		t, found := inspect(data, number, off)
		if found == damaged {
			bad += vfs.SectorBytes
			continue
		}
		endRun(off)
		if inUse = inUse || found == current; t.first && number*s.SegmentBytes+off >= s.from {
			s.lastSeen = indexOf(data[:])
		}
	}
	endRun(end)
	return inUse, vfs.CheckSize(path, size, s.SegmentBytes)
}

// untouched is a disk on which recovery changes nothing, and gets as far into a
// shortened segment as that goes.
type untouched struct {
	vfs.FS
	segmentBytes int64
}

func (untouched) Remove(string) error  { return nil }
func (untouched) SyncDir(string) error { return nil }

func (u untouched) Open(name string, _ vfs.Mode) (vfs.File, error) {
	f, err := u.FS.Open(name, vfs.Read)
	return untouchedFile{f, u.segmentBytes}, err
}

type untouchedFile struct {
	vfs.File
	size int64
}

func (untouchedFile) WriteAt(b []byte, _ int64) (int, error) { return len(b), nil }
func (untouchedFile) Sync() error                            { return nil }
func (f untouchedFile) Size() (int64, error)                 { return f.size, nil }

// ReadAt shows what has been cut off as damage, since zeros would pass for the log's end.
func (f untouchedFile) ReadAt(b []byte, off int64) (int, error) {
	n, err := f.File.ReadAt(b, off)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	for i := n; i < len(b); i++ {
		b[i] = 0xff
	}
	return len(b), nil
}
