package lua

// coroutine is a thread that runs inside its resumer's call of execute. Lua
// 5.1 cannot yield across a native call, so a suspended one is only data.
type coroutine struct {
	// parked is its own thread while it is suspended, and its resumer's while
	// it is active.
	parked  thread
	body    Value // until it starts
	status  status
	resumer *coroutine
	goDepth int // at which it may yield

	// Where the pending call of yield wants its results, and how many.
	yieldedAt int
	wanted    uint8

	mark epoch
}

type status uint8

const (
	suspended status = iota
	active
	dead
)

func (s *State) openCoroutine() {
	s.SetField(s.Globals, "coroutine", s.NewLibrary(Library{
		"create":  coroutineCreate,
		"resume":  coroutineResume,
		"running": coroutineRunning,
		"status":  coroutineStatus,
		"wrap":    coroutineWrap,
		"yield":   coroutineYield,
	}).Value())
}

func coroutineCreate(s *State, args Args) Value {
	body := args.At(1)
	if body.n != tagFunction || body.function().proto == nil {
		s.ArgError(1, "Lua function expected")
	}
	s.Charge(coroutineBytes)
	return reference(&coroutine{body: body}, tagCoroutine)
}

func (s *State) coroutineArg(args Args) *coroutine {
	if args.At(1).n != tagCoroutine {
		s.ArgError(1, "coroutine expected")
	}
	return args[0].coroutine()
}

func coroutineResume(s *State, args Args) Value {
	co := s.coroutineArg(args)
	s.Push(Bool(true))
	if problem, failed := s.resume(co, args[1:]); failed {
		s.Pop()
		return s.Return(Bool(false), problem)
	}
	return Pushed()
}

func coroutineWrap(s *State, args Args) Value {
	co := coroutineCreate(s, args)
	return s.NewFunction(func(s *State, args Args) Value {
		if problem, failed := s.resume(co.coroutine(), args); failed {
			return s.raiseAt(problem, 1)
		}
		return Pushed()
	}, co)
}

func coroutineYield(s *State, _ Args) Value {
	if s.running == nil || s.running.goDepth != s.goDepth {
		s.Throw(String("attempt to yield across metamethod/C-call boundary"))
	}
	return marker(tagYield)
}

func coroutineRunning(s *State, _ Args) Value {
	if s.running == nil {
		return Value{}
	}
	return reference(s.running, tagCoroutine)
}

func coroutineStatus(s *State, args Args) Value { return String(s.statusName(s.coroutineArg(args))) }

func (s *State) statusName(co *coroutine) string {
	if co == s.running {
		return "running"
	}
	return [...]string{suspended: "suspended", active: "normal", dead: "dead"}[co.status]
}

// resume runs co until it yields or ends, and pushes the values that it gives.
func (s *State) resume(co *coroutine, args []Value) (problem Value, failed bool) {
	switch {
	case co.status != suspended:
		return String("cannot resume " + s.statusName(co) + " coroutine"), true
	case s.goDepth+1 >= maxGoDepth:
		return String("C stack overflow"), true
	case co.parked.stack != nil:
	case s.spare.stack != nil:
		co.parked, s.spare = s.spare, thread{}
	default:
		const slots = windowSize + 32
		s.Charge(slots * valueBytes)
		co.parked = newThread(slots)
	}
	results, err := s.runIn(co, args)
	if err != nil {
		return err.Value, true
	}
	s.Return(results...)
	return Value{}, false
}

// runIn switches to co's thread and back, even if the run is aborted.
func (s *State) runIn(co *coroutine, args []Value) (results []Value, err *Error) {
	s.thread, co.parked = co.parked, s.thread
	s.goDepth++
	s.running, co.resumer, co.status, co.goDepth = co, s.running, active, s.goDepth
	defer func() {
		s.thread, co.parked = co.parked, s.thread
		s.running, co.resumer, s.goDepth = co.resumer, nil, co.goDepth-1
		if co.status == active {
			if co.parked.frame.caller == nil {
				s.spare = thread{stack: co.parked.stack, frame: co.parked.frame}
			}
			co.status, co.parked = dead, thread{}
		}
	}()
	err = s.Try(func() {
		if co.body.IsNil() {
			s.reserveStack(co.yieldedAt + len(args))
			s.place(co.yieldedAt, args, co.wanted)
		} else {
			s.pushCall(co.body, args)
			co.body = Value{}
			s.begin(0, s.top, open, noRegister)
			s.frame.entered = true
		}
		first := 0
		if s.execute() {
			co.status, first = suspended, co.yieldedAt+1
		}
		results = s.stack[first:s.top]
	})
	return results, err
}
