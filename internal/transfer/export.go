package transfer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/rdb/aof"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// Temporary returns where [Replace] writes the file for path until it is whole.
func Temporary(path string) string {
	return filepath.Join(filepath.Dir(path), "temp-"+filepath.Base(path))
}

// Replace durably puts what write writes at path, or leaves the old file.
func Replace(fsys vfs.FS, path string, write func(io.Writer) error) error {
	temporary := Temporary(path)
	w, err := vfs.NewWriter(fsys, temporary)
	if err != nil {
		return err
	}
	if err := w.Finish(write(w)); err != nil {
		return err
	}
	return vfs.Install(fsys, temporary, path)
}

// Export writes f into dir, which must be new or empty, both as an RDB file and
// as the base of an append-only file: Redis reads only the one that its setting
// appendonly picks, and starts empty without it.
func (f File) Export(fsys vfs.FS, dir string, names config.Saving) (r Report, err error) {
	if present, err := fsys.List(dir); len(present) > 0 {
		return r, fmt.Errorf("%s is not empty", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	features, err := f.features()
	if err == nil {
		r, err = f.report(features)
	}
	if err != nil {
		return r, err
	}
	inner, base := filepath.Join(dir, names.AppendDirname), names.AppendFilename+".1.base.rdb"
	if err := fsys.MkdirAll(inner); err != nil {
		return r, err
	}
	return r, Replace(fsys, filepath.Join(inner, names.AppendFilename+".manifest"), func(manifest io.Writer) error {
		if _, err := manifest.Write(aof.Manifest(base)); err != nil {
			return err
		}
		return Replace(fsys, filepath.Join(inner, base), func(appended io.Writer) error {
			return Replace(fsys, filepath.Join(dir, names.DBFilename), func(dump io.Writer) error {
				return f.write(io.MultiWriter(appended, dump), features)
			})
		})
	})
}
