//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// report holds the median figures of each workload on each server.
type report struct {
	contenders []*contender
	results    map[cell][]figure
}

type cell struct{ workload, server string }

// measure lets the servers take turns, so that a noisy spell falls on them all.
func (r *report) measure(w *workload, o *options) error {
	if w.measure != nil && o.addr != "" {
		return fmt.Errorf("%s must start the server itself", w.name)
	}
	var failures []error
	runs := map[*contender][][]figure{}
	for round := range o.rounds {
		for _, c := range r.contenders {
			if !slices.Contains(serversFor(w, o), c.name) || c.peer && (w.oursOnly || w.baseline != "") || len(runs[c]) < round {
				continue
			}
			if figures, err := measureOnce(c, w, o); err != nil {
				failures = append(failures, fmt.Errorf("%s on %s: %w", w.name, c.name, err))
			} else if runs[c] = append(runs[c], figures); round == o.rounds-1 {
				r.results[cell{w.name, c.name}] = medians(runs[c])
			}
		}
	}
	return errors.Join(failures...)
}

func medians(runs [][]figure) []figure {
	figures := slices.Clone(runs[0])
	for i := range figures {
		slices.SortFunc(runs, func(a, b []figure) int { return cmp.Compare(a[i].value, b[i].value) })
		figures[i].value = (runs[len(runs)/2][i].value + runs[(len(runs)-1)/2][i].value) / 2
	}
	return figures
}

// best returns the best headline among the servers that pass the test, or NaN.
func (r *report) best(workload string, among func(*contender) bool) figure {
	best := figure{value: math.NaN()}
	for _, c := range r.contenders {
		if figures := r.results[cell{workload, c.name}]; figures != nil && among(c) {
			if f := figures[0]; math.IsNaN(best.value) || f.value > best.value == f.higherIsBetter() {
				best = f
			}
		}
	}
	return best
}

func ours(c *contender) bool         { return !c.peer && c.durable }
func durablePeer(c *contender) bool  { return c.peer && c.durable }
func volatilePeer(c *contender) bool { return c.peer && !c.durable }

// capacity returns the operations a second of the faster durable peer, if one ran.
func (r *report) capacity(workload string) float64 {
	if f := r.best(workload, durablePeer); !math.IsNaN(f.value) {
		return f.value * 1000
	}
	return r.best(workload, func(*contender) bool { return true }).value * 1000
}

// ratio is millrace's headline over the best rival's.
func (r *report) ratio(w *workload, rivals func(*contender) bool) float64 {
	return r.best(w.name, ours).value / r.best(w.name, rivals).value
}

func (r *report) printDetail(out io.Writer, w *workload) {
	for _, c := range r.contenders {
		if figures := r.results[cell{w.name, c.name}]; figures != nil {
			fmt.Fprintf(out, "%-23s %-17s", w.name, c.name)
			for _, f := range figures {
				fmt.Fprintf(out, " %6s %s", number(f.value, ""), f.unit)
			}
			if ratio := r.best(w.name, ours).value / figures[0].value; c.peer && !math.IsNaN(ratio) {
				fmt.Fprintf(out, "   millrace: %s", number(ratio, "x"))
			}
			fmt.Fprintln(out)
		}
	}
}

// printTable writes Markdown.
func (r *report) printTable(out io.Writer, workloads []*workload) {
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	row := func(name string, cells []string) {
		fmt.Fprintf(table, "| %s\t| %s\t|\n", name, strings.Join(cells, "\t| "))
	}
	var names []string
	for _, c := range r.contenders {
		names = append(names, c.name)
	}
	fmt.Fprintln(out)
	row("Workload", append(names, "to always", "to off"))
	row("---", slices.Repeat([]string{"--:"}, len(names)+2))
	for _, w := range workloads {
		name, cells := w.name, make([]string, len(names))
		for i, server := range names {
			if figures := r.results[cell{w.name, server}]; figures != nil {
				name, cells[i] = w.name+", "+figures[0].unit, number(figures[0].value, "")
			}
		}
		if w.baseline != "" {
			name += " (" + number(100*r.best(w.name, ours).value/r.best(w.baseline, ours).value, "%") + " of " + w.baseline + ")"
		}
		row(name, append(cells, number(r.ratio(w, durablePeer), "x"), number(r.ratio(w, volatilePeer), "x")))
	}
	_ = table.Flush() // as with the other output
	fmt.Fprintln(out, "\nRatios are millrace's figure over the better peer's, with appendfsync always and with persistence off.")
}

// number writes at least three significant digits.
func number(v float64, suffix string) string {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return "-"
	}
	decimals := 0
	for scaled := math.Abs(v); scaled > 0 && scaled < 100 && decimals < 6; scaled *= 10 {
		decimals++
	}
	return strconv.FormatFloat(v, 'f', decimals, 64) + suffix
}

// chart draws, for each rate, a bar for each of its two ratios.
func (r *report) chart(workloads []*workload) []byte {
	const left, width, rowHeight, top = 150, 520, 34, 50
	series := []struct {
		rivals       func(*contender) bool
		colour, text string
	}{{durablePeer, "#1f6fb2", "appendfsync always"}, {volatilePeer, "#e08a2e", "persistence off"}}
	workloads = slices.DeleteFunc(slices.Clone(workloads), func(w *workload) bool { return !r.best(w.name, ours).higherIsBetter() })
	longest := 1.0
	for _, w := range workloads {
		for _, s := range series {
			if ratio := r.ratio(w, s.rivals); ratio > longest {
				longest = ratio
			}
		}
	}
	var svg strings.Builder
	height := top + rowHeight*len(workloads)
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", left+width+60, height+20)
	fmt.Fprintln(&svg, `<rect width="100%" height="100%" fill="white"/>`)
	fmt.Fprintf(&svg, `<text x="%d" y="16">millrace, durable, over the faster of Redis and Valkey with</text>`+"\n", left)
	for i, s := range series {
		fmt.Fprintf(&svg, `<text x="%d" y="34" fill="%s">■ %s</text>`+"\n", left+160*i, s.colour, s.text)
		for row, w := range workloads {
			if ratio := r.ratio(w, s.rivals); !math.IsNaN(ratio) {
				y, length := top+rowHeight*row+13*i, ratio/longest*width
				fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="12" fill="%s"/><text x="%.0f" y="%d">%.1fx</text>`+"\n",
					left, y, length, s.colour, left+length+4, y+10, ratio)
			}
		}
	}
	for row, w := range workloads {
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-8, top+rowHeight*row+17, w.name)
	}
	level := left + width/longest
	fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="black" stroke-dasharray="3"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">1x</text>`+"\n</svg>\n",
		level, top-6, height, height+14)
	return []byte(svg.String())
}
