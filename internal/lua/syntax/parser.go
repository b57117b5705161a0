package syntax

import (
	"fmt"
	"slices"
)

const (
	maxLocals   = 200
	maxUpvalues = 60
)

// Parse parses a chunk whose blocks and expressions nest at most maxNesting
// deep. It calls onToken for each token, so that the caller can bound the work.
func Parse(src string, maxNesting int, onToken func()) (chunk *Function, err *Error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Error:
			err = r
		default:
			panic(r)
		}
	}()
	p := parser{lexer: lexer{src: src, line: 1}, nestingLeft: maxNesting, onToken: onToken, bindings: map[string]*binding{}}
	p.scope = &scope{function: &Function{Vararg: true}}
	p.advance()
	p.scope.function.Body = p.statements()
	p.expect(tokenEOF)
	return p.scope.function, nil
}

type parser struct {
	lexer
	token       token
	lastLine    int // of the token before this one
	scope       *scope
	bindings    map[string]*binding
	nestingLeft int
	onToken     func()
}

// binding is what a name stands for at this point of the source.
type binding struct {
	local    *Local
	owner    *scope
	shadowed *binding
}

// scope is the state of the function being parsed.
type scope struct {
	outer    *scope
	function *Function
	visible  []*Local
	arg      *Local
	loops    int
}

func (p *parser) advance() {
	p.onToken()
	p.lastLine = p.line
	p.token = p.scan()
}

func (p *parser) fail(message string) { p.failNear(message, p.token.String()) }

func (p *parser) accept(kind string) bool {
	if p.token.kind != kind {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(kind string) {
	if !p.accept(kind) {
		p.fail("'" + kind + "' expected")
	}
}

// expectCloser is expect for a token that ends what opener began on line.
func (p *parser) expectCloser(kind, opener string, line int) {
	if p.token.kind != kind && line != p.line {
		p.fail(fmt.Sprintf("'%s' expected (to close '%s' at line %d)", kind, opener, line))
	}
	p.expect(kind)
}

func (p *parser) name() string {
	text := p.token.text
	p.expect(tokenName)
	return text
}

func (p *parser) enter() {
	if p.nestingLeft--; p.nestingLeft < 0 {
		panic(&Error{p.line, "chunk has too many syntax levels"})
	}
}

func (p *parser) leave() { p.nestingLeft++ }

func (p *parser) checkLimit(s *scope, count, limit int, what string) {
	if count <= limit {
		return
	}
	who := "main function"
	if s.outer != nil {
		who = fmt.Sprintf("function at line %d", s.function.Line)
	}
	panic(&Error{p.line, fmt.Sprintf("%s has more than %d %s", who, limit, what)})
}

func (p *parser) declare(locals ...*Local) {
	p.scope.visible = append(p.scope.visible, locals...)
	p.checkLimit(p.scope, len(p.scope.visible), maxLocals, "local variables")
	for _, local := range locals {
		p.bindings[local.Name] = &binding{local, p.scope, p.bindings[local.Name]}
	}
}

// forget ends the scope of all but the first n locals of the function.
func (p *parser) forget(n int) {
	for _, local := range p.scope.visible[n:] {
		p.bindings[local.Name] = p.bindings[local.Name].shadowed
	}
	p.scope.visible = p.scope.visible[:n]
}

// variable resolves a name, making it an upvalue of each function between its
// use and its declaration.
func (p *parser) variable(name string) *Expr {
	b := p.bindings[name]
	if b == nil {
		return &Expr{Op: Global, Text: name, Line: p.lastLine}
	}
	local, op := b.local, Variable
	if local == b.owner.arg {
		b.owner.function.Arg = local
	}
	if b.owner != p.scope {
		op, local.Captured = Upvalue, true
	}
	for s := p.scope; s != b.owner && !slices.Contains(s.function.Upvalues, local); s = s.outer {
		s.function.Upvalues = append(s.function.Upvalues, local)
		p.checkLimit(s, len(s.function.Upvalues), maxUpvalues, "upvalues")
	}
	return &Expr{Op: op, Local: local, Line: p.lastLine}
}

// functionBody parses from the parameter list to "end".
func (p *parser) functionBody(line int, method bool) *Expr {
	f := &Function{Line: line}
	p.scope = &scope{outer: p.scope, function: f}
	if method {
		f.Params = append(f.Params, &Local{Name: "self"})
	}
	p.expect("(")
	for more := p.token.kind != ")"; more; more = !f.Vararg && p.accept(",") {
		switch {
		case p.token.kind == tokenName:
			f.Params = append(f.Params, &Local{Name: p.name()})
		case p.accept("..."):
			f.Vararg = true
		default:
			p.fail("<name> or '...' expected")
		}
	}
	p.declare(f.Params...)
	if f.Vararg {
		p.scope.arg = &Local{Name: "arg"}
		p.declare(p.scope.arg)
	}
	p.expect(")")
	f.Body = p.statements()
	f.EndLine = p.line
	p.expectCloser("end", "function", line)
	p.forget(0)
	p.scope = p.scope.outer
	return &Expr{Op: Closure, Function: f, Line: p.lastLine}
}
