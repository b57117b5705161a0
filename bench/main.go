//go:build linux

// Bench measures millrace beside Redis and Valkey. Each run gets a fresh
// server, the servers take turns, and each run's outcome is checked.
//
//	go run ./bench
//	go run ./bench -workloads xadd,queue -servers millrace,redis-off -payload 1000
//	go run ./bench -list
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const usualServers = "millrace,redis,valkey,redis-off,valkey-off"

type options struct {
	workloads, servers, addr      string
	millrace, redis, valkey, nats string
	millraceFlags                 string
	ioThreads                     int
	dir, chart                    string

	rounds                 int
	duration               time.Duration
	conns, depth, payload  int
	rate                   float64
	backlogMB              int
	resp3, unixSocket, tls bool
	list                   bool

	identity identity // for -tls
}

func main() {
	hostIfAsked()
	var o options
	flag.StringVar(&o.workloads, "workloads", "core", "workloads or groups to run, parted by commas; * matches any text")
	flag.BoolVar(&o.list, "list", false, "list the groups and their workloads")
	flag.StringVar(&o.servers, "servers", "", "servers to start (default: the workload's, or "+usualServers+"), of\n"+serverNames)
	flag.StringVar(&o.addr, "addr", "", "measure the server at this `host:port` instead; its database 0 must be empty")
	flag.StringVar(&o.millrace, "millrace", "", "millrace's `path` (default: build it)")
	flag.StringVar(&o.redis, "redis", cmp.Or(os.Getenv("REDIS_SERVER"), "redis-server"), "Redis's `path`, also taken from $REDIS_SERVER")
	flag.StringVar(&o.valkey, "valkey", cmp.Or(os.Getenv("VALKEY_SERVER"), "valkey-server"), "Valkey's `path`, also taken from $VALKEY_SERVER")
	flag.StringVar(&o.nats, "nats", cmp.Or(os.Getenv("NATS_SERVER"), "nats-server"), "NATS's `path`, also taken from $NATS_SERVER")
	flag.StringVar(&o.millraceFlags, "millrace-flags", "", "more `flags` for millrace, in which {node} is a node's number")
	flag.IntVar(&o.ioThreads, "io-threads", runtime.NumCPU(), "io-threads for peers such as redis-threads and valkey-off-threads")
	flag.StringVar(&o.dir, "dir", os.TempDir(), "a `folder` on the disk to measure")
	flag.StringVar(&o.chart, "chart", "", "draw the ratios in this SVG `file`")
	flag.IntVar(&o.rounds, "rounds", 3, "runs to take the median of")
	flag.DurationVar(&o.duration, "duration", 2*time.Second, "how long to time each run")
	flag.IntVar(&o.conns, "conns", 0, "connections (default: the workload's)")
	flag.IntVar(&o.depth, "depth", 0, "operations in flight on each connection (default: the workload's)")
	flag.IntVar(&o.payload, "payload", 0, "bytes in a value (default: the workload's)")
	flag.Float64Var(&o.rate, "rate", 0, "operations a second in the latency workloads (default: half a peer's capacity)")
	flag.IntVar(&o.backlogMB, "backlog", 2048, "`megabytes` in the backlog workloads")
	flag.BoolVar(&o.resp3, "resp3", false, "speak RESP3")
	flag.BoolVar(&o.unixSocket, "unix", false, "connect through a Unix socket")
	flag.BoolVar(&o.tls, "tls", false, "connect through TLS")
	flag.Parse()

	// Servers are told to die with the thread that starts them.
	runtime.LockOSThread()
	if o.list {
		list(os.Stdout)
	} else if err := run(&o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func list(out io.Writer) {
	for _, g := range groups() {
		fmt.Fprint(out, g.name, ":")
		for _, w := range g.workloads {
			fmt.Fprint(out, " ", w.name)
		}
		fmt.Fprintln(out)
	}
}

// choose returns the workloads that patterns name, each after the one that it depends on.
func choose(patterns string, o *options) ([]*workload, error) {
	var chosen []*workload
	for pattern := range strings.SplitSeq(patterns, ",") {
		before := len(chosen)
		for _, g := range groups() {
			for _, w := range g.workloads {
				if matched, _ := path.Match(pattern, w.name); !matched && pattern != g.name {
					continue
				}
				if needs := cmp.Or(w.baseline, w.pacedBy); needs != "" && w.resolve(o).rate == 0 {
					first, _ := choose(needs, o)
					chosen = append(chosen, first...)
				}
				chosen = append(chosen, w.resolve(o))
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("no workload matches %q: see -list", pattern)
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(chosen, func(w *workload) bool {
		repeat := seen[w.name]
		seen[w.name] = true
		return repeat
	}), nil
}

func run(o *options, out io.Writer) (err error) {
	if min(o.rounds, int(o.duration), o.backlogMB) < 1 || min(o.conns, o.depth, o.payload) < 0 || o.rate < 0 {
		return errors.New("counts, sizes and durations must be positive")
	}
	if o.tls && (o.unixSocket || o.addr != "") {
		return errors.New("-tls goes with neither -unix nor -addr")
	}
	workloads, err := choose(o.workloads, o)
	if err != nil {
		return err
	}
	if o.dir, err = os.MkdirTemp(o.dir, "millrace-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(o.dir)) }()
	go removeOnInterrupt(o.dir)
	if o.identity, err = newIdentity(o.dir); err != nil {
		return err
	}
	r := &report{results: map[cell][]figure{}}
	if r.contenders, err = contenders(workloads, o); err != nil {
		return err
	}
	var failures []error
	for _, w := range workloads {
		if w.pacedBy != "" && w.rate == 0 {
			w.rate = r.capacity(w.pacedBy) / 2
		}
		failures = append(failures, r.measure(w, o))
		r.printDetail(out, w)
	}
	r.printTable(out, workloads)
	if o.chart != "" {
		failures = append(failures, os.WriteFile(o.chart, r.chart(workloads), 0o644))
	}
	return errors.Join(failures...)
}

// removeOnInterrupt leaves no gigabytes behind. Servers die with this process.
func removeOnInterrupt(dir string) {
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	<-interrupted
	_ = os.RemoveAll(dir)
	os.Exit(1)
}

// serversFor returns the names of the servers that run w. -servers can narrow a
// workload's own choice, but not replace it.
func serversFor(w *workload, o *options) []string {
	if o.addr != "" {
		return []string{o.addr}
	}
	own, given := strings.Split(w.servers, ","), strings.Split(cmp.Or(o.servers, w.servers, usualServers), ",")
	if w.servers == "" {
		return given
	} else if given = slices.DeleteFunc(given, func(name string) bool { return !slices.Contains(own, name) }); len(given) > 0 {
		return given
	}
	return own
}

// contenders finds all the servers at the outset, so that a missing one wastes no time.
func contenders(workloads []*workload, o *options) ([]*contender, error) {
	if o.addr != "" {
		return []*contender{running(o.addr)}, nil
	}
	var all []*contender
	for _, w := range workloads {
		for _, name := range serversFor(w, o) {
			if slices.ContainsFunc(all, func(c *contender) bool { return c.name == name }) {
				continue
			}
			c, err := newContender(name, o)
			if err != nil {
				return nil, err
			}
			all = append(all, c)
		}
	}
	return all, nil
}
