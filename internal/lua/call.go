package lua

// Call calls fn from a host or a native function, and returns its first result.
func (s *State) Call(fn Value, args ...Value) Value {
	s.pushNativeFrame()
	v := s.callForOne(fn, args...)
	s.rethrow()
	s.frame = s.frame.caller
	return v
}

// pushNativeFrame gives the running native function a frame. It needs one only
// while it calls back, to be a level in error positions.
func (s *State) pushNativeFrame() {
	f := s.nextFrame()
	f.function, f.tailCalled = nil, false
	s.frame = f
}

func (s *State) pushCall(fn Value, args []Value) (at int) {
	at = s.top
	s.reserveStack(at + 1 + len(args))
	s.top = at + 1 + len(args)
	call := s.stack[at:s.top]
	call[0] = fn
	for i := range args { // quicker than copy for a few
		call[1+i] = args[i]
	}
	return at
}

// callForOne returns the first result, unless the call ends in Raise.
func (s *State) callForOne(fn Value, args ...Value) (first Value) {
	at := s.pushCall(fn, args)
	if !s.callPushed(at) {
		return marker(tagRaised)
	}
	if s.top > at {
		first = s.stack[at]
	}
	s.top = at
	return first
}

// callPushed replaces the function at a slot, and the arguments above it,
// with its results. If it reports false, the call has ended in Raise.
func (s *State) callPushed(at int) (returned bool) {
	if s.goDepth++; s.goDepth >= maxGoDepth {
		s.Errorf("C stack overflow")
	}
	if s.begin(at, s.top, open, noRegister) == calledLua {
		s.frame.entered = true
		s.execute()
	}
	s.goDepth--
	return s.raised == nil
}

func (s *State) nextFrame() *frame {
	if s.frame.callee == nil {
		s.addFrame()
	}
	return s.frame.callee
}

func (s *State) addFrame() {
	if s.frame.depth >= s.Limits.CallDepth {
		s.Errorf("stack overflow")
	}
	s.Charge(frameBytes)
	s.frame.callee = &frame{caller: s.frame, depth: s.frame.depth + 1}
}

// called is how far begin took a call.
type called uint8

const (
	calledNative called = iota // the results are in place
	calledLua                  // the new frame is ready to execute
	calledYield                // the coroutine is to be suspended
	calledRaise                // the call has ended in Raise
)

// begin starts a call of the value at a slot with the arguments up to end.
func (s *State) begin(at, end int, wanted, register uint8) called {
	s.top = end
	if s.stack[at].n != tagFunction && !s.redirect(at, register) {
		return calledRaise
	}
	fn := s.stack[at].function()
	s.Work(1 + (s.top-at)>>3)
	if fn.proto != nil {
		f := s.nextFrame()
		f.result, f.wanted, f.entered, f.tailCalled = at, wanted, false, false
		s.enter(f, fn)
		return calledLua
	}
	end = s.top
	return s.finishNative(fn.native(s, s.stack[at+1:end]), at, end, wanted)
}

// redirect turns a call of what is not a function into one of its __call
// metamethod, of which it becomes the first argument, or else raises an error.
func (s *State) redirect(at int, register uint8) (callable bool) {
	v := s.stack[at]
	handler := s.metamethod(v, eventCall)
	if handler.n != tagFunction {
		s.typeError("call", v, register)
		return false
	}
	s.Push(Value{})
	copy(s.stack[at+1:s.top], s.stack[at:])
	s.stack[at] = handler
	return true
}

// enter makes f the running frame, for the call that lies from f.result to top.
func (s *State) enter(f *frame, fn *Function) {
	p := fn.proto
	s.work -= p.work
	s.reserveStack(s.top + windowSize)
	base := f.result + 1
	given := s.top - base
	f.varargs = 0
	if p.vararg && given > p.params {
		// The parameters move above the extra arguments, which stay in place.
		copy(s.stack[s.top:], s.stack[base:base+p.params])
		base, f.varargs = s.top, given-p.params
	}
	for i := given; i < p.params; i++ {
		s.stack[base+i] = Value{}
	}
	f.function, f.at, f.base = fn, p.entry, base
	s.frame = f
}

// finishNative puts the results of a native function, whose arguments ended
// at end, in place.
func (s *State) finishNative(v Value, at, end int, wanted uint8) called {
	switch v.n {
	case tagPushed:
		s.place(at, s.stack[end:s.top], wanted)
	case tagYield:
		s.running.yieldedAt, s.running.wanted = at, wanted
		return calledYield
	case tagRaised:
		return calledRaise
	default:
		s.stack[at] = v
		s.place(at, s.stack[at:at+1], wanted)
	}
	return calledNative
}

// place moves values to a slot, adjusted to the number wanted. The stack must
// have room.
func (s *State) place(at int, values []Value, wanted uint8) {
	n := int(wanted)
	if wanted == open {
		n = len(values)
		s.work -= n / 8
	}
	s.top = at + n
	target := s.stack[at:s.top]
	for i := range target {
		if i < len(values) {
			target[i] = values[i]
		} else {
			target[i] = Value{}
		}
	}
}

// end returns where a list of count values from a slot ends.
func (s *State) end(first int, count uint8) int {
	if count == open {
		return s.top
	}
	return first + int(count)
}

// tailCall replaces the running frame with a call, unless that is native.
func (s *State) tailCall(f *frame, in *instruction) called {
	at := f.base + int(in.a)
	s.top = s.end(at+1, in.b)
	if s.stack[at].n != tagFunction && !s.redirect(at, in.a) {
		return calledRaise
	}
	fn := s.stack[at].function()
	if fn.proto == nil {
		return s.begin(at, s.top, open, in.a)
	}
	s.Work(1)
	s.place(f.result, s.stack[at:s.top], open)
	f.tailCalled = true
	s.enter(f, fn)
	return calledLua
}

// closure makes a function of p in register a. It is stored before it
// captures, so that a local function can hold itself.
func (s *State) closure(p *proto, registers *[windowSize]Value, a uint8) {
	n := len(p.captures)
	s.Charge(functionBytes + n*valueBytes)
	var fn *Function
	if 0 < n && n <= 2 {
		both := new(struct {
			Function
			room [2]Value
		})
		fn, both.upvalues = &both.Function, both.room[:n]
	} else {
		fn = &Function{upvalues: make([]Value, n)}
	}
	fn.proto = p
	registers[a] = reference(fn, tagFunction)
	for i, c := range p.captures {
		if c.register {
			fn.upvalues[i] = registers[c.index]
		} else {
			fn.upvalues[i] = s.frame.function.upvalues[c.index]
		}
	}
}
