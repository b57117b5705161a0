package geohash

import (
	"math"
	"slices"
)

// An Area is a circle or a box around a point.
type Area struct {
	center Point
	box    bool
	// In meters from the centre; both are the radius of a circle.
	halfWidth, halfHeight float64
	// reach holds the degrees from the centre beyond which no point is inside.
	reach Point
}

// Circle returns the area within radius meters of center.
func Circle(center Point, radius float64) Area { return newArea(center, false, radius, radius) }

// Box returns the area of width by height meters around center.
func Box(center Point, width, height float64) Area { return newArea(center, true, width/2, height/2) }

func newArea(center Point, box bool, halfWidth, halfHeight float64) Area {
	a := Area{center: center, box: box, halfWidth: halfWidth, halfHeight: halfHeight}
	const margin = 1e-9 // leaves points on the rim to Distance, which rounds differently
	a.reach = Point{a.lonReach() + margin, halfHeight/earthRadiusMeters/radiansPerDegree + margin}
	return a
}

// Contains reports whether p lies in a and, if so, how many meters from its centre.
func (a *Area) Contains(p Point) (meters float64, ok bool) {
	// Most points are ruled out with no trigonometry.
	dLon := math.Abs(p.Lon - a.center.Lon)
	if math.Abs(p.Lat-a.center.Lat) > a.reach.Lat || dLon > a.reach.Lon && 2*maxLon-dLon > a.reach.Lon {
		return 0, false
	}
	if !a.box {
		meters = Distance(a.center, p)
		return meters, meters <= a.halfWidth
	}
	if meridianDistance(a.center, p) > a.halfHeight || Distance(p, Point{a.center.Lon, p.Lat}) > a.halfWidth {
		return 0, false
	}
	return Distance(a.center, p), true
}

// A Range holds the scores from Min up to, but without, Max.
type Range struct{ Min, Max float64 }

// Ranges returns disjoint ranges that cover a, in buf where they fit. It starts
// with the centre's cell and the neighbours that a seems to reach, whose size
// and order are Redis's, since unsorted searches reply in that order.
func (a *Area) Ranges(buf []Range) []Range {
	ranges := buf[:0]
	low, high := a.bounds()
	middle := cellAt(a.center, maxLat, a.depth())
	if middle.depth > 1 && !middle.neighboursReach(low, high) {
		middle = cellAt(a.center, maxLat, middle.depth-1)
	}
	from, to := middle.corners()
	for _, step := range [...]struct{ east, north int }{
		{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1},
	} {
		unreached := step.north < 0 && from.Lat < low.Lat || step.north > 0 && to.Lat > high.Lat ||
			step.east < 0 && from.Lon < low.Lon || step.east > 0 && to.Lon > high.Lon
		if !unreached || middle.depth == 1 {
			ranges = appendOnce(ranges, middle.moved(step.east, step.north))
		}
	}
	return a.complete(ranges, middle.depth)
}

// complete adds the cells that Redis overlooks, which happens near the poles.
func (a *Area) complete(ranges []Range, depth int) []Range {
	dLat, dLon := a.reach.Lat, a.reach.Lon
	south := cellAt(Point{Lat: max(a.center.Lat-dLat, -maxLat)}, maxLat, depth).y
	north := cellAt(Point{Lat: min(a.center.Lat+dLat, maxLat)}, maxLat, depth).y
	n := 1 << depth
	column := func(lon float64) int { return int(math.Floor((lon + maxLon) / (2 * maxLon) * float64(n))) }
	for x := column(a.center.Lon - dLon); x <= column(a.center.Lon+dLon); x++ {
		for y := south; y <= north; y++ {
			ranges = appendOnce(ranges, cell{uint32(x & (n - 1)), y, depth})
			if x == n || x == -1 { // longitude 180 itself has a column of its own
				ranges = appendOnce(ranges, cell{uint32(n), y, depth})
			}
		}
	}
	return ranges
}

func appendOnce(ranges []Range, c cell) []Range {
	hash, shift := c.hash(), 2*(fullDepth-c.depth)
	if r := (Range{float64(hash << shift), float64((hash + 1) << shift)}); !slices.Contains(ranges, r) {
		return append(ranges, r)
	}
	return ranges
}

// lonReach returns how many degrees a extends east and west of its centre.
func (a *Area) lonReach() float64 {
	lat, angle := radians(math.Abs(a.center.Lat)), a.halfWidth/earthRadiusMeters
	halves := 1.0
	if a.box { // its width is measured along each latitude
		lat, halves = min(lat+a.halfHeight/earthRadiusMeters, radians(maxLat)), 2
	}
	if lat+angle/halves >= math.Pi/2 {
		return maxLon
	}
	return halves * math.Asin(min(math.Sin(angle/halves)/math.Cos(lat), 1)) / radiansPerDegree
}

// depth guesses the finest grid on which nine cells cover a.
func (a *Area) depth() int {
	const halfEquatorMeters = 20037726.37
	reach := a.halfWidth
	if a.box {
		reach = math.Hypot(a.halfWidth, a.halfHeight)
	}
	if reach == 0 {
		return fullDepth
	}
	depth := -1
	for ; reach < halfEquatorMeters; reach *= 2 {
		depth++
	}
	switch lat := math.Abs(a.center.Lat); { // cells narrow towards the poles
	case lat > 80:
		depth -= 2
	case lat > 66:
		depth--
	}
	return min(max(depth, 1), fullDepth)
}

// bounds returns Redis's estimate of the corners of a box of degrees around a.
func (a *Area) bounds() (low, high Point) {
	dLat := a.halfHeight / earthRadiusMeters / radiansPerDegree
	dLon := a.halfWidth / earthRadiusMeters / math.Cos(radians(math.Abs(a.center.Lat)+dLat)) / radiansPerDegree
	return Point{a.center.Lon - dLon, a.center.Lat - dLat}, Point{a.center.Lon + dLon, a.center.Lat + dLat}
}

func (c cell) neighboursReach(low, high Point) bool {
	from, _ := c.moved(-1, -1).corners()
	_, to := c.moved(1, 1).corners()
	return from.Lon <= low.Lon && from.Lat <= low.Lat && to.Lon >= high.Lon && to.Lat >= high.Lat
}
