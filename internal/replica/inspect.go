package replica

import (
	"errors"
	"io/fs"

	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/wal"
)

// EffectsOf returns what a record of a cluster's log does to the keyspace.
func EffectsOf(r wal.Record) []byte { return effectsOf(entryOf(r)) }

// Committed reads the state file in a stopped node's folder, and returns an
// entry that the log must reach.
func Committed(fsys vfs.FS, dir string) (uint64, error) {
	f := stateFile{fs: fsys, dir: dir}
	err := f.load()
	if errors.Is(err, fs.ErrNotExist) {
		err = vfs.Damaged(f.path(), 0, "the file is missing")
	}
	return f.read().Commit, err
}
