// Package numeral converts between numbers and text the way C does, which is
// what Lua 5.1 and its libraries expose to scripts.
package numeral

import (
	"math"
	"strconv"
	"strings"
)

// Precision is the number of significant digits with which Lua prints a number.
const Precision = 14

// Append formats f as C's %.14g.
func Append(dst []byte, f float64) []byte {
	if i := int64(f); float64(i) == f && i != 0 && -1e14 < i && i < 1e14 {
		return strconv.AppendInt(dst, i, 10)
	}
	return AppendFloat(dst, f, 'g', Precision)
}

// AppendFloat is strconv.AppendFloat with C's spelling of infinity and NaN.
func AppendFloat(dst []byte, f float64, verb byte, precision int) []byte {
	if f-f == 0 {
		return strconv.AppendFloat(dst, f, verb, precision, 64)
	}
	if math.Signbit(f) {
		dst = append(dst, '-')
	}
	if math.IsNaN(f) {
		return append(dst, "nan"...)
	}
	return append(dst, "inf"...)
}

// Truncate converts f to an integer as x86-64 does, on every architecture:
// what does not fit becomes the least integer.
func Truncate(f float64) int64 {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// Unsigned converts f to the 64 bits that C's unsigned cast gives.
func Unsigned(f float64) uint64 {
	if f >= 1<<63 {
		return uint64(Truncate(f-(1<<63))) ^ 1<<63
	}
	return uint64(Truncate(f))
}

// Trim returns what C reads of s: the text before any NUL, less white space
// at either end.
func Trim(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return strings.Trim(s, " \t\n\v\f\r")
}

// Parse converts a whole string, which may have white space around it.
func Parse(s string) (float64, bool) {
	f, n := Scan(s)
	if n < len(s) {
		s = Trim(s)
		f, n = Scan(s)
	}
	return f, n > 0 && n == len(s)
}

// Scan reads the longest number at the start of s, as strtod does, and
// returns it with its length, which is 0 if there is none.
func Scan(s string) (f float64, length int) {
	start, sign := 0, 1.0
	if s != "" && (s[0] == '-' || s[0] == '+') {
		start = 1
		if s[0] == '-' {
			sign = -1
		}
	}
	f, length = scanUnsigned(s[start:])
	if length == 0 {
		return 0, 0
	}
	return math.Copysign(f, sign), start + length
}

func scanUnsigned(s string) (float64, int) {
	const exactDigits = 15
	n, whole := 0, int64(0)
	for ; n < len(s) && s[n]-'0' <= 9; n++ {
		whole = whole*10 + int64(s[n]-'0')
	}
	if 0 < n && n <= exactDigits && (n == len(s) || s[n] != '.' && s[n]|0x20 != 'e' && s[n]|0x20 != 'x') {
		return float64(whole), n
	}
	if hasPrefixFold(s, "0x") {
		if n, exponent := span(s[2:], 16, 'p'); n > 0 {
			text := s[:2+n]
			if !exponent {
				text += "p0"
			}
			return convert(text), 2 + n
		}
	}
	if n, _ := span(s, 10, 'e'); n > 0 {
		return convert(s[:n]), n
	}
	for _, word := range [...]string{"infinity", "inf", "nan"} {
		if hasPrefixFold(s, word) {
			return convert(word), len(word)
		}
	}
	return 0, 0
}

// convert parses well-formed text. Out of range is infinity, as in C.
func convert(text string) float64 {
	f, _ := strconv.ParseFloat(text, 64)
	return f
}

// span measures digits with an optional point and an optional exponent.
func span(s string, base int, marker byte) (length int, exponent bool) {
	n := skipDigits(s, 0, base)
	digits := n
	if n < len(s) && s[n] == '.' {
		n = skipDigits(s, n+1, base)
		digits = n - 1
	}
	if digits == 0 {
		return 0, false
	}
	if n < len(s) && s[n]|0x20 == marker {
		i := n + 1
		if i < len(s) && (s[i] == '-' || s[i] == '+') {
			i++
		}
		if end := skipDigits(s, i, 10); end > i {
			return end, true
		}
	}
	return n, false
}

func skipDigits(s string, i, base int) int {
	for i < len(s) && digit(s[i]) < base {
		i++
	}
	return i
}

// digit returns the value of c in base 36, or 36 if it has none.
func digit(c byte) int {
	switch {
	case c-'0' <= 9:
		return int(c - '0')
	case c|0x20-'a' < 26:
		return int(c|0x20-'a') + 10
	}
	return 36
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// ParseBase converts a whole string as strtoul does: a minus sign wraps
// around, and too large a number saturates.
func ParseBase(s string, base int) (float64, bool) {
	s, negative := strings.CutPrefix(Trim(s), "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	if base == 16 && hasPrefixFold(s, "0x") {
		s = s[2:]
	}
	if s == "" || skipDigits(s, 0, base) < len(s) {
		return 0, false
	}
	u, err := strconv.ParseUint(s, base, 64)
	if negative && err == nil {
		u = -u
	}
	return float64(u), true
}
