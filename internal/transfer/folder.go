package transfer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/rdb/aof"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/zeebo/xxh3"
)

// Folder is the files in Redis's formats that lie in a data folder.
type Folder struct {
	fs  vfs.FS
	cfg *config.Config

	dump *file // nil if there is none
	// appended holds all that is named like an append-only file or its manifest.
	appended []file
}

type file struct {
	name     string // within the data folder
	size     int64
	print    string
	modified time.Time // zero if the file system does not say
	head
}

// head is what an RDB file says before its first key.
type head struct {
	purpose Purpose
	created time.Time
	origin  []byte
}

// OpenFolder looks at what lies in cfg.Dir, which must exist.
func OpenFolder(fsys vfs.FS, cfg *config.Config) (*Folder, error) {
	f := &Folder{fs: fsys, cfg: cfg}
	inner, err := fsys.List(f.path(cfg.AppendDirname))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names := []string{cfg.DBFilename, cfg.AppendFilename}
	for _, name := range inner {
		if strings.HasPrefix(name, cfg.AppendFilename) || filepath.Ext(name) == ".manifest" && !strings.HasPrefix(name, "temp-") {
			names = append(names, filepath.Join(cfg.AppendDirname, name))
		}
	}
	for _, name := range names {
		switch found, err := f.inspect(name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case name == cfg.DBFilename:
			f.dump = &found
		default:
			f.appended = append(f.appended, found)
		}
	}
	return f, nil
}

func (f *Folder) path(name string) string { return filepath.Join(f.cfg.Dir, name) }

func (f *Folder) inspect(name string) (found file, err error) {
	r, err := f.fs.Open(f.path(name), vfs.Read)
	if err != nil {
		return found, err
	}
	defer func() { err = vfs.Close(r, err) }()
	found.name = name
	if found.size, err = r.Size(); err != nil {
		return found, err
	}
	if s, ok := r.(interface{ Stat() (fs.FileInfo, error) }); ok {
		info, err := s.Stat()
		if err != nil {
			return found, err
		}
		found.modified = info.ModTime()
	}
	// An RDB file has its time at the start and its checksum at the end, and the
	// others only grow. So the ends tell a change, and a copy is not one.
	const endBytes = 64 << 10
	n, sum := min(found.size, endBytes), xxh3.New()
	if _, err = io.Copy(sum, io.MultiReader(io.NewSectionReader(r, 0, n), io.NewSectionReader(r, found.size-n, n))); err != nil {
		return found, err
	}
	found.print = fmt.Sprintf("%q %d %016x\n", name, found.size, sum.Sum64())
	// If the file is not sound, loading it says so.
	_, _ = rdb.Read(io.NewSectionReader(r, 0, found.size), headReader{head: &found.head})
	return found, nil
}

// headReader is an [rdb.Sink] that stops at the first key.
type headReader struct {
	rdb.Sink
	*head
}

func (headReader) Key(rdb.Key) error     { return io.EOF }
func (headReader) Function([]byte) error { return nil }

func (h headReader) Aux(name, value []byte) error {
	switch string(name) {
	case auxPurpose:
		h.purpose = Purpose(value)
	case auxCreated:
		seconds, _ := strconv.ParseInt(string(value), 10, 64)
		h.created = time.Unix(seconds, 0)
	case auxMeta + metaOrigin:
		h.origin = slices.Clone(value)
	}
	return nil
}

// foreign returns the files that millrace does not keep up itself.
func (f *Folder) foreign() []file {
	if f.dump == nil || f.HasOwnDump() {
		return f.appended
	}
	return append([]file{*f.dump}, f.appended...)
}

// Empty reports whether there are no such files.
func (f *Folder) Empty() bool { return f.dump == nil && f.appended == nil }

// HasOwnDump reports whether the RDB file is one that millrace saved.
func (f *Folder) HasOwnDump() bool { return f.dump != nil && f.dump.purpose == Saved }

func (f *Folder) checkUnchanged(origin []byte) error {
	var changed []string
	for _, file := range f.foreign() {
		if !strings.Contains(string(origin), file.print) {
			changed = append(changed, file.name)
		}
	}
	if changed == nil {
		return nil
	}
	return fmt.Errorf("%s holds millrace's data, and also files of Redis's that are new or have changed since the import: %s. "+
		"To go on with millrace's data, move those files out of the folder. "+
		"To go on with Redis's, move all of its files to an empty folder and start there",
		f.cfg.Dir, strings.Join(changed, ", "))
}

// appendedInOrder returns the append-only files that hold the data, if any.
func (f *Folder) appendedInOrder() ([]file, error) {
	find := func(name string) int {
		return slices.IndexFunc(f.appended, func(file file) bool { return file.name == name })
	}
	manifest := filepath.Join(f.cfg.AppendDirname, f.cfg.AppendFilename+".manifest")
	if find(manifest) < 0 {
		// Before Redis 7 there is one file, beside the RDB file.
		if n := len(f.appended); n > 1 || n == 1 && find(f.cfg.AppendFilename) < 0 {
			return nil, fmt.Errorf("%s is there, but not %s: restore that file, or set appendfilename to what Redis used",
				f.path(f.appended[n-1].name), f.path(manifest))
		}
		return f.appended, nil
	}
	text, err := vfs.ReadFile(f.fs, f.path(manifest))
	if err != nil {
		return nil, err
	}
	names, err := aof.ParseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path(manifest), err)
	}
	files := make([]file, len(names))
	for i, name := range names {
		if files[i], err = f.inspect(filepath.Join(f.cfg.AppendDirname, name)); err != nil {
			return nil, fmt.Errorf("%s names a file that cannot be read: %w", f.path(manifest), err)
		}
	}
	return files, nil
}

// stale reports whether append-only files were left behind by a server that went
// on with the RDB file alone.
func (f *Folder) stale(appended []file) bool {
	if f.dump == nil {
		return false
	}
	last := appended[len(appended)-1]
	if last.purpose == Exported && len(appended) == 1 {
		return true // Redis would have added a file
	}
	// The time inside the file is in whole seconds, but survives a copy.
	dumped := f.dump.created.Add(time.Second)
	if f.dump.modified.Before(dumped) {
		dumped = f.dump.modified
	}
	if f.cfg.AppendOnly {
		// Redis would take the append-only files, so overrule it only in a clear case.
		dumped = dumped.Add(-time.Minute)
	}
	return !last.modified.IsZero() && dumped.After(last.modified)
}
