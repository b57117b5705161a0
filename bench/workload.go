//go:build linux

package main

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"strings"
	"time"
)

// A workload is one row of the results. See [batch] for how operations are written.
type workload struct {
	name string
	// servers, if set, are the only ones that it is meant for.
	servers string
	script  string
	setup   string
	fill    []repeated

	op           string // what is timed
	conns, depth int    // 48 connections with 32 operations in flight, unless stated
	payload      int    // 100 bytes, unless stated
	consume      string // with consumers, what they finish is counted instead
	consumers    int
	delay        time.Duration // before an operation is due to be consumed
	parked       repeated      // idle connections
	alongside    string        // repeated on one more connection
	disturb      string        // sent once, as timing begins
	atLeast      time.Duration

	// check is "command = reply; …". In a reply, {ops} is the number of
	// operations, and a final "…" stands for the rest.
	check string

	// A paced workload offers operations at a fixed rate, and times each from
	// when it should have been sent until a consumer has it.
	rate    float64
	pacedBy string // sets rate to half of what a peer reaches on that workload

	baseline string          // a workload to compare with, as the peers cannot run this one
	oursOnly bool            // the same, with nothing to compare
	onPeers  func(*workload) // turns it into what Redis's users do instead
	measure  func(*server, *workload) ([]figure, error)
}

type repeated struct {
	times int
	op    string
}

const million, megabyte = 1_000_000, 1 << 20

// with returns a changed copy under another name.
func (w workload) with(name string, change func(*workload)) workload {
	w.name = name
	change(&w)
	return w
}

// resolve fills in the defaults and what the flags override.
func (w workload) resolve(o *options) *workload {
	if w.consumers == w.conns && w.conns > 0 {
		w.consumers = cmp.Or(o.conns, w.conns)
	}
	w.conns, w.depth, w.payload = cmp.Or(o.conns, w.conns, 48), cmp.Or(o.depth, w.depth, 32), cmp.Or(o.payload, w.payload, 100)
	if w.rate > 0 || w.pacedBy != "" {
		w.rate = cmp.Or(o.rate, w.rate)
	}
	return &w
}

// expand replaces the placeholders that do not vary.
func (w *workload) expand(text string) string {
	if !strings.Contains(text, "{") {
		return text
	}
	return strings.NewReplacer("{val}", letters(w.payload), "{sha}", fmt.Sprintf("%x", sha1.Sum([]byte(w.script)))).Replace(text)
}

// A group is some workloads that -workloads can name together.
type group struct {
	name      string
	workloads []workload
}

func groups() []group {
	return []group{
		{"core", coreWorkloads()},
		{"families", familyWorkloads()},
		{"lua", luaWorkloads()},
		{"features", featureWorkloads()},
		{"clients", clientWorkloads()},
		{"latency", latencyWorkloads()},
		{"scale", scaleWorkloads()},
		{"memory", memoryWorkloads()},
		{"backlog", backlogWorkloads()},
		{"transfer", transferWorkloads()},
		{"sustained", sustainedWorkloads()},
		{"cluster", clusterWorkloads()},
		{"limits", limitWorkloads()},
	}
}
