package rdb

import "slices"

// maxLZFRatio is what LZF gains at best: three bytes stand for 264.
const maxLZFRatio = 88

// expandLZF decompresses src into the empty dst, and reports whether that
// gave exactly size bytes.
func expandLZF(dst, src []byte, size uint64) ([]byte, bool) {
	if size > uint64(len(src))*maxLZFRatio {
		return dst, false
	}
	dst = slices.Grow(dst, int(size))
	for len(src) >= 2 && uint64(len(dst)) < size {
		// The top three bits are the length of a match, or zero for literals.
		n, low := int(src[0]>>5), int(src[0]&0x1f)
		src = src[1:]
		if n == 0 {
			if low >= len(src) {
				return dst, false
			}
			dst, src = append(dst, src[:low+1]...), src[low+1:]
			continue
		}
		if n == 7 {
			if len(src) < 2 {
				return dst, false
			}
			n, src = n+int(src[0]), src[1:]
		}
		from := len(dst) - (low<<8 | int(src[0])) - 1
		if from < 0 {
			return dst, false
		}
		src = src[1:]
		// A match may run into its own output, which then repeats.
		for end := len(dst) + n + 2; len(dst) < end; {
			dst = append(dst, dst[from:from+min(end-len(dst), len(dst)-from)]...)
		}
	}
	return dst, len(src) == 0 && uint64(len(dst)) == size
}
