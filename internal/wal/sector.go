package wal

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/bulk"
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
	headerBytes = 24 // term, index, length and kind, at the start of a record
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

const lengthBits = 56

func putHeader(data []byte, r Record) {
	binary.LittleEndian.PutUint64(data, r.Term)
	binary.LittleEndian.PutUint64(data[8:], r.Index)
	binary.LittleEndian.PutUint64(data[16:], uint64(r.Kind)<<lengthBits|uint64(len(r.Payload)))
}

func indexOf(header []byte) uint64 { return binary.LittleEndian.Uint64(header[8:]) }

// An assembly puts a record together from sound blocks.
type assembly struct {
	Record
	missing uint64 // bytes of it yet to come
}

// add takes the next block, which begins a new record if it is a first one.
func (a *assembly) add(block []byte, first bool) {
	skip := 0
	if first {
		length := binary.LittleEndian.Uint64(block[16:])
		a.Record = Record{binary.LittleEndian.Uint64(block), indexOf(block), byte(length >> lengthBits), a.Payload[:0]}
		a.missing, skip = length&(1<<lengthBits-1), headerBytes
	}
	// Doubling, rather than trusting the length, keeps memory in step with the file.
	if have := len(a.Payload); uint64(cap(a.Payload)-have) < min(a.missing, vfs.BlockBytes) {
		a.Payload = bulk.Append(make([]byte, 0, have+int(min(a.missing, uint64(have+vfs.BlockBytes)))), a.Payload)
	}
	for s := range slices.Chunk(block, vfs.SectorBytes) {
		data := s[skip:dataBytes]
		data = data[:min(a.missing, uint64(len(data)))]
		a.Payload = append(a.Payload, data...)
		a.missing -= uint64(len(data))
		skip = 0
	}
}
