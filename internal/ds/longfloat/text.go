package longfloat

import (
	"bytes"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

const (
	maxTextBytes = 5*1024 - 1
	// Whatever its digits, a text with a greater exponent is out of range.
	maxTextExponent = 40000

	decimalScale = 1e17
)

// Parse reads a decimal or hexadecimal number, or an infinity. It refuses
// spaces, NaN and numbers that are out of range.
func Parse(text []byte) (f Float, ok bool) {
	if len(text) == 0 || len(text) > maxTextBytes {
		return f, false
	}
	negative := text[0] == '-'
	if negative || text[0] == '+' {
		text = text[1:]
	}
	if f, ok = parsePlain(text); !ok {
		f, ok = parseAny(text)
	}
	if negative {
		f = f.Neg()
	}
	return f, ok
}

// parsePlain reads what counters nearly always hold: digits that fit 126 bits,
// over a power of ten that fits 64.
func parsePlain(text []byte) (Float, bool) {
	const maxDigits, maxDecimals = 37, 19
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if n := len(whole) + len(fraction); n == 0 || n > maxDigits || len(fraction) > maxDecimals {
		return Float{}, false
	}
	var digits wide
	for i, c := range text {
		if i == len(whole) {
			continue
		} else if c-'0' > 9 {
			return Float{}, false
		}
		high, low := bits.Mul64(digits.low, 10)
		low, carry := bits.Add64(low, uint64(c-'0'), 0)
		digits = wide{digits.high*10 + high + carry, low}
	}
	divisor := uint64(1)
	for range fraction {
		divisor *= 10
	}
	up, divisorUp := digits.leadingZeros()-1, bits.LeadingZeros64(divisor)
	digits, divisor = digits.left(up), divisor<<divisorUp
	high, rest := bits.Div64(digits.high, digits.low, divisor)
	low, rest := bits.Div64(rest, 0, divisor)
	return nearest(wide{high, low | min(rest, 1)}, precision-up+divisorUp, false), true
}

func parseAny(text []byte) (f Float, ok bool) {
	if bytes.EqualFold(text, []byte("inf")) || bytes.EqualFold(text, []byte("infinity")) {
		return infinity(false), true
	}
	base, marks := 10, "eE"
	if len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' {
		base, marks, text = 16, "pP", text[2:]
	}
	exponent := 0
	if i := bytes.IndexAny(text, marks); i >= 0 {
		if exponent, ok = parseExponent(text[i+1:]); !ok {
			return f, false
		}
		text = text[:i]
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	integer, ok := new(big.Int).SetString("+"+string(whole)+string(fraction), base)
	if !ok || integer.Sign() == 0 {
		return f, ok
	}

	// The operands are exact, so the result is rounded once.
	digits, v := new(big.Float).SetInt(integer), new(big.Float).SetPrec(precision)
	switch scale := exponent - len(fraction); {
	case base == 16:
		v.SetMantExp(v.Set(digits), exponent-4*len(fraction))
	case scale < 0:
		v.Quo(digits, powerOfTen(-scale))
	default:
		v.Mul(digits, powerOfTen(scale))
	}
	f.exponent = v.MantExp(v)
	f.mantissa, _ = v.SetMantExp(v, precision).Uint64()
	return f, minExponent <= f.exponent && f.IsFinite()
}

func parseExponent(text []byte) (int, bool) {
	sign := 1
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			sign = -1
		}
		text = text[1:]
	}
	n := 0
	for _, c := range text {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = min(n*10+int(c-'0'), maxTextExponent)
	}
	return sign * n, len(text) > 0
}

func powerOfTen(n int) *big.Float {
	return new(big.Float).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil))
}

// Append appends f rounded to 17 decimals, with no exponent and no trailing
// zeros.
func (f Float) Append(dst []byte) []byte {
	whole, decimals := uint64(math.MaxUint64), uint64(0)
	if f.exponent <= precision {
		whole, decimals = f.split()
	}
	if f.negative && whole|decimals != 0 {
		dst = append(dst, '-')
	}
	switch {
	case !f.IsFinite():
		return append(dst, "inf"...)
	case f.exponent > precision:
		n := new(big.Int).SetUint64(f.mantissa)
		return n.Lsh(n, uint(f.exponent-precision)).Append(dst, 10)
	}
	if dst = strconv.AppendUint(dst, whole, 10); decimals == 0 {
		return dst
	}
	// A leading 1 keeps the fraction's zeros, then gives way to the point.
	point := len(dst)
	dst = strconv.AppendUint(dst, decimalScale+decimals, 10)
	dst[point] = '.'
	return bytes.TrimRight(dst, "0")
}

// split rounds a value below 2^64 to a whole number and 17 decimals.
func (f Float) split() (whole, decimals uint64) {
	parts := wide{low: f.mantissa}.left(max(f.exponent, 0))
	var scaled wide
	scaled.high, scaled.low = bits.Mul64(parts.low, decimalScale)
	if scaled = scaled.right(max(-f.exponent, 0)); scaled.roundsUp() {
		scaled.high++
	}
	return parts.high + scaled.high/decimalScale, scaled.high % decimalScale
}
