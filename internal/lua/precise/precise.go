// Package precise has powers and logarithms that round to the nearest float64
// in all but rare cases, as C's do. Package math is often off in the last
// places, which floor and == make plain: its cube root of 8 by Pow is below 2.
package precise

import (
	"math"
	"math/big"
)

// wide is a number as the unevaluated sum of two, for twice the precision.
type wide struct{ high, low float64 }

func sum(a, b float64) wide {
	high := a + b
	fromB := high - a
	return wide{high, (a - (high - fromB)) + (b - fromB)}
}

func (a wide) times(b wide) wide {
	high := float64(a.high * b.high) // the conversion forbids fusing it with a later sum
	return wide{high, math.FMA(a.high, b.high, -high) + a.high*b.low + a.low*b.high}
}

const (
	mantissaBits = 52
	bias         = 1023

	// Both log and exp take whole steps of a factor 2^(1/steps), which leaves
	// so little that a short series covers it.
	stepBits = 7
	steps    = 1 << stepBits

	// The leading bits of constants, from which the compiler works out the rest exactly.
	stepLogHigh = 0x2c5c860p-26 / steps
	stepLogLow  = math.Ln2/steps - stepLogHigh
	log10EHigh  = 0x6f2dec5p-28
)

// stepPowers has 2^(i/steps).
var stepPowers = func() (table [steps + 1]wide) {
	const precision = 128
	step, power := big.NewFloat(2).SetPrec(precision), big.NewFloat(1).SetPrec(precision)
	for range stepBits {
		step.Sqrt(step)
	}
	for i := range table {
		table[i].high, _ = power.Float64()
		table[i].low, _ = new(big.Float).Sub(power, big.NewFloat(table[i].high)).Float64()
		power.Mul(power, step)
	}
	table[steps] = wide{high: 2}
	return table
}()

// nearestStep has the step that is nearest a mantissa, by its first byte.
var nearestStep = func() (table [256]uint8) {
	for i := range table {
		table[i] = uint8(math.Round(steps * math.Log2(1+(float64(i)+0.5)/256)))
	}
	return table
}()

// isOrdinary reports whether x is positive, normal and finite.
func isOrdinary(x float64) bool { return 0x1p-1022 <= x && x <= math.MaxFloat64 }

// log returns the logarithm of an ordinary x, to about 65 bits.
func log(x float64) wide {
	bits := math.Float64bits(x)
	step := int(nearestStep[uint8(bits>>(mantissaBits-8))])
	taken := float64((int(bits>>mantissaBits)-bias)*steps + step)
	halfMantissa := math.Float64frombits(bits&(1<<mantissaBits-1) | (bias-1)<<mantissaBits)
	ratio := stepPowers[steps-step].times(wide{high: halfMantissa})

	// log(1+r) is r - r²/2 + r³/3 - …
	r := ratio.high - 1
	square := wide{high: r}.times(wide{high: r})
	z := square.high
	tail := r * z * ((1./3 - r*(1./4)) + z*((1./5-r*(1./6))+z*(1./7-r*(1./8))))
	linear := sum(taken*stepLogHigh, r)
	result := sum(linear.high, -z/2)
	return sum(result.high, result.low+linear.low+(taken*stepLogLow+ratio.low*(1-r+z)-square.low/2+tail))
}

// exp returns e to the power x, unless that is near the ends of the range.
func exp(x wide) (result float64, ok bool) {
	if !(math.Abs(x.high) < 700) {
		return 0, false
	}
	taken := int(x.high*(steps/math.Ln2) + math.Copysign(0.5, x.high))
	r := (x.high - float64(taken)*stepLogHigh) + (x.low - float64(taken)*stepLogLow)
	z := r * r
	growth := r + z*((1./2+r*(1./6))+z*(1./24+r*(1./120)+z*(1./720)))
	power, scale := stepPowers[taken&(steps-1)], math.Float64frombits(uint64(taken>>stepBits+bias)<<mantissaBits)
	return (power.high + (power.low + power.high*growth)) * scale, true
}

// Exp returns e to the power x.
func Exp(x float64) float64 {
	if result, ok := exp(wide{high: x}); ok {
		return result
	}
	return math.Exp(x)
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if !isOrdinary(x) {
		return math.Log(x)
	}
	return log(x).high
}

// Log10 returns the decimal logarithm of x.
func Log10(x float64) float64 {
	if !isOrdinary(x) {
		return math.Log10(x)
	}
	result := log(x).times(sum(log10EHigh, math.Log10E-log10EHigh))
	return result.high + result.low
}

// Pow returns x to the power y.
func Pow(x, y float64) float64 {
	n := int64(y)
	whole := float64(n) == y
	switch {
	case y == 2:
		return x * x
	case x == 2 && whole:
		return math.Ldexp(1, int(n))
	case x == 10 && whole && 0 <= n && n <= 22:
		return math.Pow10(int(n))
	case x < 0 && whole && n%2 == 0:
		return Pow(-x, y)
	case x < 0 && whole:
		return -Pow(-x, y)
	case isOrdinary(x):
		if result, ok := exp(log(x).times(wide{high: y})); ok {
			return result
		}
	}
	return math.Pow(x, y)
}
