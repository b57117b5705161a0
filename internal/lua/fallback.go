package lua

// fallback runs an instruction that sprint does not: one that allocates,
// needs a metamethod, fails, or has used up the work quantum. It leaves f.at
// at the instruction to go on after. A metamethod can move the stack, so
// results are stored through s.stack, not r.
//
// It and the operators that it calls Raise their errors, and then give up.
func (s *State) fallback(f *frame, in *instruction, r *[windowSize]Value) {
	s.Work(0) // even code with no loop or call can compare long strings for hours
	a := f.base + int(in.a)
	if in.op == opSetList {
		s.setList(r[in.a].table(), int(in.j), s.stack[a+1:s.end(a+1, in.b)])
		return
	}
	s.top = f.base + f.function.proto.registers
	var v Value
	switch in.op {
	case opGetTable:
		v = s.index(r[in.b], r[in.c], in.b)
	case opGetIndex:
		v = s.index(r[in.b], in.k, in.b)
	case opGetField:
		v = s.field(r[in.b], in.name(), in.b)
	case opSelf:
		object := r[in.b]
		v = s.field(object, in.name(), in.b)
		s.stack[a+1] = object
	case opSetTable:
		s.assign(r[in.b], r[in.c], r[in.a], in.b)
		return
	case opSetField:
		t := r[in.b].Table()
		if t == nil || t.meta != nil || t.frozen || len(t.nodes) > maxOrderedNodes || !t.storeHashed(in.k, r[in.a], uint32(in.j)) {
			s.assign(r[in.b], in.k, r[in.a], in.b)
		}
		return
	case opNewTable:
		v = s.NewTable(int(in.j), int(in.k.Float())).Value()
	case opArgTable:
		t := s.NewTable(f.varargs, 1)
		s.setList(t, 0, s.stack[f.base-f.varargs:f.base])
		s.SetField(t, "n", Int(f.varargs))
		v = t.Value()
	case opBox:
		s.Charge(boxBytes)
		v = reference(&box{value: r[in.a]}, tagBox)
	case opClosure:
		s.closure(in.k.proto(), r, in.a)
		return
	case opVarargs:
		s.reserveStack(a + f.varargs)
		s.place(a, s.stack[f.base-f.varargs:f.base], in.b)
		return

	case opAdd, opSub, opMul, opDiv, opMod, opPow:
		v = s.arithmetic(in.op, r[in.b], r[in.c], in.b, in.c)
	case opAddK, opSubK, opMulK, opDivK, opModK:
		if op := in.op - opAddK + opAdd; in.c == 0 {
			v = s.arithmetic(op, r[in.b], in.k, in.b, noRegister)
		} else {
			v = s.arithmetic(op, in.k, r[in.b], noRegister, in.b)
		}
	case opNegate:
		v = s.arithmetic(opNegate, r[in.b], r[in.b], in.b, in.b)
	case opLength:
		if r[in.b].n != tagTable {
			s.typeError("get length of", r[in.b], in.b)
			return
		}
		v = Int(s.Len(r[in.b].table()))
	case opConcat:
		v = s.concat(f.base, in.b, in.c)

	case opLoop, opForLoop:
		f.at = in.offset(in.j)
		return
	case opForPrepare:
		s.coerceRange(r[in.a:])
		f.at = in.offset(-1) // to run it again
		return
	default:
		f.at = in.branch(s.test(in, r[in.a], r[in.b]))
		return
	}
	if s.raised == nil {
		s.stack[a] = v
	}
}

func (s *State) test(in *instruction, a, b Value) bool {
	switch in.op {
	case opEq:
		return s.equal(a, b)
	case opEqK:
		return s.equal(a, in.k)
	case opLt:
		return s.less(a, b)
	case opLe:
		return s.lessOrEqual(a, b)
	case opLtK:
		return s.less(a, in.k)
	case opLeK:
		return s.lessOrEqual(a, in.k)
	case opGtK:
		return s.less(in.k, a)
	}
	return s.lessOrEqual(in.k, a)
}

// coerceRange makes numbers of a loop's start, limit and step.
func (s *State) coerceRange(r []Value) {
	for i, what := range [...]string{"initial value", "limit", "step"} {
		f, ok := s.ToNumber(r[i])
		if !ok {
			s.Raisef("'for' %s must be a number", what)
			return
		}
		r[i] = Number(f)
	}
}

// iterate takes a step of a generic loop.
func (s *State) iterate(f *frame, r *[windowSize]Value) called {
	in := f.at
	loop := (*[loopRegisters + 3]Value)(r[in.a:])
	fn, t, control := loop[0], loop[1].Table(), loop[2]
	if fn.n == tagFunction && fn.function().iterates == iteratesPairs && t != nil && in.c <= 2 {
		// The cursor saves looking the key up, unless the table has moved it.
		cursor := int(loop[3].Float())
		if i := cursor - int(t.arraySize) - 1; uint(i) >= uint(len(t.nodes)) || t.nodes[i].key != control || control.IsNil() {
			cursor = s.cursorAfter(t, control)
		}
		key, value, next := t.Next(cursor)
		loop[3], loop[loopRegisters], loop[loopRegisters+1] = Int(next), key, value
		s.Work(1 + (next-cursor)/8)
		return calledNative
	}
	loop[loopRegisters], loop[loopRegisters+1], loop[loopRegisters+2] = fn, loop[1], control
	at := f.base + int(in.a) + loopRegisters
	return s.begin(at, at+3, in.c, noRegister)
}

func (s *State) cursorAfter(t *Table, key Value) int {
	s.work -= len(key.Str()) / bytesPerWork
	cursor, ok := t.cursorAfter(key)
	if !ok {
		s.Throw(String("invalid key to 'next'"))
	}
	return cursor
}
