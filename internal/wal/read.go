package wal

import (
	"errors"
	"slices"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// ErrNoRecord is returned for a record that has been cut, or is yet to come.
var ErrNoRecord = errors.New("the log has no such record")

// Read returns at least the record at index, and perhaps those after it that
// come before limit. The caller sees to it that they are not cut meanwhile.
func (l *Log) Read(index, limit uint64) (records []Record, err error) {
	start, end := l.run(index, limit, readBytes)
	if start == end {
		return nil, ErrNoRecord
	}
	size, buf := l.segments.SegmentBytes, vfs.AlignedBuffer(int(min(readBytes, end-start)))
	var record assembly
	for start < end {
		number, off := start/size, start%size
		blocks := buf[:min(int64(len(buf)), end-start, size-off)]
		if err := l.segments.read(number, off, blocks); err != nil {
			return nil, err
		}
		for block := range slices.Chunk(blocks, vfs.BlockBytes) {
			if record.add(block, record.missing == 0); record.missing == 0 {
				records, record = append(records, record.Record), assembly{}
			}
		}
		start += int64(len(blocks))
	}
	return records, nil
}

// read fills blocks from a part of a segment that has been written, and checks them.
func (s *segments) read(number, off int64, blocks []byte) error {
	f, err := vfs.OpenSized(s.FS, s.path(number), vfs.Read|vfs.Direct, s.SegmentBytes)
	if err != nil {
		return err
	}
	_, err = f.ReadAt(blocks, off)
	for at := int64(0); err == nil && at < int64(len(blocks)); at += vfs.SectorBytes {
		if _, found := inspect((*sector)(blocks[at:]), number, off+at); found != current {
			err = vfs.Damaged(s.path(number), off+at, "the checksum does not match")
		}
	}
	return vfs.Close(f, err)
}
