package resp

import (
	"bytes"
	"math"
	"strconv"
)

// ParseInt reads a 64-bit integer as strictly as Redis: no plus sign, spaces
// or leading zeros, so that the number prints as the same text again.
func ParseInt(b []byte) (int64, bool) {
	negative := len(b) > 1 && b[0] == '-'
	if negative {
		b = b[1:]
	}
	if len(b) == 0 || len(b) > 19 || b[0] == '0' && (negative || len(b) > 1) {
		return 0, false
	}
	var n uint64
	for _, c := range b {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	if negative {
		return -int64(n), n <= 1<<63
	}
	return int64(n), n < 1<<63
}

// AppendUint prints n in decimal. Lengths and sequence numbers are mostly short,
// and for those strconv takes several times as long.
func AppendUint(dst []byte, n uint64) []byte {
	switch {
	case n < 10:
		return append(dst, byte('0'+n))
	case n < 100:
		return append(dst, byte('0'+n/10), byte('0'+n%10))
	case n < 1000:
		return append(dst, byte('0'+n/100), byte('0'+n/10%10), byte('0'+n%10))
	case n < 10_000:
		return append(dst, byte('0'+n/1000), byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10))
	}
	return strconv.AppendUint(dst, n, 10)
}

// ParseDouble reads a number as Redis does: infinities are numbers; NaN and
// what is too large or too small to hold are not.
func ParseDouble(b []byte) (float64, bool) {
	if n, ok := ParseInt(b); ok {
		return float64(n), true
	}
	text, exponentMarks := string(b), "eE"
	if bytes.ContainsAny(b, "xX") {
		exponentMarks = "pP"
		if !bytes.ContainsAny(b, exponentMarks) {
			text += "p0" // C lets hexadecimal go without an exponent
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(f) || bytes.IndexByte(b, '_') >= 0 {
		return 0, false
	}
	if i := bytes.IndexAny(b, exponentMarks); i >= 0 {
		b = b[:i]
	}
	return f, f != 0 || !bytes.ContainsAny(b, "123456789")
}

// AppendDouble prints f in the fewest digits that read back the same, choosing
// between plain and exponent notation as Redis does.
func AppendDouble(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case f == 0 && math.Signbit(f):
		return append(dst, "-0"...)
	case math.Abs(f) <= 1<<62 && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	}
	var scratch [32]byte
	scientific := strconv.AppendFloat(scratch[:0], f, 'e', -1, 64)
	e := bytes.IndexByte(scientific, 'e')
	exponent, _ := strconv.Atoi(string(scientific[e+1:]))
	fractionDigits := 0
	if point := bytes.IndexByte(scientific, '.'); point >= 0 {
		fractionDigits = e - point - 1
	}
	zeros := exponent - fractionDigits // after the last digit; negative inside the fraction
	if -7 < zeros && zeros <= 7 || zeros < 0 && -4 < exponent && exponent < 4 {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	return strconv.AppendInt(append(dst, scientific[:e+2]...), int64(max(exponent, -exponent)), 10)
}
