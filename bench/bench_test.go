//go:build linux

package main

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestScannerAtEverySplit(t *testing.T) {
	const wire = "+OK\r\n:-12\r\n*2\r\n$3\r\na\r\n\r\n*0\r\n%1\r\n$0\r\n\r\n,1.5\r\n$1\r\n-\r\n"
	for split := range len(wire) {
		var bulks []string
		s := scanner{onBulk: func(_ int, text []byte) { bulks = append(bulks, string(text)) }}
		used, first, errFirst := s.scan([]byte(wire[:split]))
		rest, second, errSecond := s.scan([]byte(wire[used:]))
		if errFirst != nil || errSecond != nil || used+rest != len(wire) || first+second != 5 || !slices.Equal(bulks, []string{"a\r\n", "", "-"}) {
			t.Fatalf("split at %d: %d replies, bulks %q, %v, %v", split, first+second, bulks, errFirst, errSecond)
		}
	}
}

func TestScannerRefusesErrorsAndNils(t *testing.T) {
	for _, wire := range []string{"-ERR no\r\n", "*2\r\n:1\r\n-ERR no\r\n", "$-1\r\n", "*-1\r\n", "_\r\n"} {
		if _, _, err := new(scanner).scan([]byte(wire)); err == nil {
			t.Errorf("accepted %q", wire)
		}
	}
}

func TestBatchNumbersItsOperations(t *testing.T) {
	got := string(newBatch(`A k{seq}; B {"a":1}`, 2, &workload{}).fill(41, 0))
	want := "*2 $1 A $10 k000000041 *2 $1 B $7 {\"a\":1} *2 $1 A $10 k000000042 *2 $1 B $7 {\"a\":1} "
	if got != strings.ReplaceAll(want, " ", "\r\n") {
		t.Errorf("got %q", got)
	}
}

func TestHistogramQuantiles(t *testing.T) {
	var h histogram
	for i := range 1000 {
		h.add(time.Duration(i+1)*time.Millisecond, 2)
	}
	for _, q := range []float64{0.5, 0.99, 0.999} {
		if got := h.ms(q); math.Abs(got/(q*1000)-1) > 0.02 {
			t.Errorf("quantile %v is %v ms", q, got)
		}
	}
}

func TestNATSScanAtEverySplit(t *testing.T) {
	const wire = "INFO {}\r\nMSG r 1 9\r\n{\"seq\":1}\r\nPING\r\nMSG r 1 9\r\n{\"seq\":2}\r\n"
	ignore := func([]byte) error { return nil }
	for split := range len(wire) {
		used, first, errFirst := natsScan([]byte(wire[:split]), ignore)
		rest, second, errSecond := natsScan([]byte(wire[used:]), ignore)
		if errFirst != nil || errSecond != nil || used+rest != len(wire) || first+second != 2 {
			t.Fatalf("split at %d: %d replies, %v, %v", split, first+second, errFirst, errSecond)
		}
	}
	if _, _, err := natsScan([]byte("MSG r 1 12\r\n{\"error\":{}}\r\n"), ignore); err == nil {
		t.Error("accepted a refusal")
	}
}

func TestMain(m *testing.M) {
	hostIfAsked()
	m.Run()
}

// TestWorkloadsCheckOut runs one workload of each kind for a moment. It looks
// at outcomes, not at speed.
func TestWorkloadsCheckOut(t *testing.T) {
	brief := options{
		servers: "millrace-embedded", millraceFlags: "--log-prepare-bytes 0", dir: t.TempDir(),
		rounds: 1, duration: 20 * time.Millisecond, rate: 1000, conns: 2, backlogMB: 1,
	}
	for workloads, change := range map[string]func(*options){
		"queue,list,pubsub,sale,job,multi-atomic,latency-steady,patterns-100,zpopmin-zadd-100,go-redis-queue": func(*options) {},
		"xadd-8k,queue,pubsub": func(o *options) { o.tls, o.resp3 = true, true },
		"limit-xadd":           func(o *options) { o.servers = "answerer" },
	} {
		o := brief
		o.workloads = workloads
		change(&o)
		if err := run(&o, t.Output()); err != nil {
			t.Errorf("%s: %v", workloads, err)
		}
	}
	c, err := newContender(brief.servers, &brief)
	if err != nil {
		t.Fatal(err)
	}
	misdirected := xadd().with("misdirected", func(w *workload) { w.op = "XADD elsewhere * f v" })
	if _, err := measureOnce(c, misdirected.resolve(&brief), &brief); err == nil || !strings.Contains(err.Error(), "wrong outcome") {
		t.Errorf("a run that wrote to the wrong key gave %v", err)
	}
}
