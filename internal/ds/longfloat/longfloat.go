// Package longfloat is the arithmetic of Redis's float counters: the x87 long
// double, with a 64-bit mantissa and a 15-bit exponent. Its eleven extra bits
// are why 0.1 + 0.2 prints as 0.3 there.
package longfloat

import (
	"cmp"
	"math"
	"math/bits"
)

const (
	precision = 64
	// Beyond these exponents a value overflows, or rounds to zero.
	maxExponent = 16384
	minExponent = -16445
)

// Float is a long double: 0.mantissa × 2^exponent, in binary. The zero value is 0.
type Float struct {
	mantissa uint64 // its top bit is set, unless the value is 0
	exponent int    // past maxExponent for an infinity
	negative bool
}

func infinity(negative bool) Float { return Float{1 << 63, maxExponent + 1, negative} }

// Max returns the greatest finite value.
func Max() Float { return Float{mantissa: math.MaxUint64, exponent: maxExponent} }

// wide is an integer of 128 bits.
type wide struct{ high, low uint64 }

func (w wide) leadingZeros() int {
	if w.high == 0 {
		return 64 + bits.LeadingZeros64(w.low)
	}
	return bits.LeadingZeros64(w.high)
}

func (w wide) left(n int) wide {
	if n >= 64 {
		return wide{high: w.low << (n - 64)}
	}
	return wide{w.high<<n | w.low>>(64-n), w.low << n}
}

// right shifts w, and sets the lowest bit if it drops any, so that rounding can tell.
func (w wide) right(n int) wide {
	shifted := wide{low: w.high >> max(n-64, 0)}
	if n < 64 {
		shifted = wide{w.high >> n, w.low>>n | w.high<<(64-n)}
	}
	if shifted.left(n) != w {
		shifted.low |= 1
	}
	return shifted
}

// roundsUp reports whether high + 0.low is nearer to high + 1. A tie goes to the even one.
func (w wide) roundsUp() bool { return w.low > 1<<63 || w.low == 1<<63 && w.high&1 == 1 }

// nearest rounds 0.w × 2^exponent.
func nearest(w wide, exponent int, negative bool) Float {
	if w == (wide{}) {
		return Float{}
	}
	zeros := w.leadingZeros()
	w = w.left(zeros)
	f := Float{w.high, exponent - zeros, negative}
	if w.roundsUp() {
		if f.mantissa++; f.mantissa == 0 {
			f.mantissa, f.exponent = 1<<63, f.exponent+1
		}
	}
	if !f.IsFinite() {
		return infinity(negative)
	}
	return f
}

// Add returns f + g. It is not finite if it overflows or if either is not.
func (f Float) Add(g Float) Float {
	if f.IsFinite() && f.cmpSize(g) < 0 {
		f, g = g, f
	}
	if !f.IsFinite() || g.mantissa == 0 {
		return f
	}
	// One bit is left free for the carry.
	a, b := wide{high: f.mantissa}.right(1), wide{high: g.mantissa}.right(1+f.exponent-g.exponent)
	var carry uint64
	if f.negative == g.negative {
		a.low, carry = bits.Add64(a.low, b.low, 0)
		a.high += b.high + carry
	} else {
		a.low, carry = bits.Sub64(a.low, b.low, 0)
		a.high -= b.high + carry
	}
	return nearest(a, f.exponent+1, f.negative)
}

// Neg returns -f.
func (f Float) Neg() Float { return Float{f.mantissa, f.exponent, !f.negative && f.mantissa != 0} }

// IsFinite reports whether f is not an infinity.
func (f Float) IsFinite() bool { return f.exponent <= maxExponent }

// Cmp returns -1, 0 or +1 as f is less than, equal to or greater than g.
func (f Float) Cmp(g Float) int {
	order := 1
	if f.negative == g.negative {
		order = f.cmpSize(g)
	}
	if f.negative {
		return -order
	}
	return order
}

func (f Float) cmpSize(g Float) int {
	if f.exponent == g.exponent || f.mantissa == 0 || g.mantissa == 0 {
		return cmp.Compare(f.mantissa, g.mantissa)
	}
	return cmp.Compare(f.exponent, g.exponent)
}
