package lua_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
)

// BenchmarkBesideRedis runs each program of testdata/speed here and in Redis
// by turns, and reports the ratio of their best times: above 1, this is faster.
func BenchmarkBesideRedis(b *testing.B) {
	files, err := filepath.Glob("testdata/speed/*.lua")
	if err != nil {
		b.Fatal(err)
	}
	redis := servertest.StartRedis(b).Dial()
	for _, file := range files {
		b.Run(strings.TrimSuffix(filepath.Base(file), ".lua"), func(b *testing.B) {
			m, source := newMachine(b), readFile(b, file)
			fn, ours, theirs := m.compile(source), time.Hour, time.Hour
			for b.Loop() {
				start := time.Now()
				got, err := m.run(fn)
				middle := time.Now()
				want := redis.Must("EVAL", source, "0").Text
				ours, theirs = min(ours, middle.Sub(start)), min(theirs, time.Since(middle))
				if err != nil || strconv.FormatFloat(got.Float(), 'f', -1, 64) != want {
					b.Fatalf("got %v, %v; want %s", got, err, want)
				}
			}
			b.ReportMetric(float64(ours), "ns/op")
			b.ReportMetric(float64(theirs)/float64(ours), "x-redis")
		})
	}
}
