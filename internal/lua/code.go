package lua

import (
	"cmp"
	"slices"
)

type opcode uint8

// Below, A, B and C are registers, a, b and c plain numbers, K the constant
// and J the jump. A count of values that is "open" runs up to State.top.
const (
	opNop      opcode = iota
	opMove            // A = B
	opConstant        // A = K
	opNil             // A, ... = nil, b times

	opUpvalue    // A = upvalue b
	opGetUpvalue // A = the contents of the box in upvalue b
	opSetUpvalue // the contents of the box in upvalue b = A
	opBox        // A = a new box that holds A
	opGetBox     // A = the contents of B
	opSetBox     // the contents of B = A

	opGetTable // A = B[C]
	opGetIndex // A = B[K], where K is the integer j+1
	opGetField // A = B[K], where K is a string with hash j
	opSelf     // A+1 = B; A = B[K], as opGetField
	opSetTable // B[C] = A
	opSetField // B[K] = A, as opGetField
	opNewTable // A = a table sized for j items and K hashed keys
	opSetList  // A[j+1], ... = the b values after A
	opArgTable // A = {n = select('#', ...), ...}

	opAdd // A = B + C
	opSub
	opMul
	opDiv
	opMod
	opPow
	opAddK // A = B + K, or K + B if c is 1
	opSubK
	opMulK
	opDivK
	opModK
	opNegate // A = -B
	opNot    // A = not B
	opLength // A = #B
	opConcat // A = B .. ... .. C

	opJump // J, forwards
	opLoop // J, backwards
	// The tests take J if their outcome is c.
	opTest // A
	opEq   // A == B
	opEqK  // A == K
	opLt   // A < B
	opLe   // A <= B
	opLtK  // A < K, a number
	opLeK  // A <= K
	opGtK  // K < A
	opGeK  // K <= A

	// A numeric loop has its index, limit, step and variable from A on.
	opForPrepare // J if the loop does not run
	opForLoop    // step, and J if the loop goes on
	// A generic loop has its function, state, control value, a table cursor
	// and c variables from A on.
	opIterate  // call the function, or take a step of pairs or ipairs and J
	opIterated // control = the first variable, and J unless that is nil

	opCall     // A, ... (c values) = A(the b values after it)
	opTailCall // as opCall; an opReturn follows, for native functions
	opReturn   // return the b values from A on
	opClosure  // A = a closure of the prototype K
	opVarargs  // A, ... (b values) = ...
)

const (
	open          = 255 // as a count of values
	maxRegisters  = 250
	loopRegisters = 4 // before a generic loop's variables
)

// instruction carries its constant with it, which saves the machine a load,
// a bounds check and a register.
type instruction struct {
	op      opcode
	a, b, c uint8
	j       int32 // a jump is relative to the next instruction
	k       Value
}

func (in *instruction) name() Name { return Name{in.k, uint32(in.j)} }

// chunk is what the functions compiled from one source share.
type chunk struct {
	name  string
	bytes int
	mark  epoch
}

// proto is a compiled function.
type proto struct {
	entry     *instruction // the no-op at the start of the code
	params    int
	work      int // of running through its code once
	registers int
	vararg    bool
	captures  []capture

	chunk    *chunk
	lines    []int32       // for each instruction
	operands []operandName // in order of pc
}

// capture says where a new closure gets an upvalue. A variable that is never
// assigned is copied; any other lives in a box, which is shared.
type capture struct {
	index    uint8
	register bool // or else an upvalue of the enclosing function
}

type box struct {
	value Value
	mark  epoch
}

// operandName tells error messages where an instruction's operand came from.
type operandName struct {
	pc         int
	register   uint8
	kind, name string
}

func (p *proto) operandName(in *instruction, register uint8) (operandName, bool) {
	pc := p.indexOf(in)
	i, _ := slices.BinarySearchFunc(p.operands, pc, func(o operandName, pc int) int { return cmp.Compare(o.pc, pc) })
	for ; i < len(p.operands) && p.operands[i].pc == pc; i++ {
		if p.operands[i].register == register {
			return p.operands[i], true
		}
	}
	return operandName{}, false
}
