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
	p := parser{lexer: lexer{src: src, line: 1}, nestingLeft: maxNesting, onToken: onToken}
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
	nestingLeft int
	onToken     func()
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
}

// variable resolves a name, making it an upvalue of each function between its
// use and its declaration.
func (p *parser) variable(name string) *Expr {
	for owner := p.scope; owner != nil; owner = owner.outer {
		for _, local := range slices.Backward(owner.visible) {
			if local.Name != name {
				continue
			}
			if local == owner.arg {
				owner.function.Arg = local
			}
			op := Variable
			for s := p.scope; s != owner; s = s.outer {
				op, local.Captured = Upvalue, true
				if f := s.function; !slices.Contains(f.Upvalues, local) {
					f.Upvalues = append(f.Upvalues, local)
					p.checkLimit(s, len(f.Upvalues), maxUpvalues, "upvalues")
				}
			}
			return &Expr{Op: op, Local: local, Line: p.lastLine}
		}
	}
	return &Expr{Op: Global, Text: name, Line: p.lastLine}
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
	p.scope = p.scope.outer
	return &Expr{Op: Closure, Function: f, Line: p.lastLine}
}
