// Package geohash maps points on Earth to the 52-bit scores that Redis's geo
// commands keep in sorted sets, and areas to ranges of those scores.
//
// A score interleaves 26 bits of longitude (the odd bits) with 26 of latitude,
// so each cell of a coarser grid is one range of scores.
package geohash

import "math"

const (
	// Latitudes end where the Web Mercator map becomes square.
	maxLat = 85.05112878
	maxLon = 180

	fullDepth = 26 // bits for each axis

	earthRadiusMeters = 6372797.560856
	radiansPerDegree  = math.Pi / 180
)

// Point is a position in degrees.
type Point struct{ Lon, Lat float64 }

// Valid reports whether p can be given a score.
func (p Point) Valid() bool { return math.Abs(p.Lon) <= maxLon && math.Abs(p.Lat) <= maxLat }

// Score returns the hash of a valid point.
func (p Point) Score() float64 { return float64(cellAt(p, maxLat, fullDepth).hash()) }

// FromScore returns the centre of the cell that score names. Any score gives a
// valid point, since ZADD can put any in a set.
func FromScore(score float64) Point {
	var hash uint64
	switch { // Go leaves conversions out of range to the processor
	case score >= 0 && score < 1<<64:
		hash = uint64(score)
	case score < 0:
		hash = uint64(int64(max(score, math.MinInt64)))
	}
	low, high := cell{x: gather(hash >> 1), y: gather(hash), depth: fullDepth}.corners()
	return Point{min((low.Lon+high.Lon)/2, maxLon), min((low.Lat+high.Lat)/2, maxLat)}
}

// Text returns p as a standard geohash, whose latitudes reach the poles. The
// eleventh character is always '0', as in Redis.
func (p Point) Text() (text [11]byte) {
	const digits = "0123456789bcdefghjkmnpqrstuvwxyz"
	hash := cellAt(p, 90, fullDepth).hash()
	for i := range 10 {
		text[i] = digits[hash>>(2*fullDepth-5*(i+1))&31]
	}
	text[10] = '0'
	return text
}

// Distance returns the great-circle distance in meters, by the haversine formula.
func Distance(a, b Point) float64 {
	latA, latB := radians(a.Lat), radians(b.Lat)
	across := math.Sin((radians(b.Lon) - radians(a.Lon)) / 2)
	if across == 0 {
		return meridianDistance(a, b)
	}
	along := math.Sin((latB - latA) / 2)
	h := float64(along*along) + float64(math.Cos(latA)*math.Cos(latB)*across*across)
	return 2 * earthRadiusMeters * math.Asin(math.Sqrt(min(h, 1)))
}

func meridianDistance(a, b Point) float64 {
	return earthRadiusMeters * math.Abs(radians(b.Lat)-radians(a.Lat))
}

// Here and elsewhere, float64() rounds a product so that no processor fuses it
// with a sum and gets other digits.
func radians(degrees float64) float64 { return float64(degrees * radiansPerDegree) }

// A cell is one square of a grid with 2^depth squares each way. A point on the
// eastern or northern edge of the map falls in a square just beyond it.
type cell struct {
	x, y  uint32
	depth int
}

func cellAt(p Point, latLimit float64, depth int) cell {
	n := float64(int(1) << depth)
	return cell{uint32((p.Lon + maxLon) / (2 * maxLon) * n), uint32((p.Lat + latLimit) / (2 * latLimit) * n), depth}
}

func (c cell) hash() uint64 { return spread(c.x)<<1 | spread(c.y) }

// corners returns the south-western and north-eastern corners.
func (c cell) corners() (low, high Point) {
	shift := fullDepth - c.depth
	x, y := int64(c.x), int64(c.y)
	return gridPoint(x<<shift, y<<shift), gridPoint((x+1)<<shift, (y+1)<<shift)
}

// gridPoint returns where two lines of the finest grid cross.
func gridPoint(x, y int64) Point {
	const n = 1 << fullDepth
	return Point{float64(float64(x)/n*(2*maxLon)) - maxLon, float64(float64(y)/n*(2*maxLat)) - maxLat}
}

// moved returns a neighbour, wrapping round the map.
func (c cell) moved(east, north int) cell {
	mask := uint32(1)<<c.depth - 1
	if east != 0 {
		c.x = (c.x + uint32(east)) & mask
	}
	if north != 0 {
		c.y = (c.y + uint32(north)) & mask
	}
	return c
}

// spread moves bit i of v to bit 2i.
func spread(v uint32) uint64 {
	w := uint64(v)
	w = (w | w<<16) & 0x0000ffff0000ffff
	w = (w | w<<8) & 0x00ff00ff00ff00ff
	w = (w | w<<4) & 0x0f0f0f0f0f0f0f0f
	w = (w | w<<2) & 0x3333333333333333
	return (w | w<<1) & 0x5555555555555555
}

// gather is the inverse of spread. It ignores the odd bits.
func gather(w uint64) uint32 {
	w &= 0x5555555555555555
	w = (w | w>>1) & 0x3333333333333333
	w = (w | w>>2) & 0x0f0f0f0f0f0f0f0f
	w = (w | w>>4) & 0x00ff00ff00ff00ff
	w = (w | w>>8) & 0x0000ffff0000ffff
	return uint32(w | w>>16)
}
