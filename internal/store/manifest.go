package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/wal"
)

const (
	manifestName      = "manifest"
	nextManifestName  = "manifest.next"
	firstManifestName = "manifest.first"

	// formatVersion covers every file in the folder, and the effects in them.
	formatVersion = 1
	// The first line of a manifest gives the version and a checksum of the rest.
	manifestHeader = "millrace data folder, format %d, crc32c %08x"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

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

func (m manifest) encode() []byte {
	body, _ := json.Marshal(m) // plain numbers cannot fail
	body = append(body, '\n')
	return fmt.Appendf(nil, manifestHeader+"\n%s", formatVersion, crc32.Checksum(body, castagnoli), body)
}

func decodeManifest(path string, data []byte) (m manifest, err error) {
	header, body, _ := bytes.Cut(data, []byte("\n"))
	var version, sum uint32
	if _, err := fmt.Sscanf(string(header), manifestHeader, &version, &sum); err != nil {
		return m, vfs.Damaged(path, 0, "it is not a millrace manifest")
	}
	if version != formatVersion {
		return m, fmt.Errorf("%s has format version %d; this millrace reads version %d", path, version, formatVersion)
	}
	if sum != crc32.Checksum(body, castagnoli) {
		err = errors.New("the checksum does not match")
	} else if err = json.Unmarshal(body, &m); err == nil {
		err = m.validate()
	}
	if err != nil {
		return m, vfs.Damaged(path, int64(len(header)+1), "%v", err)
	}
	return m, nil
}

func (s *Store) readManifest() (manifest, error) {
	data, err := vfs.ReadFile(s.fs, s.path(manifestName))
	if err != nil {
		return manifest{}, err
	}
	return decodeManifest(s.path(manifestName), data)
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

// publish durably replaces the manifest. After a failure, a restart may find
// either one.
func (s *Store) publish(m manifest) error {
	if err := s.stage(m); err != nil {
		return err
	}
	return s.install(nextManifestName, m)
}

func (s *Store) stage(m manifest) error {
	return vfs.WriteFile(s.fs, s.path(nextManifestName), m.encode())
}

func (s *Store) install(name string, m manifest) error {
	if err := s.fs.Rename(s.path(name), s.path(manifestName)); err != nil {
		return err
	}
	if err := s.fs.SyncDir(s.dir); err != nil {
		return err
	}
	s.adopt(m)
	return nil
}

func (s *Store) adopt(m manifest) {
	s.manifest = m
	var chain Chain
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
