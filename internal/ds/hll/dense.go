package hll

import (
	"encoding/binary"
	"math/bits"
)

const (
	rankBits      = 6
	rankMask      = 1<<rankBits - 1
	registerBytes = registerCount * rankBits / 8

	// DenseBytes is the length of a dense sketch.
	DenseBytes = headerBytes + registerBytes
)

// registers is the body of a dense sketch.
type registers [registerBytes]byte

func registersOf(s []byte) *registers { return (*registers)(s[headerBytes:]) }

// locate returns the two bytes that hold a register, and its place in them.
func (r *registers) locate(index int) (at int, pair uint16, shift int) {
	bit := index * rankBits
	at = min(bit>>3, registerBytes-2) // the last register has no byte after it
	return at, binary.LittleEndian.Uint16(r[at:]), (bit - at*8) & 15
}

func (r *registers) get(index int) uint8 {
	_, pair, shift := r.locate(index)
	return uint8(pair >> shift & rankMask)
}

// skipZeros passes, eight at a time, some of the zeros that start at a register.
func (r *registers) skipZeros(index int) int {
	for index%4 == 0 && index+12 <= registerCount && binary.LittleEndian.Uint64(r[index*rankBits/8:])<<16 == 0 {
		index += 8
	}
	return index
}

func raised(pair uint16, shift int, rank uint8) uint16 {
	return pair&^(rankMask<<shift) | max(pair&(rankMask<<shift), uint16(rank)<<shift)
}

func (r *registers) raise(index int, rank uint8) (was uint8) {
	at, pair, shift := r.locate(index)
	binary.LittleEndian.PutUint16(r[at:], raised(pair, shift, rank))
	return uint8(pair >> shift & rankMask)
}

// raiseDense returns the edit that raises a register to rank, if it is lower.
func raiseDense(s []byte, index int, rank uint8, scratch []byte) (Edit, bool) {
	at, pair, shift := registersOf(s).locate(index)
	next := raised(pair, shift, rank)
	return Edit{headerBytes + at, headerBytes + at + 2, binary.LittleEndian.AppendUint16(scratch[:0], next)}, next != pair
}

// merge raises r's registers to other's. It takes 32 at a time, as one number
// of three words, and subtracts to compare them without unpacking them.
func (r *registers) merge(other *registers) {
	const top0, top1, top2 = 0x0820820820820820, 0x2082082082082082, 0x8208208208208208 // each register's high bit
	le := binary.LittleEndian
	less := func(a, b, lowDifference, top uint64) uint64 { return (b&^a | ^(a^b)&^lowDifference) & top }
	for at := 0; at < registerBytes; at += 24 {
		ours, theirs := (*[24]byte)(r[at:at+24]), (*[24]byte)(other[at:at+24])
		a0, a1, a2 := le.Uint64(ours[:]), le.Uint64(ours[8:]), le.Uint64(ours[16:])
		b0, b1, b2 := le.Uint64(theirs[:]), le.Uint64(theirs[8:]), le.Uint64(theirs[16:])
		d0, borrow := bits.Sub64(a0|top0, b0&^top0, 0)
		d1, borrow := bits.Sub64(a1|top1, b1&^top1, borrow)
		d2, _ := bits.Sub64(a2|top2, b2&^top2, borrow)
		l0, l1, l2 := less(a0, b0, d0, top0), less(a1, b1, d1, top1), less(a2, b2, d2, top2)
		if l0|l1|l2 == 0 { // as for most, once the union has grown
			continue
		}
		// The bit above a register, less its lowest, is the whole of it.
		m0, borrow := bits.Sub64(l0<<1, l0>>5|l1<<59, 0)
		m1, borrow := bits.Sub64(l1<<1, l1>>5|l2<<59, borrow)
		m2, _ := bits.Sub64(l2<<1, l2>>5, borrow)
		le.PutUint64(ours[:], a0^(a0^b0)&m0)
		le.PutUint64(ours[8:], a1^(a1^b1)&m1)
		le.PutUint64(ours[16:], a2^(a2^b2)&m2)
	}
}

// count tallies the registers in pairs, which halves the increments. Most hold
// one of a few ranks, so two tables keep each from waiting for the one before.
func (r *registers) count() uint64 {
	const pairBits, pairMask, ranks = 2 * rankBits, 1<<(2*rankBits) - 1, rankMask + 1
	var even, odd [pairMask + 1]uint16
	var seen uint64
	for at := 0; at < registerBytes; at += 12 {
		b := (*[12]byte)(r[at : at+12])
		low, high := binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[4:])>>16
		seen |= low<<16>>16 | high
		even[low&pairMask]++
		odd[low>>pairBits&pairMask]++
		even[low>>(2*pairBits)&pairMask]++
		odd[low>>(3*pairBits)&pairMask]++
		even[high&pairMask]++
		odd[high>>pairBits&pairMask]++
		even[high>>(2*pairBits)&pairMask]++
		odd[high>>(3*pairBits)&pairMask]++
	}
	highest := 0 // no rank is above this
	for ; seen != 0; seen >>= rankBits {
		highest |= int(seen & rankMask)
	}
	var tallies histogram
	for second := range highest + 1 {
		row := 0
		for first := range highest + 1 {
			n := int(even[second*ranks+first] + odd[second*ranks+first])
			tallies[first] += n
			row += n
		}
		tallies[second] += row
	}
	return tallies.estimate()
}
