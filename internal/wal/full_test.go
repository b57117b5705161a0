package wal

import (
	"syscall"
	"testing"

	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// crampedDisk creates no file while it has a refusal.
type crampedDisk struct {
	vfs.FS
	refusal error
}

func (d *crampedDisk) Open(name string, mode vfs.Mode) (vfs.File, error) {
	if mode&vfs.Create != 0 && d.refusal != nil {
		return nil, d.refusal
	}
	return d.FS.Open(name, mode)
}

func TestRoomIsMadeForANewSegment(t *testing.T) {
	for _, refusal := range []error{syscall.ENOSPC, syscall.EDQUOT} {
		disk := &crampedDisk{FS: memfs.New(1)}
		l, err := Create(Options{FS: disk, Dir: ".", SegmentBytes: vfs.BlockBytes, MakeRoom: func() { disk.refusal = nil }})
		must(t, err)
		disk.refusal = refusal
		must(t, l.Append(Record{Index: 1}))
	}
}
