// Package check verifies a data folder offline, and saves what it can of a
// damaged one.
//
// Invariants:
//   - The folder is only read.
//   - A folder that passes is one that a server opens, and can read all of.
//   - A repair keeps no byte that has failed a checksum, and names all that
//     it leaves out, or else says that it cannot.
package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/millrace-mq/millrace/internal/effect"
	"github.com/millrace-mq/millrace/internal/store"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// Report says what was found.
type Report struct {
	Damage []error
	// Lost says what a repair leaves out, one thing to a line.
	Lost []string
	// Unnamed says what may have become of keys that Lost does not name. It is
	// empty unless a checkpoint is damaged.
	Unnamed string
	// Unrepairable says why nothing can be saved, if that is so.
	Unrepairable string
	// Clustered is set for the folder of a cluster's node.
	Clustered bool
	// Keys is how many a server would have, after any repair.
	Keys int
	// Effects counts what the checkpoint and the log hold.
	Effects map[effect.Op]int
}

func (r *Report) damaged(err error) { r.Damage = append(r.Damage, err) }

func (r *Report) lose(format string, args ...any) {
	r.Lost = append(r.Lost, fmt.Sprintf(format, args...))
}

// Folder verifies dir, which no server may be using. Damage is not an error.
func Folder(fsys vfs.FS, dir string) (Report, error) { return run(fsys, dir, "") }

// Repair is [Folder] that also writes what it can save to newDir, which must be
// new or empty, as a single node's folder.
func Repair(fsys vfs.FS, dir, newDir string) (Report, error) {
	if names, err := fsys.List(newDir); len(names) > 0 {
		return Report{}, fmt.Errorf("%s is not empty: a repair needs a new folder", newDir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Report{}, err
	}
	return run(fsys, dir, newDir)
}

func run(fsys vfs.FS, dir, newDir string) (r Report, err error) {
	names, err := fsys.List(dir)
	if err != nil {
		return r, err
	}
	release, err := lock(fsys, dir, names)
	if err != nil {
		return r, err
	}
	defer release()
	var data *salvaged
	logged, err := store.Exists(fsys, dir)
	if logged {
		data, err = salvage(fsys, dir, &r)
	}
	if err != nil {
		return r, err
	}
	dumps, dumpedKeys := checkDumps(fsys, dir, names, &r)
	switch {
	case !logged && dumps == 0:
		return r, fmt.Errorf("%s holds no data that millrace wrote", dir)
	case !logged || data != nil && data.Tx.Vacated():
		r.Keys = dumpedKeys
		r.Unrepairable = "the data is in an RDB file, which has one checksum and is good whole or not at all"
	}
	if newDir == "" || r.Unrepairable != "" {
		return r, nil
	}
	return r, data.write(fsys, newDir)
}

// lock keeps servers out, unless the folder has no lock file or is read-only.
func lock(fsys vfs.FS, dir string, names []string) (release func(), err error) {
	var held io.Closer
	if slices.Contains(names, store.LockName) {
		held, err = fsys.Lock(filepath.Join(dir, store.LockName))
	}
	switch {
	case errors.Is(err, vfs.ErrLocked):
		return nil, fmt.Errorf("data folder %s is %w", dir, vfs.ErrLocked)
	case held == nil:
		return func() {}, nil
	}
	return func() { _ = held.Close() }, nil
}
