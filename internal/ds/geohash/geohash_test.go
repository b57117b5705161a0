package geohash

import (
	"math"
	"math/rand/v2"
	"testing"
)

// The expectations are the replies of Redis 8.8.
func TestPointsMatchRedis(t *testing.T) {
	palermo := FromScore(3479099956230698)
	for _, c := range []struct {
		given, stored Point
		score, meters float64
		text          string
	}{
		{Point{13.361389, 38.115556}, Point{13.361389338970184, 38.1155563954963}, 3479099956230698, 0, "sqc8b49rny0"},
		{Point{15.087269, 37.502669}, Point{15.087267458438873, 37.50266842333162}, 3479447370796909, 166274.1516, "sqdtr74hyu0"},
		{Point{-70.6483, -33.4569}, Point{-70.64829915761948, -33.4569011267855}, 861184993488605, 11764518.3245, "66jc8m77rm0"},
		{Point{maxLon, maxLat}, Point{180, 85.05112878}, 13510798882111488, 6307362.7206, "bp05b5048p0"},
		{Point{-maxLon, -maxLat}, Point{-179.99999731779099, -85.05112751263943}, 0, 14784257.5187, "00bh0hbj200"},
	} {
		p := FromScore(c.given.Score())
		text, meters := p.Text(), Distance(palermo, p)
		if c.given.Score() != c.score || p != c.stored || string(text[:]) != c.text || math.Abs(meters-c.meters) > 0.00005 {
			t.Errorf("got score %f, point %v, text %s, distance %f; want %+v", c.given.Score(), p, text, meters, c)
		}
	}
}

func TestAnyScoreGivesAValidPoint(t *testing.T) {
	for _, score := range []float64{math.Inf(1), math.Inf(-1), -5, 0.5, 1e19, 1e30} {
		if p := FromScore(score); !p.Valid() {
			t.Errorf("FromScore(%g) = %v", score, p)
		}
	}
}

func TestRangesCoverEachPointOfAnAreaOnce(t *testing.T) {
	const seed = 1
	rng := rand.New(rand.NewPCG(seed, 0))
	near := func(p Point, degrees float64) Point {
		lon := math.Remainder(p.Lon+rng.NormFloat64()*degrees*3, 360)
		if 180-math.Abs(lon) < degrees/10 {
			lon = 180
		}
		return Point{lon, min(max(p.Lat+rng.NormFloat64()*degrees, -maxLat), maxLat)}
	}
	inside := 0
	for range 20000 {
		center, meters := near(Point{}, 50), math.Pow(10, 7.5*math.Sqrt(rng.Float64()))
		area := Circle(center, meters)
		if rng.IntN(2) == 0 {
			area = Box(center, 4*meters*rng.Float64(), 4*meters*rng.Float64())
		}
		ranges := area.Ranges(nil)
		if len(ranges) > 64 {
			t.Fatalf("seed %d: %+v takes %d ranges", seed, area, len(ranges))
		}
		for range 20 {
			score := near(center, meters/111e3).Score()
			p := FromScore(score)
			want := Distance(center, p) <= meters
			if area.box {
				want = meridianDistance(center, p) <= area.halfHeight && Distance(p, Point{center.Lon, p.Lat}) <= area.halfWidth
			}
			if _, ok := area.Contains(p); ok != want {
				t.Fatalf("seed %d: %+v contains %v: %t", seed, area, p, ok)
			}
			if !want {
				continue
			}
			inside++
			covers := 0
			for _, r := range ranges {
				if r.Min <= score && score < r.Max {
					covers++
				}
			}
			if covers != 1 {
				t.Fatalf("seed %d: %d ranges of %+v cover %v", seed, covers, area, FromScore(score))
			}
		}
	}
	if inside < 10000 {
		t.Fatalf("only %d points fell inside", inside)
	}
}
