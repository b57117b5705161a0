package store

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/wal"
)

// A checkpoint file is a run of pieces, each
//
//	length (8) | CRC-32C (4) | effects
const checkpoints vfs.Series = "checkpoint"

const pieceHeaderBytes = 12

// pieceChecksum is seeded with the piece's place, so that one from elsewhere
// does not pass.
func pieceChecksum(number, off int64, effects []byte) uint32 {
	return crc32.Update(uint32(number<<20^off), castagnoli, effects)
}

// A Dump emits data in pieces, whose bytes it may reuse. It returns every chunk
// file that the data needs, synced.
type Dump func(emit func(effects []byte) error) ([]chunk.File, error)

// Point is the moment that a checkpoint stands for.
type Point struct {
	// Mark is a synced place in the log.
	wal.Mark
	// Cluster is JSON that is kept with the checkpoint, and nil on a single node.
	Cluster []byte
}

// Checkpoint saves the data as of a point: all of it, or as a delta, which is
// applied after the last checkpoint to have succeeded. After a failure nothing
// is lost, and a later checkpoint may succeed.
func (s *Store) Checkpoint(at Point, delta bool, dump Dump) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastFile++
	f, chunks, err := s.writeCheckpoint(s.lastFile, dump)
	if err != nil {
		return err
	}
	m := s.manifest
	if !delta {
		m.Checkpoints = nil
	}
	m.Start, m.Cluster, m.Chunks, m.Checkpoints = at.Mark, at.Cluster, chunks, append(slices.Clip(m.Checkpoints), f)
	if err = s.fs.SyncDir(s.dir); err == nil {
		err = stage(s.fs, s.path(nextManifestName), m)
	}
	if err != nil {
		// No manifest can come to name the file, and each retry would add another.
		_ = s.fs.Remove(s.path(checkpoints.Name(f.Number)))
		return err
	}
	return s.install(nextManifestName, m)
}

// Reclaim cuts the log after a record, or at the checkpoint if that is earlier,
// and removes superseded checkpoints.
func (s *Store) Reclaim(index uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.log.Cut(min(index, s.manifest.Start.Index)); err != nil {
		return err
	}
	return s.sweep()
}

// Chain describes the checkpoint's files: a base, and deltas on top of it.
type Chain struct {
	Start                 wal.Mark
	BaseBytes, DeltaBytes int64
	Deltas                int
}

// Bytes returns their total size.
func (c Chain) Bytes() int64 { return c.BaseBytes + c.DeltaBytes }

func (s *Store) writeCheckpoint(number int64, dump Dump) (file, []chunk.File, error) {
	w, err := vfs.NewWriter(s.fs, s.path(checkpoints.Name(number)))
	if err != nil {
		return file{}, nil, err
	}
	var header [pieceHeaderBytes]byte
	chunks, err := dump(func(effects []byte) error {
		binary.LittleEndian.PutUint64(header[:], uint64(len(effects)))
		binary.LittleEndian.PutUint32(header[8:], pieceChecksum(number, w.Len(), effects))
		if _, err := w.Write(header[:]); err != nil {
			return err
		}
		_, err := w.Write(effects)
		return err
	})
	return file{number, w.Len()}, chunks, w.Finish(err)
}

// Reload reads the checkpoint again, as Open did.
func (s *Store) Reload(apply func([]byte) error, restored func([]chunk.File) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.load(s.manifest, apply, restored)
}

func (s *Store) load(m manifest, apply func([]byte) error, restored func([]chunk.File) error) error {
	for _, f := range m.Checkpoints {
		err := s.readPieces(f, func(p Piece) error {
			if !p.Sound {
				return p.damage()
			}
			if err := apply(p.Effects); err != nil {
				return fmt.Errorf("%s at offset %d: %w", p.Path, p.Offset, err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if restored == nil {
		return nil
	}
	return restored(m.Chunks)
}

// Piece is a part of a checkpoint file.
type Piece struct {
	Path   string
	Offset int64
	// Effects is valid until the next piece is read.
	Effects []byte
	// Sound is set if the checksum matches.
	Sound bool
	// Delta is set by an inspection if the file builds on an earlier one.
	Delta bool
}

func (p Piece) end() int64 { return p.Offset + pieceHeaderBytes + int64(len(p.Effects)) }

func (p Piece) damage() error { return vfs.Damaged(p.Path, p.Offset, "the checksum does not match") }

// readPieces visits the pieces of a file, for as long as they can be told apart.
func (s *Store) readPieces(c file, visit func(Piece) error) (err error) {
	p := Piece{Path: s.path(checkpoints.Name(c.Number))}
	f, err := s.fs.Open(p.Path, vfs.Read)
	if errors.Is(err, fs.ErrNotExist) {
		return vfs.Damaged(p.Path, 0, "the file is missing")
	} else if err != nil {
		return err
	}
	defer func() { err = vfs.Close(f, err) }()
	size, err := f.Size()
	if err != nil {
		return err
	}
	end, wrongSize := min(size, c.Bytes), vfs.CheckSize(p.Path, size, c.Bytes)
	r := bufio.NewReaderSize(io.NewSectionReader(f, 0, end), 64<<10)
	var header [pieceHeaderBytes]byte
	for ; p.Offset < end; p.Offset = p.end() {
		room := end - p.Offset - pieceHeaderBytes
		if _, err := io.ReadFull(r, header[:]); err != nil && room >= 0 {
			return err
		}
		length := int64(binary.LittleEndian.Uint64(header[:]))
		if length < 0 || length > room {
			return cmp.Or(wrongSize, vfs.Damaged(p.Path, p.Offset, "a piece runs past the end of the file"))
		}
		p.Effects = slices.Grow(p.Effects[:0], int(length))[:length]
		if _, err := io.ReadFull(r, p.Effects); err != nil {
			return err
		}
		p.Sound = binary.LittleEndian.Uint32(header[8:]) == pieceChecksum(c.Number, p.Offset, p.Effects)
		if !p.Sound && length == 0 { // blanked, so the next piece could be anywhere
			return p.damage()
		}
		if err := visit(p); err != nil {
			return err
		}
	}
	return wrongSize
}
