package rdb

import (
	"encoding/binary"
	"hash/crc64"
)

// jones[n][b] is Redis's CRC-64 of the byte b and then n zeros. It is never
// written to. For this polynomial hash/crc64 builds such tables at every call,
// or else goes a byte at a time.
var jones = func() *[16]crc64.Table {
	tables := &[16]crc64.Table{*crc64.MakeTable(0x95ac9329ac4bc9b5)}
	for n := 1; n < len(tables); n++ {
		for b, crc := range &tables[n-1] {
			tables[n][b] = tables[0][byte(crc)] ^ crc>>8
		}
	}
	return tables
}()

// checksum extends crc over p. Redis does not invert the sum, as hash/crc64 does.
func checksum(crc uint64, p []byte) uint64 {
	ofWord := func(t *[8]crc64.Table, w uint64) uint64 {
		return (t[7][byte(w)] ^ t[6][byte(w>>8)]) ^ (t[5][byte(w>>16)] ^ t[4][byte(w>>24)]) ^
			((t[3][byte(w>>32)] ^ t[2][byte(w>>40)]) ^ (t[1][byte(w>>48)] ^ t[0][w>>56]))
	}
	near, far := (*[8]crc64.Table)(jones[:8]), (*[8]crc64.Table)(jones[8:])
	for ; len(p) >= 16; p = p[16:] {
		crc = ofWord(near, binary.LittleEndian.Uint64(p[8:])) ^ ofWord(far, crc^binary.LittleEndian.Uint64(p))
	}
	return ^crc64.Update(^crc, &jones[0], p)
}
