package lua

import "math"

// execute runs the current frame until one that was entered from Go returns,
// or until the coroutine yields, which it reports.
//
// Each case handles what is common and continues; whatever falls out of the
// switch goes to fallback. The loop is one function, with few variables and
// fewer calls, because that is what keeps its state in machine registers.
func (s *State) execute() (yielded bool) {
reload:
	f := s.frame
	in := f.at
	r := s.window(f.base)
	for {
		in = in.offset(1)
		switch in.op {
		case opMove:
			r[in.a] = r[in.b]
			continue
		case opConstant:
			r[in.a] = in.k
			continue
		case opNil:
			for i := range in.b {
				r[in.a+i] = Value{}
			}
			continue
		case opUpvalue:
			r[in.a] = f.function.upvalues[in.b]
			continue
		case opGetUpvalue:
			r[in.a] = f.function.upvalues[in.b].box().value
			continue
		case opSetUpvalue:
			f.function.upvalues[in.b].box().value = r[in.a]
			continue
		case opGetBox:
			r[in.a] = r[in.b].box().value
			continue
		case opSetBox:
			r[in.b].box().value = r[in.a]
			continue

		case opGetTable:
			if object := &r[in.b]; object.n == tagTable {
				t := object.table()
				if i, ok := arrayIndex(r[in.c]); ok && i < uint(len(t.array)) {
					if v := t.array[i]; v.p != nil || t.meta == nil {
						r[in.a] = v
						continue
					}
				}
			}
		case opGetIndex:
			if object := &r[in.b]; object.n == tagTable {
				if t := object.table(); uint(in.j) < uint(len(t.array)) {
					if v := t.array[in.j]; v.p != nil || t.meta == nil {
						r[in.a] = v
						continue
					}
				}
			}
		case opGetField:
			if object := &r[in.b]; object.n == tagTable {
				if n := object.table().identical(in.k, in.j); n != nil && !n.value.IsNil() {
					r[in.a] = n.value
					continue
				}
			}
		case opSelf:
			if object := r[in.b]; object.IsString() && s.stringMethods != nil {
				if n := s.stringMethods.identical(in.k, in.j); n != nil {
					r[in.a], r[in.a+1] = n.value, object
					continue
				}
			}
		case opSetTable:
			if object, v := &r[in.b], r[in.a]; object.n == tagTable && !v.IsNil() {
				t := object.table()
				if i, ok := arrayIndex(r[in.c]); ok && t.meta == nil && !t.frozen {
					if i == uint(len(t.array)) && i < uint(t.arraySize) {
						t.array = t.array[:i+1]
					}
					if i < uint(len(t.array)) {
						t.array[i] = v
						continue
					}
				}
			}
		case opSetField:
			if object := &r[in.b]; object.n == tagTable && !object.table().frozen {
				if n := object.table().identical(in.k, in.j); n != nil && !n.value.IsNil() {
					n.value = r[in.a]
					continue
				}
			}

		case opAdd:
			if x, y := &r[in.b], &r[in.c]; x.IsNumber() && y.IsNumber() {
				r[in.a] = number(x.Float() + y.Float())
				continue
			}
		case opSub:
			if x, y := &r[in.b], &r[in.c]; x.IsNumber() && y.IsNumber() {
				r[in.a] = number(x.Float() - y.Float())
				continue
			}
		case opMul:
			if x, y := &r[in.b], &r[in.c]; x.IsNumber() && y.IsNumber() {
				r[in.a] = number(x.Float() * y.Float())
				continue
			}
		case opDiv:
			if x, y := &r[in.b], &r[in.c]; x.IsNumber() && y.IsNumber() {
				r[in.a] = number(x.Float() / y.Float())
				continue
			}
		case opMod:
			if x, y := &r[in.b], &r[in.c]; x.IsNumber() && y.IsNumber() {
				r[in.a] = number(modulo(x.Float(), y.Float()))
				continue
			}
		case opAddK:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a] = number(x.Float() + in.k.Float())
				continue
			}
		case opSubK:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a] = number(x.Float() - in.k.Float())
				continue
			}
		case opMulK:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a] = number(x.Float() * in.k.Float())
				continue
			}
		case opDivK:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a] = number(x.Float() / in.k.Float())
				continue
			}
		case opModK:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a] = number(modulo(x.Float(), in.k.Float()))
				continue
			}
		case opNegate:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a] = number(-x.Float())
				continue
			}
		case opNot:
			r[in.a] = Bool(!r[in.b].Truthy())
			continue
		case opLength:
			if v := &r[in.b]; v.IsString() {
				r[in.a] = Int(int(v.n & lengthMask))
				continue
			} else if v.n == tagTable && v.table().endsInArray() {
				r[in.a] = Int(len(v.table().array))
				continue
			}

		case opJump:
			in = in.offset(in.j)
			continue
		case opLoop:
			if s.work--; s.work >= 0 {
				in = in.offset(in.j)
				continue
			}
		case opTest:
			in = in.branch(r[in.a].Truthy())
			continue
		case opEq:
			if x, y := &r[in.a], &r[in.b]; x.IsNumber() {
				in = in.branch(y.IsNumber() && x.Float() == y.Float())
				continue
			} else if x.n != y.n || x.p == y.p {
				in = in.branch(x.n == y.n)
				continue
			}
		case opEqK:
			if x := &r[in.a]; x.IsNumber() {
				in = in.branch(in.k.IsNumber() && x.Float() == in.k.Float())
				continue
			} else if x.n != in.k.n || x.p == in.k.p {
				in = in.branch(x.n == in.k.n)
				continue
			}
		case opLt:
			if x, y := &r[in.a], &r[in.b]; x.IsNumber() && y.IsNumber() {
				in = in.branch(x.Float() < y.Float())
				continue
			}
		case opLe:
			if x, y := &r[in.a], &r[in.b]; x.IsNumber() && y.IsNumber() {
				in = in.branch(x.Float() <= y.Float())
				continue
			}
		case opLtK:
			if x := &r[in.a]; x.IsNumber() {
				in = in.branch(x.Float() < in.k.Float())
				continue
			}
		case opLeK:
			if x := &r[in.a]; x.IsNumber() {
				in = in.branch(x.Float() <= in.k.Float())
				continue
			}
		case opGtK:
			if x := &r[in.a]; x.IsNumber() {
				in = in.branch(x.Float() > in.k.Float())
				continue
			}
		case opGeK:
			if x := &r[in.a]; x.IsNumber() {
				in = in.branch(x.Float() >= in.k.Float())
				continue
			}

		case opForLoop:
			step := r[in.a+2].Float()
			index := r[in.a].Float() + step
			if !inRange(index, r[in.a+1].Float(), step) {
				continue
			}
			r[in.a].n = math.Float64bits(index)
			r[in.a+3] = number(index)
			if s.work--; s.work >= 0 {
				in = in.offset(in.j)
				continue
			}
		case opIterate:
			// Both pairs and ipairs step through the array part alike.
			fn, object, control := &r[in.a], &r[in.a+1], &r[in.a+2]
			if fn.n == tagFunction && fn.function().iterates != 0 && object.n == tagTable && control.IsNumber() && in.c <= 2 {
				array := object.table().array
				if i, ok := arrayIndex(*control); ok && i+1 < uint(len(array)) && array[i+1].p != nil && s.work > 0 &&
					(i+1 > 0 || fn.function().iterates == iteratesIndexes) {
					s.work--
					*control = Int(int(i) + 2)
					r[in.a+loopRegisters], r[in.a+loopRegisters+1] = *control, array[i+1]
					in = in.offset(in.j)
					continue
				}
			}
			f.at = in
			if s.iterate(f, r) == calledYield {
				return true
			}
			goto reload
		case opIterated:
			if v := r[in.a+loopRegisters]; !v.IsNil() {
				r[in.a+2] = v
				in = in.offset(in.j)
			}
			continue

		case opCall:
			f.at = in
			at := f.base + int(in.a)
			end := s.end(at+1, in.b)
			if s.work--; r[in.a].n == tagFunction && s.work >= 0 {
				fn := r[in.a].function()
				p := fn.proto
				if p == nil {
					s.top = end
					v := fn.native(s, s.stack[at+1:end])
					if in.c <= 1 && v.n-tagPushed > tagYield-tagPushed {
						s.stack[at] = v
					} else if s.finishNative(v, at, end, in.c) == calledYield {
						return true
					}
					goto reload
				}
				if next := f.callee; next != nil && end-at-1 == p.params && at+1+windowSize <= len(s.stack) {
					next.function, next.base, next.result, next.varargs = fn, at+1, at, 0
					next.wanted, next.entered, next.tailCalled = in.c, false, false
					s.frame, f, in, r = next, next, p.entry, s.window(at+1)
					continue
				}
			}
			if s.begin(at, end, in.c, in.a) == calledYield {
				return true
			}
			goto reload
		case opTailCall:
			f.at = in
			if s.tailCall(f, in) == calledYield {
				return true
			}
			goto reload
		case opReturn:
			s.frame = f.caller
			if in.b == 1 && (f.wanted <= 1 || f.wanted == open) {
				s.stack[f.result], s.top = r[in.a], f.result+1
			} else {
				first := f.base + int(in.a)
				s.place(f.result, s.stack[first:s.end(first, in.b)], f.wanted)
			}
			if f.entered {
				return false
			}
			goto reload
		}
		f.at = in
		s.fallback(f, in, r)
		goto reload
	}
}

// branch returns the instruction to go on after, given a test's outcome.
func (in *instruction) branch(holds bool) *instruction {
	if holds == (in.c != 0) {
		return in.offset(in.j)
	}
	return in
}

func inRange(index, limit, step float64) bool {
	if step > 0 {
		return index <= limit
	}
	return index >= limit
}

func modulo(x, y float64) float64 {
	return x - float64(math.Floor(x/y)*y) // the conversion forbids a fused multiply
}
