package wal

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/millrace-mq/millrace/internal/vfs"
)

const (
	formatVersion = 1

	// Offsets within a sector.
	segmentAt  = 500
	syncedAt   = 504
	firstAt    = 506
	versionAt  = 507
	checksumAt = 508

	dataBytes   = segmentAt
	headerBytes = 24 // term, index and length, at the start of a record
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type sector = [vfs.SectorBytes]byte

// trailer is what a sector says about itself.
type trailer struct {
	segment uint32 // low bits of the segment's number
	synced  int64  // how much of the segment was durable when this was written
	first   bool   // a record starts here
}

// seal completes s for writing at off in its segment.
func (t trailer) seal(s *sector, off int64) {
	binary.LittleEndian.PutUint32(s[segmentAt:], t.segment)
	binary.LittleEndian.PutUint16(s[syncedAt:], uint16(t.synced/vfs.BlockBytes))
	s[firstAt], s[versionAt] = 0, formatVersion
	if t.first {
		s[firstAt] = 1
	}
	binary.LittleEndian.PutUint32(s[checksumAt:], checksum(s, off))
}

// checksum is seeded with the offset, which catches a misdirected write.
func checksum(s *sector, off int64) uint32 {
	return crc32.Update(uint32(off), castagnoli, s[:checksumAt])
}

type condition uint8

const (
	current   condition = iota // written for this segment
	unwritten                  // blank, or left from the file's last use
	damaged                    // no write, whole or torn, could have left this
)

// inspect classifies s, found at off in the given segment.
func inspect(s *sector, segment, off int64) (trailer, condition) {
	if s[versionAt] == 0 && *s == (sector{}) {
		return trailer{}, unwritten
	}
	if s[versionAt] != formatVersion || binary.LittleEndian.Uint32(s[checksumAt:]) != checksum(s, off) {
		return trailer{}, damaged
	}
	t := trailer{
		segment: binary.LittleEndian.Uint32(s[segmentAt:]),
		synced:  int64(binary.LittleEndian.Uint16(s[syncedAt:])) * vfs.BlockBytes,
		first:   s[firstAt] == 1,
	}
	if t.segment != uint32(segment) {
		return trailer{}, unwritten
	}
	return t, current
}
