package hll

import "math"

// Count estimates how many distinct elements s holds, ignoring its cached count.
func Count(s []byte) (uint64, error) {
	if Dense(s) {
		return registersOf(s).count(), nil
	}
	h := histogram{0: registerCount}
	err := walkSparse(s, func(_ int, r run) {
		h[0] -= r.length
		h[r.rank] += r.length
	})
	return h.estimate(), err
}

// A histogram counts the registers of each rank.
type histogram [rankMask + 1]int

// estimate is the improved raw estimator of Otmar Ertl, "New cardinality
// estimation algorithms for HyperLogLog sketches" (2017). Here and below,
// float64() rounds a product, so that every processor gives the same count.
func (h *histogram) estimate() uint64 {
	const m, alpha = registerCount, 0.5 / math.Ln2
	z := m * tau(float64(m-h[maxRank])/m)
	for rank := maxRank - 1; rank > 0; rank-- {
		z = (float64(z) + float64(h[rank])) / 2
	}
	z += float64(m * sigma(float64(h[0])/m))
	count := math.Round(alpha * m * m / z)
	if count >= math.MaxInt64 { // only a forged sketch is this full
		return math.MaxInt64
	}
	return uint64(count)
}

// sigma corrects for the share x of registers that are still zero.
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	sum := x
	for weight, last := 1.0, -1.0; sum != last; weight *= 2 {
		x *= x
		last, sum = sum, sum+float64(x*weight)
	}
	return sum
}

// tau corrects for the share 1-x of registers that are saturated.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	sum := 1 - x
	for weight, last := 0.5, -1.0; sum != last; weight /= 2 {
		x = math.Sqrt(x)
		last, sum = sum, sum-float64((1-x)*(1-x)*weight)
	}
	return sum / 3
}
