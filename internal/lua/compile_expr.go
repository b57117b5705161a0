package lua

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/lua/syntax"
)

// listBatch is how many items of a table constructor are stored at once.
const listBatch = 50

// unwrap drops parentheses, for uses that take one value anyway.
func unwrap(e *syntax.Expr) *syntax.Expr {
	for e.Op == syntax.Paren {
		e = e.Left
	}
	return e
}

func isLogical(e *syntax.Expr) bool { return e.Op == syntax.And || e.Op == syntax.Or }

func (g *generator) descend() {
	if g.depth++; g.depth > maxTreeDepth {
		g.fail(g.line, "chunk has too many syntax levels")
	}
}

// constant returns the value of e if that is known now: a literal, arithmetic
// on numbers, or a field of a frozen table such as the globals.
func (g *generator) constant(e *syntax.Expr) (Value, bool) {
	const maxFoldDepth = 6 // keeps a long chain from being walked at each link
	return g.fold(e, maxFoldDepth)
}

func (g *generator) fold(e *syntax.Expr, depth int) (Value, bool) {
	if depth == 0 {
		return Value{}, false
	}
	switch e = unwrap(e); e.Op {
	case syntax.Nil:
		return Value{}, true
	case syntax.True, syntax.False:
		return Bool(e.Op == syntax.True), true
	case syntax.Number:
		return Number(e.Number), true
	case syntax.String:
		return g.intern(e.Text), true
	case syntax.Global:
		return frozenField(g.state.Globals.Value(), String(e.Text))
	case syntax.Index:
		if object, ok := g.fold(e.Left, depth-1); ok && e.Right.Op == syntax.String {
			return frozenField(object, String(e.Right.Text))
		}
	case syntax.Negate:
		if x, ok := g.fold(e.Left, depth-1); ok && x.IsNumber() {
			return number(-x.Float()), true
		}
	case syntax.Add, syntax.Sub, syntax.Mul, syntax.Div, syntax.Mod, syntax.Pow:
		if x, ok := g.fold(e.Left, depth-1); ok && x.IsNumber() {
			if y, ok := g.fold(e.Right, depth-1); ok && y.IsNumber() {
				return Number(arithmetic(opAdd+opcode(e.Op-syntax.Add), x.Float(), y.Float())), true
			}
		}
	}
	return Value{}, false
}

func frozenField(object, key Value) (Value, bool) {
	if t := object.Table(); t != nil && t.frozen {
		v := t.Get(key)
		return v, !v.IsNil()
	}
	return Value{}, false
}

func (g *generator) numericConstant(e *syntax.Expr) (Value, bool) {
	k, ok := g.constant(e)
	return k, ok && k.IsNumber()
}

// register returns the register that already holds e's value, if one does.
func (g *generator) register(e *syntax.Expr) (uint8, bool) {
	if e = unwrap(e); e.Op == syntax.Variable && !boxed(e.Local) {
		return g.registers[e.Local], true
	}
	return 0, false
}

// push evaluates e into a new register.
func (g *generator) push(e *syntax.Expr) uint8 {
	g.expr(e, g.free)
	return g.reserve(1)
}

func (g *generator) pushGlobals() uint8 {
	g.emit(instruction{op: opConstant, a: g.free, k: g.state.Globals.Value()})
	return g.reserve(1)
}

// operand evaluates e into any register.
func (g *generator) operand(e *syntax.Expr) uint8 {
	if r, ok := g.register(e); ok {
		return r
	}
	return g.push(e)
}

// operands evaluates both sides of e. A variable on the left is read last,
// boxed or not, as in the reference implementation.
func (g *generator) operands(e *syntax.Expr) (left, right uint8) {
	if unwrap(e.Left).Op == syntax.Variable {
		right = g.operand(e.Right)
		return g.operand(e.Left), right
	}
	left = g.operand(e.Left)
	return left, g.operand(e.Right)
}

// pushAll evaluates a list into new registers, after the given number of
// values, and returns the count of all of them, which may be open.
func (g *generator) pushAll(list []*syntax.Expr, before int) uint8 {
	for i, e := range list {
		if i == len(list)-1 && e.MultiValued() {
			g.multiple(e, open)
			return open
		}
		g.push(e)
	}
	return uint8(before + len(list))
}

// pushExactly evaluates a list into n new registers.
func (g *generator) pushExactly(list []*syntax.Expr, n int) {
	first := g.free
	for i, e := range list {
		if i == len(list)-1 && i < n && e.MultiValued() {
			g.multiple(e, uint8(n-i))
			g.reserve(n - i)
		} else {
			g.push(e)
		}
	}
	if missing := n - int(g.free-first); missing > 0 {
		g.emit(instruction{op: opNil, a: g.free, b: uint8(missing)})
	}
	g.free = first
	g.reserve(n)
}

// multiple evaluates a call or "..." to count values, from the first free register on.
func (g *generator) multiple(e *syntax.Expr, count uint8) {
	if e.Op == syntax.Dots {
		g.emit(instruction{op: opVarargs, a: g.free, b: count})
	} else {
		g.call(e, opCall, count)
	}
}

func (g *generator) call(e *syntax.Expr, op opcode, results uint8) {
	first := g.free
	var count uint8
	if e.Op == syntax.Method {
		object := g.operand(e.Left)
		g.free = first
		g.describe(object, e.Left)
		g.emitAt(e.Line, g.withName(instruction{op: opSelf, a: g.reserve(2), b: object}, e.Text))
		count = g.pushAll(e.List, 1)
		g.nameOperand(first, "method", e.Text)
	} else {
		g.push(e.Left)
		count = g.pushAll(e.List, 0)
		g.describe(first, e.Left)
	}
	g.emitAt(e.Line, instruction{op: op, a: first, b: count, c: results})
	g.free = first
}

func (g *generator) withName(in instruction, name string) instruction {
	in.k, in.j = g.intern(name), int32(hashString(name))
	return in
}

// describe notes, for the next instruction's errors, that register holds e.
func (g *generator) describe(register uint8, e *syntax.Expr) {
	switch e = unwrap(e); e.Op {
	case syntax.Variable:
		g.nameOperand(register, "local", e.Local.Name)
	case syntax.Upvalue:
		g.nameOperand(register, "upvalue", e.Local.Name)
	case syntax.Global:
		g.nameOperand(register, "global", e.Text)
	case syntax.Index:
		name := "?"
		if e.Right.Op == syntax.String {
			name = e.Right.Text
		}
		g.nameOperand(register, "field", name)
	}
}

func (g *generator) nameOperand(register uint8, kind, name string) {
	g.proto.operands = append(g.proto.operands, operandName{len(g.code), register, kind, name})
}

// expr evaluates e into dst, which is a variable or the first free register.
func (g *generator) expr(e *syntax.Expr, dst uint8) {
	if k, ok := g.constant(e); ok {
		g.emit(instruction{op: opConstant, a: dst, k: k})
		return
	}
	g.descend()
	first := g.free
	switch e = unwrap(e); e.Op {
	case syntax.Variable:
		if r, ok := g.register(e); ok {
			g.move(dst, r)
		} else {
			g.emit(instruction{op: opGetBox, a: dst, b: g.registers[e.Local]})
		}
	case syntax.Upvalue:
		op := opUpvalue
		if boxed(e.Local) {
			op = opGetUpvalue
		}
		g.emit(instruction{op: op, a: dst, b: g.upvalue(e.Local)})
	case syntax.Global:
		g.emitAt(e.Line, g.withName(instruction{op: opGetField, a: dst, b: g.pushGlobals()}, e.Text))
	case syntax.Index:
		g.index(e, dst)
	case syntax.Call, syntax.Method, syntax.Dots:
		g.multiple(e, 1)
		g.move(dst, g.reserve(1))
	case syntax.Table:
		g.move(dst, g.table(e))
	case syntax.Closure:
		g.closure(e.Function, dst)
	case syntax.Not, syntax.Negate, syntax.Length:
		r := g.operand(e.Left)
		g.describe(r, e.Left)
		op := [...]opcode{syntax.Not: opNot, syntax.Negate: opNegate, syntax.Length: opLength}[e.Op]
		g.emitAt(e.Line, instruction{op: op, a: dst, b: r})
	case syntax.Add, syntax.Sub, syntax.Mul, syntax.Div, syntax.Mod, syntax.Pow:
		g.arithmetic(e, dst)
	case syntax.Concat:
		g.concat(e, dst)
	case syntax.And, syntax.Or:
		g.logical(e, dst)
	default:
		holds := g.branch(e, true, nil)
		g.emit(instruction{op: opConstant, a: dst, k: Bool(false)})
		g.emit(instruction{op: opJump, j: 1})
		g.land(holds...)
		g.emit(instruction{op: opConstant, a: dst, k: Bool(true)})
	}
	g.free = first
	g.depth--
}

func (g *generator) move(dst, src uint8) {
	if dst != src {
		g.emit(instruction{op: opMove, a: dst, b: src})
	}
}

func (g *generator) index(e *syntax.Expr, dst uint8) {
	in := instruction{op: opGetTable, a: dst}
	key, _ := g.constant(e.Right)
	switch i, whole := arrayIndex(key); {
	case key.IsString():
		in.op, in.b = opGetField, g.operand(e.Left)
		in = g.withName(in, key.str())
	case whole && i < 1<<30:
		in.op, in.b, in.k, in.j = opGetIndex, g.operand(e.Left), key, int32(i)
	default:
		in.b, in.c = g.operands(e)
	}
	g.describe(in.b, e.Left)
	g.emitAt(e.Line, in)
}

func (g *generator) arithmetic(e *syntax.Expr, dst uint8) {
	kind := opcode(e.Op - syntax.Add)
	in := instruction{op: opAddK + kind, a: dst}
	if k, ok := g.numericConstant(e.Right); ok && e.Op != syntax.Pow {
		in.b, in.k = g.operand(e.Left), k
		g.describe(in.b, e.Left)
	} else if k, ok := g.numericConstant(e.Left); ok && (e.Op == syntax.Add || e.Op == syntax.Mul) {
		in.b, in.c, in.k = g.operand(e.Right), 1, k
		g.describe(in.b, e.Right)
	} else {
		in.op = opAdd + kind
		in.b, in.c = g.operands(e)
		g.describe(in.b, e.Left)
		g.describe(in.c, e.Right)
	}
	g.emitAt(e.Line, in)
}

func (g *generator) concat(e *syntax.Expr, dst uint8) {
	var parts []*syntax.Expr
	last := e
	for ; last.Op == syntax.Concat; last = last.Right {
		parts = append(parts, last.Left)
	}
	parts = append(parts, last)
	first := g.free
	for _, part := range parts {
		g.push(part)
	}
	for i, part := range parts {
		g.describe(first+uint8(i), part)
	}
	g.emitAt(e.Line, instruction{op: opConcat, a: dst, b: first, c: g.free - 1})
}

func (g *generator) logical(e *syntax.Expr, dst uint8) {
	left := unwrap(e.Left)
	var otherwise jumps
	if e.Op == syntax.Or && left.Op == syntax.And {
		// In "a and b or c" the value of a is never the result.
		otherwise, left = g.branch(left.Left, false, nil), left.Right
	}
	g.expr(left, dst)
	done := g.emit(instruction{op: opTest, a: dst, c: outcome(e.Op == syntax.Or)})
	g.land(otherwise...)
	g.expr(e.Right, dst)
	g.land(done)
}

func outcome(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// branch adds to taken the jumps that are made when e's truth equals when.
func (g *generator) branch(e *syntax.Expr, when bool, taken jumps) jumps {
	if k, ok := g.constant(e); ok {
		if k.Truthy() == when {
			taken = append(taken, g.emit(instruction{op: opJump}))
		}
		return taken
	}
	g.descend()
	first := g.free
	switch e = unwrap(e); e.Op {
	case syntax.Not:
		taken = g.branch(e.Left, !when, taken)
	case syntax.And, syntax.Or:
		if when == (e.Op == syntax.Or) {
			taken = g.branch(e.Right, when, g.branch(e.Left, when, taken))
		} else {
			settled := g.branch(e.Left, !when, nil)
			taken = g.branch(e.Right, when, taken)
			g.land(settled...)
		}
	case syntax.Eq, syntax.Ne, syntax.Lt, syntax.Le, syntax.Gt, syntax.Ge:
		in := g.comparison(e)
		in.c = outcome(when != (e.Op == syntax.Ne))
		taken = append(taken, g.emitAt(e.Line, in))
	default:
		taken = append(taken, g.emit(instruction{op: opTest, a: g.operand(e), c: outcome(when)}))
	}
	g.free = first
	g.depth--
	return taken
}

func (g *generator) comparison(e *syntax.Expr) instruction {
	equality := e.Op == syntax.Eq || e.Op == syntax.Ne
	if k, ok := g.constant(e.Right); ok && equality && k.Table() == nil {
		return instruction{op: opEqK, a: g.operand(e.Left), k: k}
	} else if ok && k.IsNumber() {
		return instruction{op: opLtK + opcode(e.Op-syntax.Lt), a: g.operand(e.Left), k: k}
	}
	left, right := g.operands(e)
	switch {
	case equality:
		return instruction{op: opEq, a: left, b: right}
	case e.Op == syntax.Lt || e.Op == syntax.Le:
		return instruction{op: opLt + opcode(e.Op-syntax.Lt), a: left, b: right}
	}
	return instruction{op: opLt + opcode(e.Op-syntax.Gt), a: right, b: left}
}

// table builds a table in a new register.
func (g *generator) table(e *syntax.Expr) uint8 {
	t := g.reserve(1)
	create := g.emit(instruction{op: opNewTable, a: t})
	items, stored, pairs := 0, 0, 0
	flush := func(count uint8) {
		g.emit(instruction{op: opSetList, a: t, b: count, j: int32(stored)})
		stored, g.free = items, t+1
	}
	for i, item := range e.List {
		switch first := g.free; {
		case item.Op == syntax.Pair:
			pairs++
			store := g.keyedStore(t, item.Left, g.operand)
			g.store(place{store: store}, g.operand(item.Right), item.Line)
			g.free = first
		case i == len(e.List)-1 && item.MultiValued():
			g.multiple(item, open)
			flush(open)
		default:
			g.push(item)
			if items++; items-stored == listBatch {
				flush(listBatch)
			}
		}
	}
	if items > stored {
		flush(uint8(items - stored))
	}
	g.code[create].j, g.code[create].k = int32(roundSize(items)), Int(roundSize(pairs))
	return t
}

// roundSize rounds a constructor's size up to four significant bits, as the
// reference implementation does. It decides which border # finds.
func roundSize(n int) int {
	shift := 0
	for ; n >= 16; shift++ {
		n = (n + 1) / 2
	}
	return n << shift
}

func (g *generator) closure(tree *syntax.Function, dst uint8) {
	p := g.function(tree)
	for _, local := range tree.Upvalues {
		if slices.Contains(g.tree.Upvalues, local) {
			p.captures = append(p.captures, capture{index: g.upvalue(local)})
		} else {
			p.captures = append(p.captures, capture{index: g.registers[local], register: true})
		}
	}
	g.emit(instruction{op: opClosure, a: dst, k: reference(p, tagProto)})
}
