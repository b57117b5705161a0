package lua_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
)

// BenchmarkBesideRedis runs each program of testdata/speed here and in Redis
// by turns, and reports the ratio of their CPU times, which include Go's
// collector: above 1, this is faster.
func BenchmarkBesideRedis(b *testing.B) {
	files, err := filepath.Glob("testdata/speed/*.lua")
	if err != nil {
		b.Fatal(err)
	}
	redis := servertest.StartRedis(b).Dial()
	for _, file := range files {
		b.Run(strings.TrimSuffix(filepath.Base(file), ".lua"), func(b *testing.B) {
			m, source := newMachine(b), readFile(b, file)
			fn, ours, theirs := m.compile(source), -ownCPU(b), -redisCPU(b, redis)
			for b.Loop() {
				got, err := m.run(fn)
				want := redis.Must("EVAL", source, "0").Text
				if err != nil || strconv.FormatFloat(got.Float(), 'f', -1, 64) != want {
					b.Fatalf("got %v, %v; want %s", got, err, want)
				}
			}
			ours, theirs = ours+ownCPU(b), theirs+redisCPU(b, redis)
			b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
			b.ReportMetric(float64(theirs)/float64(ours), "x-redis")
		})
	}
}

func ownCPU(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func redisCPU(b *testing.B, redis *servertest.Client) (total time.Duration) {
	for _, field := range []string{"used_cpu_user", "used_cpu_sys"} {
		seconds, err := time.ParseDuration(redis.Info("cpu", field) + "s")
		if err != nil {
			b.Fatal(err)
		}
		total += seconds
	}
	return total
}
