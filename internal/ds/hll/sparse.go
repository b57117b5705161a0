package hll

import (
	"encoding/binary"
	"slices"
)

// A sparse sketch is a sequence of runs of equal registers. Lengths and ranks
// are stored less one:
//
//	00llllll           up to 64 zeros
//	01llllll llllllll  up to 16,384 zeros
//	1rrrrrll           up to 4 registers of a rank up to 32
const (
	longZerosTag = 0x40
	rankTag      = 0x80

	maxShortZeros = 64
	maxRankRun    = 4
	maxSparseRank = 32
)

type run struct {
	rank         uint8
	length, size int // in registers; in bytes
}

// runAt decodes the run at s[at]. One that is cut short comes out too long to
// fit any sketch.
func runAt(s []byte, at int) run {
	switch b := s[at]; {
	case b >= rankTag:
		return run{b>>2&0x1f + 1, int(b&3) + 1, 1}
	case b < longZerosTag:
		return run{0, int(b) + 1, 1}
	case at+1 < len(s):
		return run{0, int(b&0x3f)<<8 + int(s[at+1]) + 1, 2}
	}
	return run{0, registerCount + 1, 1}
}

func rankRun(rank uint8, length int) byte { return rankTag | (rank-1)<<2 | byte(length-1) }

func appendZeros(s []byte, n int) []byte {
	switch {
	case n > maxShortZeros:
		return append(s, longZerosTag|byte((n-1)>>8), byte(n-1))
	case n > 0:
		return append(s, byte(n-1))
	}
	return s
}

// appendRuns encodes n registers of one rank.
func appendRuns(s []byte, rank uint8, n int) []byte {
	if rank == 0 {
		return appendZeros(s, n)
	}
	for ; n > 0; n -= maxRankRun {
		s = append(s, rankRun(rank, min(n, maxRankRun)))
	}
	return s
}

// approach skips runs, eight bytes at a time, on the way to a register. It
// returns the start of an earlier run, or of the first, and how many registers
// lie between the two.
func approach(s []byte, index int) (at, left int) {
	const ones = 0x0101010101010101
	at, left = headerBytes, index
	for next := at; next+8 <= len(s); {
		// Masks have the low bit of each byte that they pick.
		w := binary.LittleEndian.Uint64(s[next:])
		alike := w >> 6 &^ (w >> 7) & ones // long zeros, or second bytes that look so
		if alike&(alike<<8)&(alike<<16) != 0 {
			break // no encoder writes two long runs of zeros in a row
		}
		long := alike &^ (alike << 8)
		cut := long >> 56 // 1 if the last byte starts a run; it is left for the next round
		w, long = w<<(8*cut)>>(8*cut), long&^(1<<56)
		seconds := long << 8
		firsts := (uint64(ones) >> (8 * cut)) &^ seconds
		ranks := w >> 7 & firsts
		small := w & (seconds*0xff | ranks*3 | (firsts&^ranks&^long)*0x3f)
		length := sumBytes(small) + int(firsts*ones>>56) + int(w&(long*0x3f)*ones>>56)<<8
		if length > index {
			break
		}
		at, left = next, index
		next, index = next+8-int(cut), index-length
	}
	return at, left
}

func sumBytes(w uint64) int {
	const evens = 0x00ff00ff00ff00ff
	return int((w&evens + w>>8&evens) * 0x0001000100010001 >> 48)
}

// raiseSparse returns the edit that raises a register to rank, if it is lower.
func raiseSparse(s []byte, index int, rank uint8, scratch []byte) (e Edit, changed bool, err error) {
	at, index := approach(s, index)
	for previous := at; at < len(s); {
		r := runAt(s, at)
		if r.length > registerCount {
			break
		}
		if index >= r.length {
			index -= r.length
			previous, at = at, at+r.size
			continue
		}
		if r.rank >= rank {
			return Edit{}, false, nil
		}
		w := append(scratch[:0], s[previous:at]...)
		w = appendRuns(w, r.rank, index)
		w = appendRuns(w, rank, 1)
		w = appendRuns(w, r.rank, r.length-index-1)
		end := min(at+r.size+2*joinSteps, len(s))
		w = joinRuns(append(w, s[at+r.size:end]...))
		e = diff(s[previous:end], w)
		return Edit{previous + e.From, previous + e.To, e.With}, true, nil
	}
	return Edit{}, false, ErrCorrupt
}

// joinSteps is how far past a change Redis tidies runs. Going just as far
// keeps the bytes equal to its own.
const joinSteps = 5

// joinRuns joins neighbouring runs of one rank at the start of w.
func joinRuns(w []byte) []byte {
	for at, step := 0, 0; at+1 < len(w) && step < joinSteps; step++ {
		r := runAt(w, at)
		if r.rank > 0 {
			if next := runAt(w, at+1); next.rank == r.rank && r.length+next.length <= maxRankRun {
				w[at] = rankRun(r.rank, r.length+next.length)
				w = slices.Delete(w, at+1, at+2)
				continue
			}
		}
		at += r.size
	}
	return w
}

// walkSparse calls visit with each run of s that is not zero, and its first register.
func walkSparse(s []byte, visit func(index int, r run)) error {
	index := 0
	for at := headerBytes; at < len(s); {
		r := runAt(s, at)
		if index+r.length > registerCount {
			return ErrCorrupt
		}
		if r.rank > 0 {
			visit(index, r)
		}
		index, at = index+r.length, at+r.size
	}
	if index != registerCount {
		return ErrCorrupt
	}
	return nil
}

// appendSparse encodes registers, unless a rank is too high for that or s
// would outgrow maxBytes.
func appendSparse(s []byte, r *registers, maxBytes int) ([]byte, bool) {
	for from, to := 0, 0; from < registerCount; from = to {
		rank := r.get(from)
		for to < registerCount && r.get(to) == rank {
			if to++; rank == 0 {
				to = r.skipZeros(to)
			}
		}
		s = appendRuns(s, rank, to-from)
		if rank > maxSparseRank || len(s) > maxBytes {
			return s, false
		}
	}
	return s, true
}
