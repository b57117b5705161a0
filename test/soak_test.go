package test

import (
	"flag"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
)

var soakTime = flag.Duration("soak", 3*time.Second, "how long TestSoak runs")

// TestSoak runs a real process under a steady load. Short lives that end in
// kill -9 come before and after one that lasts half of the run, so that a leak
// shows whether or not a restart would mend it.
func TestSoak(t *testing.T) {
	t.Parallel()
	dir, addr := t.TempDir(), servertest.SocketAddr(t)
	server := servertest.StartProcess(t, addr, "the console is at", binary(t), "--dir", dir, "--port", "0", "--unixsocket", addr.Name,
		"--http", "0", "--chunk-cache-bytes", "4mb", "--log-prepare-bytes", "0")
	load := &soakLoad{t: t, addr: addr, lanes: soakLanes(*soakTime / 30)}
	load.prepare(server.Dial())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer load.stopped.Store(true)
	load.start(&clients)

	kills := 0
	live := func(span time.Duration) (samples []usage) {
		for end := time.Now().Add(span); len(samples) == 0 || time.Now().Before(end) && !t.Failed(); {
			time.Sleep(min(*soakTime/40, time.Second))
			samples = append(samples, measure(t, server, dir))
		}
		if log := server.Log(); strings.Contains(log, "ERROR") {
			t.Errorf("the server logged an error:\n%s", log)
		}
		if t.Failed() {
			t.FailNow()
		}
		server.Restart()
		kills++
		return samples
	}
	shortLives := func() (samples []usage) {
		for end := time.Now().Add(*soakTime / 4); time.Now().Before(end); {
			samples = append(samples, live(1+rand.N(min(*soakTime/8, 20*time.Second)))...)
		}
		return samples[len(samples)/2:]
	}
	before, long, after := shortLives(), live(*soakTime/2), shortLives()
	wantFlat(t, "across lives", before, after)
	wantFlat(t, "in one life", long[len(long)/4:len(long)/2+1], long[len(long)*3/4:])

	t.Logf("%d messages, %d connections, %d kills", load.drain(server.Dial()), load.connections.Load(), kills)
}

// usage is what the server holds at one moment, by the resource's name.
type usage map[string]float64

func measure(t *testing.T, server *servertest.Process, dir string) usage {
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(server.Log())
	response, err := http.Get(url + "/metrics")
	if err != nil {
		t.Fatalf("%v\n%s", err, server.Log())
	}
	defer func() { _ = response.Body.Close() }()
	page, _ := io.ReadAll(response.Body)
	metric := func(name string) float64 {
		_, rest, _ := strings.Cut(string(page), "\nmillrace_"+name+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, _ := strconv.ParseFloat(text, 64)
		return value
	}
	u := usage{"memory MB": metric("process_resident_memory_bytes") / 1e6, "goroutines": metric("goroutines"), "descriptors": metric("process_open_fds")}
	if u["goroutines"] == 0 {
		t.Fatalf("no goroutines among the metrics:\n%s", page)
	}
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil { // or it has just been removed
			u["disk MB"] += float64(info.Size()) / 1e6
		}
	}
	return u
}

// wantFlat compares medians, since collections and checkpoints make each figure a sawtooth.
func wantFlat(t *testing.T, when string, early, late []usage) {
	slack := usage{"memory MB": 12, "goroutines": 8, "descriptors": 8, "disk MB": 40}
	// In a short run the heap and the log have yet to reach their working size, and
	// a median may be one sample, taken before the clients are back.
	if *soakTime < 5*time.Minute {
		slack = usage{"memory MB": 100, "goroutines": 32, "descriptors": 32, "disk MB": 200}
	}
	for name, allowed := range slack {
		median := func(samples []usage) float64 {
			var values []float64
			for _, u := range samples {
				values = append(values, u[name])
			}
			slices.Sort(values)
			return values[len(values)/2]
		}
		from, to := median(early), median(late)
		if t.Logf("%s, %s went from %.0f to %.0f", when, name, from, to); to > from+allowed {
			t.Errorf("%s, %s grew by more than %.0f", when, name, allowed)
		}
	}
}
