package lua

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/lua/syntax"
)

const (
	// tokenBytes is about what a token costs, as tree and then as code.
	tokenBytes = 128
	// maxTreeDepth bounds chains such as a+b+c+..., which the parser reads
	// in a loop but the compiler walks by recursion.
	maxTreeDepth = 50_000
)

// Compile turns source into a function. Messages call the source by name.
func (s *State) Compile(name, source string) (fn Value, err error) {
	err = s.Protect(func() { fn = s.compile(name, source) })
	return fn, err
}

func (s *State) compile(name, source string) Value {
	unit := &unit{state: s, chunk: &chunk{name: name, bytes: len(source)}, strings: map[string]Value{}}
	tree, err := syntax.Parse(source, s.Limits.Nesting, func() {
		unit.chunk.bytes += tokenBytes
		s.Charge(tokenBytes)
		s.checkMemory(unit.chunk.bytes)
	})
	if err != nil {
		unit.fail(err.Line, err.Message)
	}
	return reference(&Function{proto: unit.function(tree)}, tagFunction)
}

// unit is the state of compiling one chunk.
type unit struct {
	state   *State
	chunk   *chunk
	strings map[string]Value
	depth   int
}

func (u *unit) fail(line int, message string) {
	u.state.Throw(String(fmt.Sprintf("%s:%d: %s", u.chunk.name, line, message)))
}

// intern returns the one copy of a string constant, so that Table.candidate
// finds it. The names of string methods and metamethods share the machine's.
func (u *unit) intern(text string) Value {
	v, ok := u.strings[text]
	if !ok {
		v = String(strings.Clone(text))
		if methods := u.state.stringMethods; methods != nil {
			if i := methods.lookup(v); i >= 0 {
				v = methods.nodes[i].key
			}
		}
		if RawEqual(v, eventIndex.key) {
			v = eventIndex.key
		}
		u.strings[text] = v
	}
	return v
}

// generator is the state of compiling one function. Registers are a stack:
// variables, then temporaries up to free.
type generator struct {
	*unit
	tree      *syntax.Function
	proto     *proto
	code      []instruction
	registers map[*syntax.Local]uint8
	free      uint8
	line      int
	breaks    jumps
}

// jumps lists instructions whose target is not yet known.
type jumps []int

func (u *unit) function(tree *syntax.Function) *proto {
	p := &proto{params: len(tree.Params), vararg: tree.Vararg, chunk: u.chunk}
	g := &generator{unit: u, tree: tree, proto: p, registers: map[*syntax.Local]uint8{}, line: max(tree.Line, 1)}
	g.emit(instruction{op: opNop})
	g.bind(g.reserve(len(tree.Params)), tree.Params...)
	if tree.Arg != nil {
		op := opArgTable
		if tree.UsesDots {
			op = opConstant
		}
		g.emit(instruction{op: op, a: g.free})
		g.bind(g.reserve(1), tree.Arg)
	}
	g.block(tree.Body)
	g.emit(instruction{op: opReturn})
	p.entry, p.work = &g.code[0], len(g.code)>>codeShift
	return p
}

func (g *generator) emit(in instruction) int {
	g.state.Work(1)
	g.code = append(g.code, in)
	g.proto.lines = append(g.proto.lines, int32(g.line))
	return len(g.code) - 1
}

// emitAt emits an instruction that can fail, and so needs its exact line.
func (g *generator) emitAt(line int, in instruction) int {
	g.line = line
	return g.emit(in)
}

// land points jumps at the next instruction.
func (g *generator) land(list ...int) {
	for _, pc := range list {
		g.code[pc].j = int32(len(g.code) - pc - 1)
	}
}

// back returns the jump from the next instruction to an earlier one.
func (g *generator) back(target int) int32 { return int32(target - len(g.code) - 1) }

// reserve takes n registers and returns the first.
func (g *generator) reserve(n int) uint8 {
	first := g.free
	if int(first)+n > maxRegisters {
		g.fail(g.line, "function or expression too complex")
	}
	g.free += uint8(n)
	g.proto.registers = max(g.proto.registers, int(g.free))
	return first
}

func boxed(local *syntax.Local) bool { return local.Captured && local.Assigned }

// bind makes variables of the values in the registers from first on.
func (g *generator) bind(first uint8, locals ...*syntax.Local) {
	for i, local := range locals {
		g.registers[local] = first + uint8(i)
		if boxed(local) {
			g.emit(instruction{op: opBox, a: first + uint8(i)})
		}
	}
}

func (g *generator) upvalue(local *syntax.Local) uint8 {
	return uint8(slices.Index(g.tree.Upvalues, local))
}

func (g *generator) block(body []syntax.Stmt) {
	outer := g.free
	g.statements(body)
	g.free = outer
}

func (g *generator) statements(body []syntax.Stmt) {
	for _, stmt := range body {
		g.statement(stmt)
	}
}

func (g *generator) statement(stmt syntax.Stmt) {
	first := g.free
	switch stmt := stmt.(type) {
	case syntax.Declare:
		g.pushExactly(stmt.Values, len(stmt.Names))
		g.bind(first, stmt.Names...)
		return
	case syntax.DeclareFunction:
		g.declareFunction(stmt)
		return
	case syntax.Assign:
		g.assign(stmt)
	case syntax.Invoke:
		g.call(stmt.Call, opCall, 0)
	case syntax.Do:
		g.block(stmt.Body)
	case syntax.If:
		g.ifStatement(stmt)
	case syntax.Return:
		g.returnStatement(stmt.Values)
	case syntax.Break:
		g.breaks = append(g.breaks, g.emit(instruction{op: opJump}))
	default:
		g.loop(stmt)
	}
	g.free = first
}

func (g *generator) declareFunction(stmt syntax.DeclareFunction) {
	r := g.reserve(1)
	g.bind(r, stmt.Name)
	if boxed(stmt.Name) {
		g.emit(instruction{op: opSetBox, a: g.push(stmt.Value), b: r})
		g.free--
	} else {
		g.expr(stmt.Value, r) // opClosure stores before it captures
	}
}

func (g *generator) ifStatement(stmt syntax.If) {
	var done jumps
	for i, test := range stmt.Tests {
		failed := g.branch(test, false, nil)
		g.block(stmt.Blocks[i])
		if i < len(stmt.Tests)-1 || len(stmt.Else) > 0 {
			done = append(done, g.emit(instruction{op: opJump}))
		}
		g.land(failed...)
	}
	g.block(stmt.Else)
	g.land(done...)
}

func (g *generator) loop(stmt syntax.Stmt) {
	outer, start, first := g.breaks, len(g.code), g.free
	g.breaks = nil
	switch stmt := stmt.(type) {
	case syntax.While:
		g.breaks = g.branch(stmt.Test, false, nil)
		g.block(stmt.Body)
		g.emit(instruction{op: opLoop, j: g.back(start)})
	case syntax.Repeat:
		g.statements(stmt.Body)
		g.breaks = g.branch(stmt.Until, true, g.breaks)
		g.emit(instruction{op: opLoop, j: g.back(start)})
	case syntax.NumericFor:
		g.pushExactly(stmt.Range, len(stmt.Range))
		prepare := g.emitAt(stmt.Line, instruction{op: opForPrepare, a: first})
		g.bind(g.reserve(1), stmt.Name)
		g.block(stmt.Body)
		g.emit(instruction{op: opForLoop, a: first, j: g.back(prepare + 1)})
		g.land(prepare)
	case syntax.GenericFor:
		g.pushExactly(stmt.Values, loopRegisters-1)
		g.emit(instruction{op: opConstant, a: g.reserve(1), k: Int(0)})
		enter := g.emit(instruction{op: opJump})
		g.bind(g.reserve(len(stmt.Names)), stmt.Names...)
		g.block(stmt.Body)
		g.reserve(2) // the call is made in the variables' registers
		g.land(enter)
		g.nameOperand(first+loopRegisters, "local", "(for generator)")
		g.emitAt(stmt.Line, instruction{op: opIterate, a: first, c: uint8(len(stmt.Names)), j: g.back(enter + 1)})
		g.emit(instruction{op: opIterated, a: first, j: g.back(enter + 1)})
	}
	g.land(g.breaks...)
	g.breaks = outer
}

func (g *generator) returnStatement(values []*syntax.Expr) {
	first := g.free
	switch {
	case len(values) == 1 && (values[0].Op == syntax.Call || values[0].Op == syntax.Method):
		g.call(values[0], opTailCall, open)
		g.emit(instruction{op: opReturn, a: first, b: open})
	case len(values) == 1 && !values[0].MultiValued():
		g.emit(instruction{op: opReturn, a: g.operand(values[0]), b: 1})
	default:
		g.emit(instruction{op: opReturn, a: first, b: g.pushAll(values, 0)})
	}
}

func (g *generator) assign(stmt syntax.Assign) {
	if len(stmt.Targets) == 1 && len(stmt.Values) == 1 {
		target, value := stmt.Targets[0], stmt.Values[0]
		// "and" and "or" write their result early, and may still read the variable.
		if r, ok := g.register(target); ok && !isLogical(unwrap(value)) {
			g.expr(value, r)
			return
		}
		place := g.place(target, g.operand)
		g.store(place, g.operand(value), stmt.Line)
		return
	}
	places := make([]place, len(stmt.Targets))
	for i, target := range stmt.Targets {
		places[i] = g.place(target, g.push) // copies, in case they are targets too
	}
	first := g.free
	g.pushExactly(stmt.Values, len(places))
	for i, place := range slices.Backward(places) {
		g.store(place, first+uint8(i), stmt.Line)
	}
}

// place is the target of an assignment, with its table and key evaluated.
type place struct {
	store instruction // all but the value
	table *syntax.Expr
}

func (g *generator) place(target *syntax.Expr, evaluate func(*syntax.Expr) uint8) place {
	switch target.Op {
	case syntax.Global:
		return place{store: g.withName(instruction{op: opSetField, b: g.pushGlobals()}, target.Text)}
	case syntax.Index:
		return place{g.keyedStore(evaluate(target.Left), target.Right, evaluate), target.Left}
	case syntax.Upvalue:
		return place{store: instruction{op: opSetUpvalue, b: g.upvalue(target.Local)}}
	}
	if boxed(target.Local) {
		return place{store: instruction{op: opSetBox, b: g.registers[target.Local]}}
	}
	return place{store: instruction{op: opMove, b: g.registers[target.Local]}}
}

func (g *generator) keyedStore(table uint8, key *syntax.Expr, evaluate func(*syntax.Expr) uint8) instruction {
	if key.Op == syntax.String {
		return g.withName(instruction{op: opSetField, b: table}, key.Text)
	}
	return instruction{op: opSetTable, b: table, c: evaluate(key)}
}

func (g *generator) store(p place, value uint8, line int) {
	in := p.store
	in.a = value
	if in.op == opMove {
		in.a, in.b = in.b, in.a
	}
	if p.table != nil {
		g.describe(in.b, p.table)
	}
	g.emitAt(line, in)
}
