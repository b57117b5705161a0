package syntax

func (p *parser) atBlockEnd() bool {
	switch p.token.kind {
	case "else", "elseif", "end", "until", tokenEOF:
		return true
	}
	return false
}

// statements parses a block and leaves its variables in scope.
func (p *parser) statements() (body []Stmt) {
	p.enter()
	for last := false; !last && !p.atBlockEnd(); p.accept(";") {
		last = p.token.kind == "return" || p.token.kind == "break"
		body = append(body, p.statement())
	}
	p.leave()
	return body
}

// block parses a block in which locals are visible too.
func (p *parser) block(locals ...*Local) []Stmt {
	outer := len(p.scope.visible)
	p.declare(locals...)
	body := p.statements()
	p.forget(outer)
	return body
}

// loopBody parses from "do" to "end".
func (p *parser) loopBody(opener string, line int, locals ...*Local) []Stmt {
	p.expect("do")
	p.scope.loops++
	body := p.block(locals...)
	p.scope.loops--
	p.expectCloser("end", opener, line)
	return body
}

func (p *parser) statement() Stmt {
	line := p.line
	switch {
	case p.accept("if"):
		return p.ifStatement(line)
	case p.accept("while"):
		return While{Test: p.expr(), Body: p.loopBody("while", line)}
	case p.accept("do"):
		body := p.block()
		p.expectCloser("end", "do", line)
		return Do{body}
	case p.accept("for"):
		return p.forStatement(line)
	case p.accept("repeat"):
		return p.repeatStatement(line)
	case p.accept("function"):
		return p.functionStatement(line)
	case p.accept("local"):
		return p.localStatement()
	case p.accept("return"):
		if p.atBlockEnd() || p.token.kind == ";" {
			return Return{}
		}
		return Return{p.exprList()}
	case p.accept("break"):
		if p.scope.loops == 0 {
			p.fail("no loop to break")
		}
		return Break{}
	}
	return p.callOrAssignment()
}

func (p *parser) ifStatement(line int) (s If) {
	for more := true; more; more = p.accept("elseif") {
		s.Tests = append(s.Tests, p.expr())
		p.expect("then")
		s.Blocks = append(s.Blocks, p.block())
	}
	if p.accept("else") {
		s.Else = p.block()
	}
	p.expectCloser("end", "if", line)
	return s
}

func (p *parser) repeatStatement(line int) (s Repeat) {
	outer := len(p.scope.visible)
	p.scope.loops++
	s.Body = p.statements()
	p.scope.loops--
	p.expectCloser("until", "repeat", line)
	s.Until = p.expr()
	p.forget(outer)
	return s
}

func (p *parser) localNames() (names []*Local) {
	for more := true; more; more = p.accept(",") {
		names = append(names, &Local{Name: p.name()})
	}
	return names
}

func (p *parser) forStatement(line int) Stmt {
	names := p.localNames()
	if len(names) == 1 && p.accept("=") {
		start := p.expr()
		p.expect(",")
		limit, step := p.expr(), &Expr{Op: Number, Number: 1}
		if p.accept(",") {
			step = p.expr()
		}
		s := NumericFor{Name: names[0], Range: []*Expr{start, limit, step}, Line: p.line}
		s.Body = p.loopBody("for", line, names...)
		return s
	}
	if len(names) == 1 && p.token.kind != "in" {
		p.fail("'=' or 'in' expected")
	}
	p.expect("in")
	s := GenericFor{Names: names, Line: p.line}
	s.Values = p.exprList()
	s.Body = p.loopBody("for", line, names...)
	return s
}

func (p *parser) functionStatement(line int) Stmt {
	target := p.variable(p.name())
	for p.accept(".") {
		target = p.field(target)
	}
	method := p.accept(":")
	if method {
		target = p.field(target)
	}
	p.markAssigned(target)
	return Assign{Targets: []*Expr{target}, Values: []*Expr{p.functionBody(line, method)}, Line: line}
}

func (p *parser) localStatement() Stmt {
	if p.accept("function") {
		local := &Local{Name: p.name()}
		p.declare(local)
		return DeclareFunction{Name: local, Value: p.functionBody(p.line, false)}
	}
	s := Declare{Names: p.localNames()}
	if p.accept("=") {
		s.Values = p.exprList()
	}
	p.declare(s.Names...)
	return s
}

func (p *parser) callOrAssignment() Stmt {
	first := p.suffixed()
	if first.Op == Call || first.Op == Method {
		return Invoke{first}
	}
	p.markAssigned(first)
	s := Assign{Targets: []*Expr{first}}
	for p.accept(",") {
		target := p.suffixed()
		p.markAssigned(target)
		s.Targets = append(s.Targets, target)
	}
	p.expect("=")
	s.Values = p.exprList()
	s.Line = p.lastLine
	return s
}

func (p *parser) markAssigned(target *Expr) {
	switch target.Op {
	case Variable, Upvalue:
		target.Local.Assigned = true
	case Global, Index:
	default:
		p.fail("syntax error")
	}
}
