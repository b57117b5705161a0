package script

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace-mq/millrace/internal/lua"
)

// A library's functions may keep state in its locals. That of all libraries
// counts towards the memory limit of each call.

func (l *library) bodies(yield func(lua.Value) bool) {
	for _, f := range l.functions {
		if !yield(f.body) {
			return
		}
	}
}

func (m *functionMachine) allBodies(yield func(lua.Value) bool) {
	for _, l := range append(slices.AppendSeq(slices.Clone(m.staged), maps.Values(m.compiled)), m.loading) {
		if l == nil {
			continue
		}
		for body := range l.bodies {
			if !yield(body) {
				return
			}
		}
	}
}

// dropLargest forgets libraries' state until it takes half of the limit at
// most, or else every later call would fail. Their next call loads them afresh,
// as after a restart.
func (m *functionMachine) dropLargest() {
	sizes, total := map[string]int{}, 0
	for name, l := range m.compiled {
		sizes[name] = m.Measure(l.bodies)
		total += sizes[name]
	}
	for _, name := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) }) {
		if total <= m.Limits.Memory/2 {
			return
		}
		delete(m.compiled, name)
		total -= sizes[name]
	}
}
