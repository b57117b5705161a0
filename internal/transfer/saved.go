package transfer

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// SavedSuffix names an empty file beside an RDB file that holds the only copy of
// the data. Without it, a folder that has lost that file would pass for a new one.
const SavedSuffix = ".saved"

// NoteSaved says that the data is in the RDB file at path, which is durable.
func NoteSaved(fsys vfs.FS, path string) error {
	if noted, err := isNoted(fsys, path); noted || err != nil {
		return err
	}
	if err := vfs.WriteFile(fsys, path+SavedSuffix, nil); err != nil {
		return err
	}
	return fsys.SyncDir(filepath.Dir(path))
}

// ForgetSaved says that the data is now elsewhere.
func ForgetSaved(fsys vfs.FS, path string) error {
	if noted, err := isNoted(fsys, path); !noted {
		return err
	}
	return fsys.Remove(path + SavedSuffix)
}

func isNoted(fsys vfs.FS, path string) (bool, error) {
	f, err := fsys.Open(path+SavedSuffix, vfs.Read)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, f.Close()
}

// MissingDump returns the error for an RDB file that was saved and is gone.
func MissingDump(path string) error {
	return vfs.Damaged(path, 0, "the file is missing (to start empty, remove %s too)", filepath.Base(path)+SavedSuffix)
}

// CheckNotLost refuses a folder whose data was in an RDB file that is gone.
func (f *Folder) CheckNotLost() error {
	path := f.path(f.cfg.DBFilename)
	noted, err := isNoted(f.fs, path)
	if noted && f.dump == nil {
		return MissingDump(path)
	}
	return err
}
