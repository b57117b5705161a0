// Package longfloat is the arithmetic of Redis's float counters: the x87 long
// double, with a 64-bit mantissa and a 15-bit exponent. Its eleven extra bits
// are why 0.1 + 0.2 prints as 0.3 there.
package longfloat

import (
	"bytes"
	"math/big"
	"strconv"
)

const (
	precision = 64
	// A value is mantissa × 2^exponent with the mantissa in [0.5, 1). Beyond
	// these exponents it overflows, or rounds to zero.
	maxExponent = 16384
	minExponent = -16445

	maxTextBytes = 5*1024 - 1
	// Whatever its digits, a text with a greater exponent is out of range.
	maxTextExponent = 40000

	decimalScale = 1e17
)

// Float is an immutable long double. The zero value is 0.
type Float struct{ v big.Float }

// Parse reads a decimal or hexadecimal number, or an infinity. It refuses
// spaces, NaN and numbers that are out of range.
func Parse(text []byte) (Float, bool) {
	var f Float
	if len(text) == 0 || len(text) > maxTextBytes {
		return f, false
	}
	negative := text[0] == '-'
	if negative || text[0] == '+' {
		text = text[1:]
	}
	if bytes.EqualFold(text, []byte("inf")) || bytes.EqualFold(text, []byte("infinity")) {
		f.v.SetInf(negative)
		return f, true
	}

	base, marks := 10, "eE"
	if len(text) > 2 && text[0] == '0' && text[1]|0x20 == 'x' {
		base, marks, text = 16, "pP", text[2:]
	}
	exponent := 0
	if i := bytes.IndexAny(text, marks); i >= 0 {
		var ok bool
		if exponent, ok = parseExponent(text[i+1:]); !ok {
			return f, false
		}
		text = text[:i]
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if !parseDigits(&f.v, string(whole)+string(fraction), base) {
		return f, false
	}
	if f.v.Sign() == 0 {
		return f, true
	}

	// The operands are exact, so the result is rounded once.
	digits := f.v
	f.v = big.Float{}
	f.v.SetPrec(precision)
	switch scale := exponent - len(fraction); {
	case base == 16:
		f.v.SetMantExp(f.v.Set(&digits), exponent-4*len(fraction))
	case scale < 0:
		f.v.Quo(&digits, powerOfTen(-scale))
	default:
		f.v.Mul(&digits, powerOfTen(scale))
	}
	if negative {
		f.v.Neg(&f.v)
	}
	e := f.v.MantExp(nil)
	return f, minExponent <= e && e <= maxExponent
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

// parseDigits sets z to an unsigned integer, exactly.
func parseDigits(z *big.Float, digits string, base int) bool {
	if small, err := strconv.ParseUint(digits, base, 64); err == nil {
		z.SetUint64(small)
		return true
	}
	var n big.Int
	if _, ok := n.SetString("+"+digits, base); !ok {
		return false
	}
	z.SetInt(&n)
	return true
}

func powerOfTen(n int) *big.Float {
	if n > 19 {
		return new(big.Float).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil))
	}
	power := uint64(1)
	for range n {
		power *= 10
	}
	return new(big.Float).SetUint64(power)
}

// Max returns the greatest finite value.
func Max() Float {
	var f Float
	f.v.SetMantExp(f.v.SetUint64(1<<precision-1), maxExponent-precision)
	return f
}

// Add returns f + g. It is not finite if it overflows or if either is not.
func (f Float) Add(g Float) Float {
	if f.v.IsInf() {
		return f
	}
	var sum Float
	if sum.v.SetPrec(precision).Add(&f.v, &g.v).MantExp(nil) > maxExponent {
		sum.v.SetInf(sum.v.Signbit())
	}
	return sum
}

// Neg returns -f.
func (f Float) Neg() Float {
	var negated Float
	negated.v.Neg(&f.v)
	return negated
}

// IsFinite reports whether f is not an infinity.
func (f Float) IsFinite() bool { return !f.v.IsInf() }

// Cmp returns -1, 0 or +1 as f is less than, equal to or greater than g.
func (f Float) Cmp(g Float) int { return f.v.Cmp(&g.v) }

// Append appends f rounded to 17 decimals, with no exponent and no trailing
// zeros.
func (f Float) Append(dst []byte) []byte {
	if f.v.IsInf() {
		if f.v.Signbit() {
			dst = append(dst, '-')
		}
		return append(dst, "inf"...)
	}
	// big.Float's own formatting works out every digit of the binary
	// fraction, which takes several times as long.
	var scaled big.Float
	scaled.SetPrec(2*precision).Mul(&f.v, new(big.Float).SetUint64(decimalScale))
	wholeBits := scaled.MantExp(nil)
	if wholeBits > 0 {
		scaled.SetPrec(uint(wholeBits))
	} else if wholeBits == 0 && scaled.MinPrec() > 1 { // between a half and one
		scaled.SetInt64(int64(scaled.Sign()))
	}
	units, _ := scaled.Int(nil)
	if units.Sign() < 0 {
		dst = append(dst, '-')
	}
	var fraction big.Int
	units.QuoRem(units.Abs(units), big.NewInt(decimalScale), &fraction)
	if units.IsUint64() {
		dst = strconv.AppendUint(dst, units.Uint64(), 10)
	} else {
		dst = units.Append(dst, 10)
	}
	if fraction.Sign() == 0 {
		return dst
	}
	// A leading 1 keeps the fraction's zeros, then gives way to the point.
	point := len(dst)
	dst = strconv.AppendUint(dst, decimalScale+fraction.Uint64(), 10)
	dst[point] = '.'
	return bytes.TrimRight(dst, "0")
}
