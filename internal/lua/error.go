package lua

import "fmt"

// Error is a value raised by a script, or the message of a fault in it.
type Error struct {
	Value Value
	Position
}

func (e *Error) Error() string { return e.Value.String() }

// Position is a line of a source. The zero Position is in native code.
type Position struct {
	Source string
	Line   int
}

// located returns a string or a number as a message that starts with a position.
func (s *State) located(p Position, message Value) Value {
	b := s.NewBuilder()
	if p.Line > 0 {
		b.Add(p.Source)
		b.AddByte(':')
		b.AddNumber(float64(p.Line))
		b.Add(": ")
	}
	b.AddText(message)
	return b.Finish()
}

// abort is the panic that no script can catch.
type abort struct{ cause error }

// Abort ends the run, whatever the script does, and has Protect return cause.
func (s *State) Abort(cause error) {
	s.abortedAt = s.innermost()
	panic(abort{cause})
}

// AbortedAt returns the line that was running at the last abort.
func (s *State) AbortedAt() Position { return s.abortedAt }

func (f *frame) position() Position {
	if f == nil || f.function == nil {
		return Position{}
	}
	p := f.function.proto
	return Position{p.chunk.name, int(p.lines[p.indexOf(f.at)])}
}

// innermost returns the position of the innermost Lua function.
func (s *State) innermost() Position {
	f := s.frame
	for f != nil && f.function == nil {
		f = f.caller
	}
	return f.position()
}

// where returns the position of the running native function's caller at level
// 1, of that one's caller at level 2, and so on.
func (s *State) where(level int) Position {
	f := s.frame
	for ; level > 1 && f != nil; level-- {
		if f.tailCalled { // the level of the function that it replaced
			if level--; level == 1 {
				return Position{}
			}
		}
		f = f.caller
	}
	return f.position()
}

// Throw raises v as an error.
func (s *State) Throw(v Value) {
	panic(&Error{v, s.innermost()})
}

// Raise is Throw for a native function that can return its result at once.
// That reaches a pcall without the cost of a panic.
func (s *State) Raise(v Value) Value {
	s.raised = &Error{v, s.innermost()}
	return marker(tagRaised)
}

func (s *State) takeRaised() (err *Error) {
	err, s.raised = s.raised, nil
	return err
}

// rethrow turns an error that is on its way from Raise into a panic.
func (s *State) rethrow() {
	if s.raised != nil {
		panic(s.takeRaised())
	}
}

// Raisef is Raise for a message that starts with the script's position.
func (s *State) Raisef(format string, args ...any) Value {
	return s.fault(fmt.Sprintf(format, args...))
}

func (s *State) fault(message string) Value {
	return s.Raise(s.located(s.frame.position(), String(message)))
}

// Errorf is Raisef that does not return.
func (s *State) Errorf(format string, args ...any) {
	s.Raisef(format, args...)
	s.rethrow()
}

// ArgError raises an error about the running native function's nth argument.
func (s *State) ArgError(n int, problem string) {
	called := operandName{name: "?"}
	if register, ok := s.frame.calling(); ok {
		if o, ok := s.frame.function.proto.operandName(s.frame.at, register); ok {
			called = o
		}
	}
	if called.kind == "method" {
		if n--; n == 0 {
			s.Errorf("calling '%s' on bad self (%s)", called.name, problem)
		}
	}
	s.Errorf("bad argument #%d to '%s' (%s)", n, called.name, problem)
}

// calling returns the register of the function that f's code is calling, if any.
func (f *frame) calling() (uint8, bool) {
	switch {
	case f.function == nil:
		return 0, false
	case f.at.op == opIterate:
		return f.at.a + loopRegisters, true
	}
	return f.at.a, f.at.op == opCall || f.at.op == opTailCall
}

// noRegister stands for an operand that the script has no name for.
const noRegister = 255

// typeError raises the error that v, from a register of the running
// instruction, does not support an action.
func (s *State) typeError(action string, v Value, register uint8) Value {
	if f := s.frame; f.function != nil && f.at.op != opIterate {
		if o, ok := f.function.proto.operandName(f.at, register); ok {
			return s.fault("attempt to " + action + " " + o.kind + " '" + o.name + "' (a " + v.Type().String() + " value)")
		}
	}
	return s.fault("attempt to " + action + " a " + v.Type().String() + " value")
}

// Try runs f, and returns the error that it raises, if any, with the stack as
// it was before. An abort passes through.
func (s *State) Try(f func()) (err *Error) {
	frame, top, goDepth, text := s.frame, s.top, s.goDepth, len(s.text)
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Error:
			err = r
		default:
			panic(r)
		}
		if err != nil {
			s.frame, s.top, s.goDepth, s.text = frame, top, goDepth, s.text[:text]
		}
	}()
	f()
	return s.takeRaised()
}
