// Package wal stores committed transactions in order.
//
// The log is a run of numbered segment files of one fixed size. A record
// starts on a 4 KiB block and flows through as many sectors, and segments, as
// it needs:
//
//	record: term (8) | index (8) | length (7) | kind (1) | payload | zeros to the block's end
//	sector: record bytes (500) | segment (4) | synced (2) | first (1) | version (1) | CRC-32C (4)
//
// A disk writes a sector whole or not at all, so after a crash each one is
// new, blank, or valid with an older segment number. Anything else is damage.
//
// Invariants:
//   - A record is replayed whole or not at all.
//   - Record indexes rise by one, across segments too. Only a record with a term
//     may go back, and it supersedes those at and above its index.
//   - Once Sync returns nil, every appended record survives power loss.
//   - A block that holds synced data is never written again.
//   - A segment's successor exists before it fills, and is not written until it
//     is synced. So only one segment can be torn, and none can vanish unseen.
//   - A failed write or sync is final. The kernel may have dropped the dirty
//     pages, so a retry could report false success.
package wal

import (
	"errors"
	"fmt"

	"github.com/millrace-mq/millrace/internal/vfs"
)

const (
	// MaxSegmentBytes is the largest segment that a sector's trailer can address.
	MaxSegmentBytes = 1 << 16 * vfs.BlockBytes

	maxWriteBytes = 2 << 20

	// Syncing newly allocated blocks costs a file system journal commit, which
	// doubles the time of a small write. So a small write into a hole carries
	// zeros for those that follow. Large writes amortize the commit themselves.
	smallWriteBytes = 64 << 10
	aheadBytes      = 1 << 20
)

// Options describe a log.
type Options struct {
	FS  vfs.FS
	Dir string
	// SegmentBytes is a multiple of vfs.BlockBytes, fixed for the log's life.
	SegmentBytes int64
	// SpareSegments is how many used segments are kept for reuse.
	SpareSegments int64
	// MakeRoom, if set, is called when a write finds the disk full.
	MakeRoom func()
}

// Record is one batch of transactions.
type Record struct {
	Term, Index uint64
	// Kind is the caller's to use.
	Kind    byte
	Payload []byte
}

// Mark is the place in the log just after a record.
type Mark struct {
	Index, Term uint64
	// Position counts bytes from the start of segment zero.
	Position int64
}

// Log is an open log. Append, Sync, Tail and Close belong to one goroutine; the
// other methods may run beside them.
type Log struct {
	segments *segments
	buf      []byte
	err      error // the first failure

	file      vfs.File // the segment being written
	number    int64
	off       int64 // where the next block goes
	synced    int64
	allocated int64 // the file has no holes before here

	places
}

func newLog(o Options, from Mark) *Log {
	return &Log{
		segments: &segments{Options: o, oldest: from.Position / o.SegmentBytes, newest: -1},
		buf:      vfs.AlignedBuffer(int(min(maxWriteBytes, o.SegmentBytes))),
		places:   places{cut: from},
	}
}

// Create starts an empty log, which can be reopened from the zero Mark.
func Create(o Options) (*Log, error) {
	l := newLog(o, Mark{})
	if err := l.segments.ensure(0); err != nil {
		return nil, err
	}
	if err := l.enter(0, 0); err != nil {
		return nil, err
	}
	return l, nil
}

// Prepare readies so many segments after the one being written, before any Append.
func (l *Log) Prepare(segments int64) (err error) {
	for i := int64(1); i <= segments && err == nil; i++ {
		err = l.segments.prepare(l.number+i, l.buf)
	}
	return err
}

// Append writes r, which must follow or supersede a record, without syncing it.
func (l *Log) Append(r Record) error {
	if l.err != nil {
		return l.err
	}
	if !l.accepts(r) {
		panic(fmt.Sprintf("wal: record %d appended after %d", r.Index, l.End().Index))
	}
	start, rest := l.position(), r.Payload
	for first := true; first || len(rest) > 0; first = false {
		buf := l.buf[:min(int64(len(l.buf)), l.segments.SegmentBytes-l.off)]
		n := 0
		for ; n < len(buf) && (n == 0 || len(rest) > 0 || n%vfs.BlockBytes != 0); n += vfs.SectorBytes {
			s := (*sector)(buf[n:])
			t := trailer{segment: uint32(l.number), synced: l.synced, first: first && n == 0}
			data := s[:dataBytes]
			if t.first {
				putHeader(data, r)
				data = data[headerBytes:]
			}
			copied := copy(data, rest)
			clear(data[copied:])
			rest = rest[copied:]
			t.seal(s, l.off+int64(n))
		}
		if l.err = l.write(int64(n)); l.err != nil {
			return l.err
		}
	}
	l.add(r, start, l.position())
	return nil
}

func (l *Log) position() int64 { return l.number*l.segments.SegmentBytes + l.off }

// write puts the first n bytes of the buffer at the end of the log.
func (l *Log) write(n int64) error {
	full := l.off+n == l.segments.SegmentBytes
	if full {
		if err := l.segments.ensure(l.number + 1); err != nil {
			return err
		}
	}
	padded := n
	if l.off+n > l.allocated && n <= smallWriteBytes && l.segments.hasRoom(4*aheadBytes) {
		padded = min(aheadBytes, l.segments.SegmentBytes-l.off)
		clear(l.buf[n:padded])
	}
	_, err := l.file.WriteAt(l.buf[:padded], l.off)
	if vfs.IsFull(err) && l.segments.MakeRoom != nil {
		// Unlike a failed sync this is safe to retry, as all of it is written anew.
		l.segments.MakeRoom()
		padded = n
		_, err = l.file.WriteAt(l.buf[:n], l.off)
	}
	if err != nil {
		return err
	}
	l.allocated = max(l.allocated, l.off+padded)
	l.off += n
	if !full {
		return nil
	}
	if err := l.Sync(); err != nil {
		return err
	}
	return l.enter(l.number+1, 0)
}

// enter moves to off in a segment, whose earlier bytes the caller sees synced.
func (l *Log) enter(number, off int64) error {
	f, used, err := l.segments.open(number, l.buf)
	if err != nil {
		return err
	}
	old := l.file
	l.file, l.number, l.off, l.synced, l.allocated = f, number, off, off, 0
	if used {
		l.allocated = l.segments.SegmentBytes
	}
	if old == nil {
		return nil
	}
	return old.Close()
}

// Sync makes every appended record durable.
func (l *Log) Sync() error {
	if l.err == nil && l.synced < l.off {
		l.err = l.file.Sync()
		l.synced = l.off
	}
	return l.err
}

// Cut gives up the records through index. No later Open may start from before
// there. Calls must not overlap.
func (l *Log) Cut(index uint64) error {
	size := l.segments.SegmentBytes
	return l.segments.release(l.forget(index).Position/size, l.End().Position/size)
}

// Tail returns a mark at which the log could go on from another history's record.
func (l *Log) Tail(index, term uint64) Mark { return Mark{index, term, l.position()} }

// Close syncs and closes the log.
func (l *Log) Close() error {
	err := l.Sync()
	l.err = errors.New("the log is closed")
	if closeErr := l.file.Close(); err == nil {
		err = closeErr
	}
	return err
}
