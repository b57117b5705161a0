package lua

import "math"

// execute runs the current frame until one that was entered from Go returns,
// until an error is raised, or until the coroutine yields, which it reports.
func (s *State) execute() (yielded bool) {
	for {
		f, in, r := s.sprint()
		if f == nil {
			return false
		}
		f.at = in
		at, outcome := f.base+int(in.a), calledLua
		switch in.op {
		case opCall:
			end := s.end(at+1, in.b)
			if fn := r[in.a]; fn.n != tagFunction || fn.function().native == nil || s.work < 0 {
				outcome = s.begin(at, end, in.c, in.a)
				break
			}
			s.top = end
			if v := r[in.a].function().native(s, s.stack[at+1:end]); in.c <= 1 && !v.isSignal() {
				s.stack[at] = v
			} else {
				outcome = s.finishNative(v, at, end, in.c)
			}
		case opTailCall:
			outcome = s.tailCall(f, in)
		case opIterate:
			outcome = s.iterate(f, r)
		case opReturn:
			s.frame = f.caller
			if s.place(f.result, s.stack[at:s.end(at, in.b)], f.wanted); f.entered {
				return false
			}
		default:
			if s.fallback(f, in, r); s.raised != nil {
				return false
			}
		}
		if outcome >= calledYield {
			return outcome == calledYield
		}
	}
}

// sprint runs the common case of each instruction, and returns at the first
// that needs more, or with no frame once one that was entered from Go returns.
//
// It is one long function that calls nothing that does not inline. A single
// real call would make the compiler save its variables at every instruction.
func (s *State) sprint() (f *frame, in *instruction, r *[windowSize]Value) {
	f = s.frame
	in, r = f.at, s.window(f.base)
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
				if key := r[in.c]; key.IsString() {
					if n := t.candidate(*s.hints.of(key)); n.holds(key) {
						r[in.a] = n.value
						continue
					}
				} else if i, ok := arrayIndex(key); ok && i < uint(len(t.array)) {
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
		case opGetField, opSelf:
			object, t := r[in.b], s.stringMethods
			if object.n == tagTable {
				t = object.table()
			} else if !object.IsString() || t == nil {
				break
			}
			n := t.candidate(in.j)
			if n == nil && len(t.nodes) <= maxOrderedNodes { // so it is absent
				if t.meta == nil && in.op == opGetField {
					r[in.a] = Value{}
					continue
				} else if t.meta == nil {
					break
				}
				if class := t.meta.candidate(int32(eventIndex.hash)); class.holds(eventIndex.key) && class.value.n == tagTable {
					n = class.value.table().candidate(in.j)
				}
			}
			if n.holds(in.k) {
				if r[in.a] = n.value; in.op == opSelf {
					r[in.a+1] = object
				}
				continue
			}
		case opSetTable:
			if object, v := &r[in.b], r[in.a]; object.n == tagTable && !v.IsNil() {
				t := object.table()
				if key := r[in.c]; key.IsString() {
					if n := t.candidate(*s.hints.of(key)); n.holds(key) && !t.frozen {
						n.value = v
						continue
					}
				} else if i, ok := arrayIndex(key); ok && t.meta == nil && !t.frozen {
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
				t := object.table()
				if n := t.candidate(in.j); n.holds(in.k) {
					n.value = r[in.a]
					continue
				}
				if size := len(t.nodes); 0 < size && size <= maxOrderedNodes && t.meta == nil {
					if home := &t.nodes[int(in.j)&(size-1)]; home.key.IsNil() {
						home.key, home.value, home.hash = in.k, r[in.a], uint32(in.j)
						continue
					}
				}
			}

		case opAdd:
			if x, y := &r[in.b], &r[in.c]; x.IsNumber() && y.IsNumber() {
				r[in.a].setNumber(x.Float() + y.Float())
				continue
			}
		case opSub:
			if x, y := &r[in.b], &r[in.c]; x.IsNumber() && y.IsNumber() {
				r[in.a].setNumber(x.Float() - y.Float())
				continue
			}
		case opMul:
			if x, y := &r[in.b], &r[in.c]; x.IsNumber() && y.IsNumber() {
				r[in.a].setNumber(x.Float() * y.Float())
				continue
			}
		case opDiv:
			if x, y := &r[in.b], &r[in.c]; x.IsNumber() && y.IsNumber() {
				r[in.a].setNumber(x.Float() / y.Float())
				continue
			}
		case opMod:
			if x, y := &r[in.b], &r[in.c]; x.IsNumber() && y.IsNumber() {
				r[in.a].setNumber(modulo(x.Float(), y.Float()))
				continue
			}
		case opAddK:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a].setNumber(x.Float() + in.k.Float())
				continue
			}
		case opSubK:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a].setNumber(x.Float() - in.k.Float())
				continue
			}
		case opMulK:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a].setNumber(x.Float() * in.k.Float())
				continue
			}
		case opDivK:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a].setNumber(x.Float() / in.k.Float())
				continue
			}
		case opModK:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a].setNumber(modulo(x.Float(), in.k.Float()))
				continue
			}
		case opNegate:
			if x := &r[in.b]; x.IsNumber() {
				r[in.a].setNumber(-x.Float())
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
			if s.work -= in.loopWork(); s.work >= 0 {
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

		case opForPrepare:
			if r[in.a].IsNumber() && r[in.a+1].IsNumber() && r[in.a+2].IsNumber() {
				// The reference implementation steps back and then forward,
				// and the rounding shows.
				step := r[in.a+2].Float()
				index := r[in.a].Float() - step + step
				r[in.a].setNumber(index)
				r[in.a+3].setNumber(index)
				if !inRange(index, r[in.a+1].Float(), step) {
					in = in.offset(in.j)
				}
				continue
			}
		case opForLoop:
			step := r[in.a+2].Float()
			index := r[in.a].Float() + step
			if !inRange(index, r[in.a+1].Float(), step) {
				continue
			}
			r[in.a].n = math.Float64bits(index)
			r[in.a+3].setNumber(index)
			if s.work -= in.loopWork(); s.work >= 0 {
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
					s.work -= in.loopWork()
					*control = Int(int(i) + 2)
					r[in.a+loopRegisters], r[in.a+loopRegisters+1] = *control, array[i+1]
					in = in.offset(in.j)
					continue
				}
			}
		case opIterated:
			if v := r[in.a+loopRegisters]; !v.IsNil() {
				r[in.a+2] = v
				s.work -= in.loopWork()
				in = in.offset(in.j)
			}
			continue

		case opCall:
			next, base := f.callee, f.base+int(in.a)+1
			if s.work--; r[in.a].n == tagFunction && s.work >= 0 && next != nil && base+windowSize <= len(s.stack) {
				if fn := r[in.a].function(); fn.proto != nil && int(in.b) == fn.proto.params {
					next.function, next.base, next.result, next.varargs = fn, base, base-1, 0
					next.wanted, next.entered, next.tailCalled = in.c, false, false
					f.at, s.frame = in, next
					s.work -= fn.proto.work
					f, in, r = next, fn.proto.entry, s.window(base)
					continue
				}
			}
		case opReturn:
			if in.b == 1 && (f.wanted == 1 || f.wanted == open) {
				s.stack[f.result], s.top = r[in.a], f.result+1
			} else if f.wanted != 0 {
				break
			}
			if s.frame = f.caller; f.entered {
				return nil, nil, nil
			}
			f = f.caller
			in, r = f.at, s.window(f.base)
			continue
		}
		return f, in, r
	}
}

// branch returns the instruction to go on after, given a test's outcome.
func (in *instruction) branch(holds bool) *instruction {
	if holds == (in.c != 0) {
		return in.offset(in.j)
	}
	return in
}

// loopWork returns the work of one turn of the loop that in closes: at least 1.
func (in *instruction) loopWork() int { return -int(in.j >> codeShift) }

func inRange(index, limit, step float64) bool {
	if step > 0 {
		return index <= limit
	}
	return index >= limit
}

func modulo(x, y float64) float64 {
	floor := x / y
	if -1<<52 < floor && floor < 1<<52 { // math.Floor may make a call
		whole := float64(int64(floor))
		if whole > floor {
			whole--
		}
		floor = whole
	}
	return x - float64(floor*y) // the conversion forbids a fused multiply
}
