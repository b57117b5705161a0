package lua

import "github.com/millrace-mq/millrace/internal/lua/numeral"

// Native is a function written in Go. It returns its one result, or Pushed().
type Native func(s *State, args Args) Value

// Args are a native function's arguments. They are valid until it returns.
type Args []Value

// At returns the nth argument, counting from 1, or nil if there is none.
func (a Args) At(n int) Value {
	if n <= len(a) {
		return a[n-1]
	}
	return Value{}
}

// Function is a Lua closure or a native function.
type Function struct {
	proto    *proto
	native   Native
	upvalues []Value
	mark     epoch
	iterates iteration
}

// iteration names the iterators that the machine steps without a call.
type iteration uint8

const (
	iteratesPairs iteration = iota + 1
	iteratesIndexes
)

// NewFunction returns native as a value. Any values that it keeps alive are
// given as held, so that they count as memory.
func (s *State) NewFunction(native Native, held ...Value) Value {
	s.Charge(functionBytes + len(held)*valueBytes)
	return reference(&Function{native: native, upvalues: held}, tagFunction)
}

// Pushed is what a native function returns when its results, of which there
// may be none, are the values that it has pushed.
func Pushed() Value { return marker(tagPushed) }

// ResultsDropped reports that the running native function was called as a
// statement, so that it need not build a result.
func (s *State) ResultsDropped() bool {
	f := s.frame
	return f.function != nil && f.at.op == opCall && f.at.c == 0
}

// Push puts v on the stack, as a result or to have its memory counted.
func (s *State) Push(v Value) {
	s.reserveStack(s.top + 1)
	s.stack[s.top] = v
	s.top++
}

// Pop removes the value that was pushed last.
func (s *State) Pop() Value {
	s.top--
	return s.stack[s.top]
}

// Return pushes results and returns Pushed().
func (s *State) Return(results ...Value) Value {
	s.reserveStack(s.top + len(results))
	for _, v := range results {
		s.stack[s.top] = v
		s.top++
	}
	return Pushed()
}

// ExpectedArg raises an error because the nth argument is not of a type.
func (s *State) ExpectedArg(args Args, n int, expected Type) {
	got := "no value"
	if n <= len(args) {
		got = args[n-1].Type().String()
	}
	s.ArgError(n, expected.String()+" expected, got "+got)
}

// AnyArg returns the nth argument, which must be present.
func (s *State) AnyArg(args Args, n int) Value {
	if n > len(args) {
		s.ArgError(n, "value expected")
	}
	return args[n-1]
}

// TableArg returns the nth argument, which must be a table.
func (s *State) TableArg(args Args, n int) *Table {
	v := args.At(n)
	if v.n != tagTable {
		s.ExpectedArg(args, n, TypeTable)
	}
	return v.table()
}

// FunctionArg returns the nth argument, which must be a function.
func (s *State) FunctionArg(args Args, n int) Value {
	v := args.At(n)
	if v.n != tagFunction {
		s.ExpectedArg(args, n, TypeFunction)
	}
	return v
}

// StringArg returns the nth argument, which must be a string or a number. It
// accounts for the work of one pass over it.
func (s *State) StringArg(args Args, n int) string {
	text := s.SubjectArg(args, n)
	s.work -= len(text) / bytesPerWork
	return text
}

// SubjectArg is StringArg for a function that may read only part of the
// string, and accounts for that itself.
func (s *State) SubjectArg(args Args, n int) string {
	v := args.At(n)
	if !v.IsString() {
		var ok bool
		if v, ok = s.ToString(v); !ok {
			s.ExpectedArg(args, n, TypeString)
		}
	}
	return v.str()
}

// NumberArg returns the nth argument, which must be or spell a number.
func (s *State) NumberArg(args Args, n int) float64 {
	if v := args.At(n); v.IsNumber() {
		return v.Float()
	}
	f, ok := s.ToNumber(args.At(n))
	if !ok {
		s.ExpectedArg(args, n, TypeNumber)
	}
	return f
}

// ToNumber is Value.ToNumber with the work accounted for.
func (s *State) ToNumber(v Value) (float64, bool) {
	s.work -= len(v.Str()) / bytesPerWork
	return v.ToNumber()
}

// IntArg returns the nth argument, truncated to an integer. Its size is held
// to what the caller can add to without overflow.
func (s *State) IntArg(args Args, n int) int {
	const bound = 1 << 60
	return int(min(max(numeral.Truncate(s.NumberArg(args, n)), -bound), bound))
}

// OptionalInt is IntArg for an argument that may be nil or absent.
func (s *State) OptionalInt(args Args, n, otherwise int) int {
	if args.At(n).IsNil() {
		return otherwise
	}
	return s.IntArg(args, n)
}

// OptionalString is StringArg for an argument that may be nil or absent.
func (s *State) OptionalString(args Args, n int, otherwise string) string {
	if args.At(n).IsNil() {
		return otherwise
	}
	return s.StringArg(args, n)
}
