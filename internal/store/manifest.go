package store

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/wal"
)

const (
	manifestName      = "manifest"
	nextManifestName  = manifestName + nextSuffix
	firstManifestName = "manifest.first"
	// The copy is for repairs. A server never reads it, since a crash can leave it behind the times.
	copiedManifestName = "manifest.copy"
)

// manifest says which files make up the data.
type manifest struct {
	SegmentBytes int64
	// Start is the place in the log that the checkpoint stands for.
	Start wal.Mark
	// Synced is a position that the log is known to reach.
	Synced int64
	// Checkpoints are a base and its deltas, in order.
	Checkpoints []file
	Chunks      []chunk.File
	// Cluster is what a member of a cluster knows of it as of Start.
	Cluster json.RawMessage `json:",omitempty"`
}

type file struct{ Number, Bytes int64 }

func (m manifest) validate() error {
	if m.SegmentBytes <= 0 || m.SegmentBytes > wal.MaxSegmentBytes || m.SegmentBytes%vfs.BlockBytes != 0 {
		return fmt.Errorf("%d bytes is not a valid segment size", m.SegmentBytes)
	}
	if m.Start.Position < 0 || m.Start.Position%vfs.BlockBytes != 0 {
		return fmt.Errorf("%d is not a valid log position", m.Start.Position)
	}
	return nil
}

func (s *Store) readManifest(name string) (m manifest, err error) {
	path := s.path(name)
	if err := ReadSealed(s.fs, path, &m); err != nil {
		return m, err
	}
	if err := m.validate(); err != nil {
		return m, vfs.Damaged(path, 0, "%v", err)
	}
	return m, nil
}

// checkUnused refuses a folder that has data but no manifest.
func (s *Store) checkUnused() error {
	names, err := s.fs.List(s.dir)
	if err != nil || slices.Contains(names, firstManifestName) {
		return err
	}
	for _, series := range []vfs.Series{wal.Segments, checkpoints} {
		if numbers, err := series.List(s.fs, s.dir); err != nil {
			return err
		} else if len(numbers) > 0 {
			return vfs.Damaged(s.path(manifestName), 0, "the file is missing")
		}
	}
	return nil
}

// install durably replaces the manifest with m, which is staged under name. After
// a failure, a restart may find either one.
func (s *Store) install(name string, m manifest) error {
	if err := vfs.Install(s.fs, s.path(name), s.path(manifestName)); err != nil {
		return err
	}
	s.adopt(m)
	_ = WriteSealed(s.fs, s.path(copiedManifestName), m) // the data is safe without it
	return nil
}

func (s *Store) adopt(m manifest) {
	s.manifest = m
	chain := Chain{Start: m.Start}
	for i, f := range m.Checkpoints {
		if i == 0 {
			chain.BaseBytes = f.Bytes
		} else {
			chain.Deltas, chain.DeltaBytes = i, chain.DeltaBytes+f.Bytes
		}
		s.lastFile = max(s.lastFile, f.Number)
	}
	s.chain.Store(&chain)
}

// sweep removes the checkpoint files that the manifest does not name.
func (s *Store) sweep() error {
	numbers, err := checkpoints.List(s.fs, s.dir)
	if err != nil {
		return err
	}
	for _, number := range numbers {
		if !slices.ContainsFunc(s.manifest.Checkpoints, func(f file) bool { return f.Number == number }) {
			if err := s.fs.Remove(s.path(checkpoints.Name(number))); err != nil {
				return err
			}
		}
	}
	return nil
}
