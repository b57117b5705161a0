package sim

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/anishathalye/porcupine"
)

// Registers, lists and streams are all modelled as a run of words.
type verb string

const (
	read    verb = "read"
	replace verb = "replace"
	swap    verb = "swap"  // replace, and return the old
	claim   verb = "claim" // replace if it is empty, and return the old
	push    verb = "push"  // and return the length
	pop     verb = "pop"
)

type call struct {
	key  string
	verb verb
	word string
}

func (c call) on(state string) (result, next string) {
	switch c.verb {
	case replace:
		return "OK", c.word
	case swap:
		return state, c.word
	case claim:
		return state, cmp.Or(state, c.word)
	case push:
		next = strings.TrimSpace(state + " " + c.word)
		return strconv.Itoa(strings.Count(next, " ") + 1), next
	case pop:
		result, next, _ = strings.Cut(state, " ")
		return result, next
	default:
		return state, state
	}
}

// unknown is the result of a call that got no reply. Such a call never returns,
// so it may take effect after all the others, which is as good as not at all.
const unknown = "?"

func model() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return "" },
		Step: func(state, input, output any) (bool, any) {
			result, next := input.(call).on(state.(string))
			return output == unknown || output == result, next
		},
	}
}

// A history is what clients asked and were told, by key.
type history struct {
	mu    sync.Mutex
	clock int64 // simulated time has ties
	calls map[string][]porcupine.Operation
}

func (h *history) now() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clock++
	return h.clock
}

func (h *history) add(c call, began int64, result string, node uint64, at string) {
	op := porcupine.Operation{Input: c, Output: result, Call: began, Return: h.now(), Metadata: fmt.Sprintf("node %d at %s", node, at)}
	if result == unknown {
		op.Return = math.MaxInt64
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls[c.key] = append(h.calls[c.key], op)
}

func (h *history) keys() []string { return slices.Sorted(maps.Keys(h.calls)) }

// check describes the first key whose calls have no order that explains them.
func (h *history) check() string {
	for _, key := range h.keys() {
		if calls := h.calls[key]; !porcupine.CheckOperations(model(), calls) {
			lines := []string{"the history of " + key + " is not linearizable:"}
			for _, op := range calls {
				lines = append(lines, fmt.Sprintf("%6d..%-6d %v = %q, %s", op.Call, min(op.Return, 999999), op.Input, op.Output, op.Metadata))
			}
			return strings.Join(lines, "\n")
		}
	}
	return ""
}
