// Package syntax parses Lua 5.1 into a tree in which every name is resolved.
// Its error messages are those of the reference implementation.
package syntax

// Function is a function body, or a whole chunk.
type Function struct {
	Params   []*Local
	Vararg   bool
	Arg      *Local // the implicit "arg" of a vararg function, if it is named
	UsesDots bool   // the body says "...", which leaves Arg nil
	Upvalues []*Local
	Body     []Stmt
	Line     int // 0 for a chunk
	EndLine  int
}

// Local is one declared variable.
type Local struct {
	Name     string
	Captured bool // an inner function names it
	Assigned bool // it is assigned after its declaration
}

// Op is the kind of an expression.
type Op uint8

// The comments name the fields of Expr that each kind uses.
const (
	Nil Op = iota
	True
	False
	Number   // Number
	String   // Text
	Dots     //
	Closure  // Function
	Table    // List of values and Pairs
	Pair     // Left is the key and Right the value
	Variable // Local
	Upvalue  // Local
	Global   // Text
	Index    // Left[Right]
	Call     // Left(List)
	Method   // Left:Text(List)
	Paren    // Left
	Not      // Left
	Negate   // Left
	Length   // Left

	// The rest are binary: Left and Right.
	Add
	Sub
	Mul
	Div
	Mod
	Pow
	Concat
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
	And
	Or
)

// Expr is an expression.
type Expr struct {
	Op          Op
	Line        int // where a failure of the operation is reported
	Left, Right *Expr
	List        []*Expr
	Number      float64
	Text        string
	Local       *Local
	Function    *Function
}

// MultiValued reports whether e may give any number of values.
func (e *Expr) MultiValued() bool { return e.Op == Call || e.Op == Method || e.Op == Dots }

// Stmt is one of the statement types below.
type Stmt interface{ stmt() }

type (
	// Declare is "local Names = Values".
	Declare struct {
		Names  []*Local
		Values []*Expr
	}
	// DeclareFunction is "local function Name".
	DeclareFunction struct {
		Name  *Local
		Value *Expr
	}
	// Assign is "Targets = Values".
	Assign struct {
		Targets, Values []*Expr
		Line            int
	}
	// Invoke is a call whose results are dropped.
	Invoke struct{ Call *Expr }
	// Do is a nested block.
	Do struct{ Body []Stmt }
	// If is a chain of tests, each with its block, and a block for when all fail.
	If struct {
		Tests  []*Expr
		Blocks [][]Stmt
		Else   []Stmt
	}
	// While tests before each turn.
	While struct {
		Test *Expr
		Body []Stmt
	}
	// Repeat tests after each turn, within the scope of Body.
	Repeat struct {
		Body  []Stmt
		Until *Expr
	}
	// NumericFor is "for Name = start, limit, step".
	NumericFor struct {
		Name  *Local
		Range []*Expr // always three
		Body  []Stmt
		Line  int
	}
	// GenericFor is "for Names in Values".
	GenericFor struct {
		Names  []*Local
		Values []*Expr
		Body   []Stmt
		Line   int
	}
	// Return leaves the function.
	Return struct{ Values []*Expr }
	// Break leaves the innermost loop.
	Break struct{}
)

func (Declare) stmt()         {}
func (DeclareFunction) stmt() {}
func (Assign) stmt()          {}
func (Invoke) stmt()          {}
func (Do) stmt()              {}
func (If) stmt()              {}
func (While) stmt()           {}
func (Repeat) stmt()          {}
func (NumericFor) stmt()      {}
func (GenericFor) stmt()      {}
func (Return) stmt()          {}
func (Break) stmt()           {}
