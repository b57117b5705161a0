package hll

import "encoding/binary"

const (
	rankBits   = 6
	rankMask   = 1<<rankBits - 1
	denseBytes = headerBytes + registerCount*rankBits/8
)

// raiseDense returns the edit that raises a register to rank, if it is lower.
func raiseDense(s []byte, index int, rank uint8, scratch []byte) (Edit, bool) {
	bit := headerBytes*8 + index*rankBits
	at := min(bit/8, denseBytes-2) // the last register has no byte after it
	shift := bit - at*8
	pair := binary.LittleEndian.Uint16(s[at:])
	if uint8(pair>>shift&rankMask) >= rank {
		return Edit{}, false
	}
	pair = pair&^(rankMask<<shift) | uint16(rank)<<shift
	return Edit{at, at + 2, binary.LittleEndian.AppendUint16(scratch[:0], pair)}, true
}

// mergeDense raises registers to those of s, eight at a time in one word.
func mergeDense(registers *[registerCount]uint8, s []byte) {
	const tops = 0x8080808080808080
	packed := (*[denseBytes]byte)(s)
	for i := range registerCount / 8 {
		// The header lets the load begin two bytes early, so none runs off the end.
		w := binary.LittleEndian.Uint64(packed[i*rankBits+headerBytes-2:][:8]) >> 16
		w = w&0x0000000000ffffff | w<<8&0x00ffffff00000000
		w = w&0x00000fff00000fff | w<<4&0x0fff00000fff0000
		w = w&0x003f003f003f003f | w<<2&0x3f003f003f003f00
		have := binary.LittleEndian.Uint64(registers[i*8:][:8])
		keep := ((have | tops) - w) & tops >> 7 * 0xff // the bytes where have >= w
		binary.LittleEndian.PutUint64(registers[i*8:][:8], have&keep|w&^keep)
	}
}

// encodeDense returns a sketch of the registers under header.
func encodeDense(header []byte, registers *[registerCount]uint8) []byte {
	s := new([denseBytes + 2]byte) // each store writes two bytes more than it keeps
	copy(s[:], header)
	s[encodingAt] = dense
	for i := range registerCount / 8 {
		w := binary.LittleEndian.Uint64(registers[i*8:][:8])
		w = w&0x003f003f003f003f | w&0x3f003f003f003f00>>2
		w = w&0x00000fff00000fff | w&0x0fff00000fff0000>>4
		w = w&0x0000000000ffffff | w&0x00ffffff00000000>>8
		binary.LittleEndian.PutUint64(s[i*rankBits+headerBytes:][:8], w)
	}
	return s[:denseBytes]
}
