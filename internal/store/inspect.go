package store

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/wal"
)

// Inspection reads a folder that may be damaged, and changes nothing in it.
type Inspection struct {
	store  *Store
	report func(error)
}

// Inspect starts on a folder that [Exists]. Damage goes to report, now and
// later. It returns nil if neither the manifest nor its copy can be read.
func Inspect(fsys vfs.FS, dir string, report func(error)) (*Inspection, error) {
	s := &Store{fs: fsys, dir: dir}
	own, err := s.readManifest(manifestName)
	if errors.Is(err, fs.ErrNotExist) {
		if err = s.checkUnused(); err == nil {
			return nil, errors.New(dir + " holds no data: its first start was interrupted")
		}
	}
	copied, errCopy := s.readManifest(copiedManifestName)
	switch _, damaged := errors.AsType[*vfs.DamageError](err); {
	case err == nil:
		s.manifest = own
	case errCopy == nil: // so even a wrong version is damage
		s.manifest = copied
		report(err)
	case damaged:
		report(err)
		s = nil
	default:
		return nil, err
	}
	if errCopy != nil && !errors.Is(errCopy, fs.ErrNotExist) {
		report(errCopy)
	}
	if s == nil {
		return nil, nil
	}
	return &Inspection{s, report}, nil
}

// Clustered reports whether the folder is that of a cluster's node.
func (in *Inspection) Clustered() bool { return in.store.manifest.Cluster != nil }

// Chunks returns the chunk files that the checkpoint needs.
func (in *Inspection) Chunks() []chunk.File { return in.store.manifest.Chunks }

// Checkpoint visits the checkpoint's pieces, damaged ones too. A piece that is
// neither sound nor has effects stands for the rest of its file.
func (in *Inspection) Checkpoint(visit func(Piece)) {
	for i, c := range in.store.manifest.Checkpoints {
		next := Piece{Path: in.store.path(checkpoints.Name(c.Number)), Delta: i > 0}
		err := in.store.readPieces(c, func(p Piece) error {
			if !p.Sound {
				in.report(p.damage())
			}
			p.Delta = next.Delta
			visit(p)
			next.Offset = p.end()
			return nil
		})
		if err != nil {
			if in.report(err); next.Offset < c.Bytes {
				visit(next)
			}
		}
	}
}

// Log returns the log since the checkpoint.
func (in *Inspection) Log() (*wal.Inspection, error) {
	s := in.store
	return wal.Inspect(wal.Options{FS: s.fs, Dir: s.dir, SegmentBytes: s.manifest.SegmentBytes}, s.manifest.Start, s.manifest.Synced, in.report)
}

// Rebuild makes the empty folder dir a single node's, with dump as its
// checkpoint. The manifest comes last, so an unfinished folder is refused.
func (in *Inspection) Rebuild(dir string, dump Dump) (err error) {
	s := &Store{fs: in.store.fs, dir: dir, manifest: manifest{SegmentBytes: in.store.manifest.SegmentBytes}}
	if s.lock, err = Lock(s.fs, dir); err != nil {
		return err
	}
	if s.log, err = wal.Create(wal.Options{FS: s.fs, Dir: dir, SegmentBytes: s.manifest.SegmentBytes}); err != nil {
		return vfs.Close(s.lock, err)
	}
	return cmp.Or(s.Checkpoint(Point{}, false, dump), s.Close())
}
