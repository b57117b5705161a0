// Package hll reads and edits HyperLogLog sketches in Redis's string format.
//
// A sketch is a header and 16,384 registers, either dense (six bits each, low
// bits first) or sparse (run-length encoded):
//
//	"HYLL" | encoding | 3 unused bytes | cached count, 8 bytes little-endian | registers
//
// The top bit of the cached count marks it stale.
//
// Invariants:
//   - No function writes to a sketch. A change is returned as an [Edit], so
//     that the caller can log and undo just those bytes.
//   - Once [Valid] accepts a sketch, no content of it causes a panic.
package hll

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

const (
	indexBits     = 14
	registerCount = 1 << indexBits
	maxRank       = 64 - indexBits + 1

	magic       = "HYLL"
	encodingAt  = 4
	cacheAt     = 8
	staleAt     = 15
	staleBit    = 0x80
	headerBytes = 16

	dense  = 0
	sparse = 1
)

// ScratchBytes is room enough for any edit that does not turn a sketch dense.
const ScratchBytes = 24

var (
	// ErrInvalid reports a string that is not [Valid].
	ErrInvalid = errors.New("hll: not a sketch")
	// ErrCorrupt reports sparse runs that do not add up to the registers.
	ErrCorrupt = errors.New("hll: corrupt sketch")
)

// An Edit replaces sketch[From:To] with With.
type Edit struct {
	From, To int
	With     []byte
}

// New returns an empty sketch, with no cached count.
func New() []byte {
	s := make([]byte, headerBytes, headerBytes+2)
	copy(s, magic)
	s[encodingAt], s[staleAt] = sparse, staleBit
	return appendZeros(s, registerCount)
}

// Valid reports whether s has a sketch's header and, if dense, its length.
// Every other function requires that.
func Valid(s []byte) bool {
	if len(s) < headerBytes || string(s[:len(magic)]) != magic {
		return false
	}
	return s[encodingAt] == sparse || s[encodingAt] == dense && len(s) == DenseBytes
}

// Dense reports whether edits to s keep its length.
func Dense(s []byte) bool { return s[encodingAt] == dense }

// Add returns the edit that counts element in s, if it changes a register.
// The edit is built in scratch where it fits, and leaves the cached count to
// [Invalidate]. A sparse sketch that would outgrow maxSparseBytes turns dense.
func Add(s, element []byte, maxSparseBytes int, scratch []byte) (e Edit, changed bool, err error) {
	h := murmur(element)
	index := int(h % registerCount)
	rank := uint8(bits.TrailingZeros64(h>>indexBits|1<<(maxRank-1)) + 1)
	if Dense(s) {
		e, changed = raiseDense(s, index, rank, scratch)
		return e, changed, nil
	}
	if rank <= maxSparseRank {
		e, changed, err = raiseSparse(s, index, rank, scratch)
		if growth := len(e.With) - (e.To - e.From); growth <= 0 || len(s)+growth <= maxSparseBytes {
			return e, changed, err
		}
	}
	e, err = densify(s, index, rank)
	return e, err == nil, err
}

// densify returns the edit that makes s dense and raises one register.
func densify(s []byte, index int, rank uint8) (Edit, error) {
	var u Union
	if err := u.Merge(s); err != nil {
		return Edit{}, err
	}
	u.registers.raise(index, rank)
	u.dense = true
	return Edit{To: len(s), With: u.Encode(s, 0, allocate)}, nil
}

func allocate(length int) []byte {
	return make([]byte, length)
}

// Cached returns the count in the header of s, unless it is stale.
func Cached(s []byte) (count uint64, ok bool) {
	return binary.LittleEndian.Uint64(s[cacheAt:]), s[staleAt]&staleBit == 0
}

// Cache returns the edit that keeps count in a sketch's header.
func Cache(count uint64, scratch []byte) Edit {
	return Edit{cacheAt, headerBytes, binary.LittleEndian.AppendUint64(scratch[:0], count)}
}

// Invalidate returns the edit that marks the cached count of s stale.
func Invalidate(s, scratch []byte) Edit {
	return Edit{staleAt, headerBytes, append(scratch[:0], s[staleAt]|staleBit)}
}

// diff returns the shortest single edit that turns before into after.
func diff(before, after []byte) Edit {
	from, to := 0, len(before)
	for from < to && from < len(after) && before[from] == after[from] {
		from++
	}
	after = after[from:]
	for from < to && len(after) > 0 && before[to-1] == after[len(after)-1] {
		to, after = to-1, after[:len(after)-1]
	}
	return Edit{from, to, after}
}

// murmur is Austin Appleby's MurmurHash64A, with the seed that the format fixes.
func murmur(data []byte) uint64 {
	const seed, m, r = 0xadc83b19, 0xc6a4a7935bd1e995, 47
	h := seed ^ uint64(len(data))*m
	for ; len(data) >= 8; data = data[8:] {
		k := binary.LittleEndian.Uint64(data) * m
		h = (h ^ (k^k>>r)*m) * m
	}
	if len(data) > 0 {
		for i, b := range data {
			h ^= uint64(b) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>r) * m
	return h ^ h>>r
}
