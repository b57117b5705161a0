package lua

import (
	"iter"
	"maps"
	"slices"
)

// Limits bound what a script can use.
type Limits struct {
	Memory    int // bytes that are reachable at once
	Values    int // that one call such as unpack can return
	CallDepth int
	Nesting   int // of blocks and expressions in the source
	// PackNesting is where cmsgpack packs a table as nil, which also ends a cycle.
	PackNesting int
}

// DefaultLimits returns limits that are generous to any real script.
func DefaultLimits() Limits {
	return Limits{Memory: 2 << 30, Values: 1_000_000, CallDepth: 20_000, Nesting: 1000, PackNesting: 16}
}

const (
	// maxGoDepth bounds calls that recurse in Go: pcall, metamethods,
	// callbacks and resumed coroutines.
	maxGoDepth = 200
	// workQuantum is the work between calls of the interrupt hook. A unit is
	// about one turn of a loop.
	workQuantum = 1 << 14
	// windowSize is the slots that the stack has from any frame's base on, so
	// that a register needs no bounds check.
	windowSize   = 256
	initialStack = 2 * windowSize
)

// State is a Lua machine with its globals.
type State struct {
	thread
	work int // left before the next interrupt

	// Globals is the environment of all code. It starts with the base and
	// coroutine libraries.
	Globals *Table
	// Limits may be changed between runs.
	Limits Limits
	// Interrupt, if set, is called every so often during a long run. An error
	// from it aborts the run.
	Interrupt func() error
	// Kept, if set, yields the values that the host keeps between runs. What
	// they reach counts towards Limits.Memory.
	Kept iter.Seq[Value]

	heap
	goDepth       int
	running       *coroutine // nil in the main thread
	spare         thread     // of a dead coroutine, for the next one
	stringMeta    *Table
	stringMethods *Table
	resets        []func()
	hints         hints
	abortedAt     Position
	raised        *Error // on its way from Raise to Try
}

// thread is a stack of values and of calls.
type thread struct {
	stack []Value
	// top is the end of an open list of values or, while a native function
	// runs, of its arguments and what it has pushed.
	top   int
	frame *frame
}

// frame is a call of a Lua function or, with no function, of a native one that
// has called back. Frames are kept for reuse, so their addresses are stable.
type frame struct {
	function       *Function
	at             *instruction // being run; saved before anything that can fail or call
	base           int          // of the registers
	result         int          // where the results go
	varargs        int          // how many lie just below base
	wanted         uint8        // results, or open
	entered        bool         // from Go, so its return ends State.execute
	tailCalled     bool
	depth          int
	caller, callee *frame
}

func newThread(slots int) thread { return thread{stack: make([]Value, slots), frame: new(frame)} }

// NewState returns a machine with the base and coroutine libraries.
func NewState(limits Limits) *State {
	s := &State{thread: newThread(initialStack), work: workQuantum, Limits: limits}
	s.nextCensus = limits.Memory
	s.Globals = s.NewTable(0, 0)
	s.openBase()
	s.openCoroutine()
	return s
}

// Library is a set of native functions by name.
type Library map[string]Native

// NewLibrary returns a table of functions.
func (s *State) NewLibrary(library Library) *Table {
	t := s.NewTable(0, len(library))
	s.Install(t, library)
	return t
}

// Install adds functions to a table, always in the same order.
func (s *State) Install(t *Table, library Library) {
	for _, name := range slices.Sorted(maps.Keys(library)) {
		s.SetField(t, name, s.NewFunction(library[name]))
	}
}

// SetStringMethods makes the functions of a table, which it freezes, the
// methods of all strings.
func (s *State) SetStringMethods(methods *Table) {
	s.stringMethods, s.stringMeta = methods, s.NewTable(0, 1)
	s.Set(s.stringMeta, eventIndex.key, methods.Value())
	s.Freeze(s.stringMeta)
}

// AfterRun has reset called once, when the current run ends. Libraries use it
// so that one script's settings never reach the next.
func (s *State) AfterRun(reset func()) { s.resets = append(s.resets, reset) }

// Protect is how a host enters the machine: run may use any method of s. The
// error is an *Error, or what the run was aborted with.
func (s *State) Protect(run func()) (err error) {
	s.allocatedAtStart, s.work = s.allocated, workQuantum
	s.nextCensus = min(s.nextCensus, s.censusAt+s.Limits.Memory) // the limit may have been lowered
	main := s.frame
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Error:
			err = r
		case abort:
			err = r.cause
		default:
			panic(r)
		}
		s.frame, s.top, s.goDepth, s.text, s.raised = main, 0, 0, s.text[:0], nil
		for _, reset := range s.resets {
			reset()
		}
		s.resets = s.resets[:0]
		s.releaseMemory()
	}()
	run()
	return nil
}

// Work accounts for n units of work, and calls the interrupt hook when due.
// Native functions call it from any loop whose length a script controls.
func (s *State) Work(n int) {
	if s.work -= n; s.work < 0 {
		s.interrupt()
	}
}

const (
	// bytesPerWork is how much copying or scanning counts as a unit of work.
	bytesPerWork = 32
	// codeShift turns a number of instructions into units of work.
	codeShift = 5
)

func (s *State) interrupt() {
	s.work = workQuantum
	if s.Interrupt != nil {
		if err := s.Interrupt(); err != nil {
			s.Abort(err)
		}
	}
}

// window returns the registers of a frame with the given base.
func (s *State) window(base int) *[windowSize]Value {
	return (*[windowSize]Value)(s.stack[base : base+windowSize])
}

// reserveStack makes the stack at least size slots long.
func (s *State) reserveStack(size int) {
	if size > len(s.stack) {
		s.growStack(size)
	}
}

func (s *State) growStack(size int) {
	size = max(size, 2*len(s.stack))
	s.Charge(size * valueBytes)
	grown := make([]Value, size)
	copy(grown, s.stack)
	s.stack = grown
}
