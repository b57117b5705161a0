package check

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/transfer"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// checkDumps reads the RDB files among names. It returns how many there are or
// should be, and the keys in the largest.
func checkDumps(fsys vfs.FS, dir string, names []string, r *Report) (dumps, keys int) {
	for _, name := range names {
		saved, noted := strings.CutSuffix(name, transfer.SavedSuffix)
		switch path := filepath.Join(dir, saved); {
		case noted && !slices.Contains(names, saved):
			dumps++
			r.damaged(transfer.MissingDump(path))
		case strings.HasPrefix(name, "temp-"), filepath.Ext(name) != ".rdb" && !slices.Contains(names, name+transfer.SavedSuffix):
		default:
			dumps++
			var count keyCounter
			if err := readDump(fsys, path, &count); err != nil {
				r.damaged(fmt.Errorf("%s: %w", path, err))
			}
			keys = max(keys, int(count))
		}
	}
	return dumps, keys
}

func readDump(fsys vfs.FS, path string, sink rdb.Sink) error {
	f, err := fsys.Open(path, vfs.Read)
	if err != nil {
		return err
	}
	size, err := f.Size()
	if err == nil {
		_, err = rdb.Read(io.NewSectionReader(f, 0, size), sink)
	}
	return vfs.Close(f, err)
}

// keyCounter is an [rdb.Sink] that keeps nothing.
type keyCounter int

func (n *keyCounter) Key(rdb.Key) error          { *n++; return nil }
func (*keyCounter) Aux(_, _ []byte) error        { return nil }
func (*keyCounter) Function([]byte) error        { return nil }
func (*keyCounter) Element(rdb.Element) error    { return nil }
func (*keyCounter) Entry(rdb.ID, [][]byte) error { return nil }
func (*keyCounter) Stream(*rdb.Stream) error     { return nil }
