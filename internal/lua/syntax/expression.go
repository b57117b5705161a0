package syntax

const unaryPriority = 8

// binaryOperator returns how tightly an operator binds to each side; 0 if the
// token is not one.
func binaryOperator(kind string) (op Op, left, right int) {
	switch kind {
	case "or":
		return Or, 1, 1
	case "and":
		return And, 2, 2
	case "==":
		return Eq, 3, 3
	case "~=":
		return Ne, 3, 3
	case "<":
		return Lt, 3, 3
	case "<=":
		return Le, 3, 3
	case ">":
		return Gt, 3, 3
	case ">=":
		return Ge, 3, 3
	case "..":
		return Concat, 5, 4
	case "+":
		return Add, 6, 6
	case "-":
		return Sub, 6, 6
	case "*":
		return Mul, 7, 7
	case "/":
		return Div, 7, 7
	case "%":
		return Mod, 7, 7
	case "^":
		return Pow, 10, 9
	}
	return Nil, 0, 0
}

func (p *parser) exprList() (list []*Expr) {
	for more := true; more; more = p.accept(",") {
		list = append(list, p.expr())
	}
	return list
}

func (p *parser) expr() *Expr { return p.operation(0) }

// operation parses an expression of the operators that bind tighter than floor.
func (p *parser) operation(floor int) *Expr {
	p.enter()
	e := p.operand()
	for {
		op, left, right := binaryOperator(p.token.kind)
		if left <= floor {
			p.leave()
			return e
		}
		p.advance()
		e = &Expr{Op: op, Left: e, Right: p.operation(right)}
		e.Line = p.lastLine
	}
}

func (p *parser) operand() *Expr {
	e := &Expr{Number: p.token.number, Text: p.token.text}
	switch {
	case p.accept(tokenNumber):
		e.Op = Number
	case p.accept(tokenString):
		e.Op = String
	case p.accept("nil"):
		e.Op = Nil
	case p.accept("true"):
		e.Op = True
	case p.accept("false"):
		e.Op = False
	case p.accept("not"):
		e.Op, e.Left = Not, p.operation(unaryPriority)
	case p.accept("-"):
		e.Op, e.Left = Negate, p.operation(unaryPriority)
	case p.accept("#"):
		e.Op, e.Left = Length, p.operation(unaryPriority)
	case p.accept("function"):
		return p.functionBody(p.line, false)
	case p.token.kind == "{":
		return p.table()
	case p.token.kind == "...":
		if !p.scope.function.Vararg {
			p.fail("cannot use '...' outside a vararg function")
		}
		p.advance()
		e.Op, p.scope.function.UsesDots = Dots, true
	default:
		return p.suffixed()
	}
	e.Line = p.lastLine
	return e
}

func (p *parser) primary() *Expr {
	if p.token.kind == tokenName {
		return p.variable(p.name())
	}
	line := p.line
	if !p.accept("(") {
		p.fail("unexpected symbol")
	}
	e := &Expr{Op: Paren, Left: p.expr(), Line: line}
	p.expectCloser(")", "(", line)
	return e
}

// suffixed parses a primary expression with its indexes and calls.
func (p *parser) suffixed() *Expr {
	for e := p.primary(); ; {
		switch kind := p.token.kind; {
		case p.accept("."):
			e = p.field(e)
		case p.accept("["):
			e = &Expr{Op: Index, Left: e, Right: p.expr()}
			p.expect("]")
			e.Line = p.lastLine
		case p.accept(":"):
			e = p.arguments(&Expr{Op: Method, Left: e, Text: p.name()})
		case kind == "(" || kind == "{" || kind == tokenString:
			e = p.arguments(&Expr{Op: Call, Left: e})
		default:
			return e
		}
	}
}

func (p *parser) field(object *Expr) *Expr {
	key := &Expr{Op: String, Text: p.name()}
	return &Expr{Op: Index, Left: object, Right: key, Line: p.lastLine}
}

func (p *parser) arguments(call *Expr) *Expr {
	call.Line = p.line
	switch p.token.kind {
	case "(":
		if p.line != p.lastLine {
			p.fail("ambiguous syntax (function call x new statement)")
		}
		p.advance()
		if p.token.kind != ")" {
			call.List = p.exprList()
		}
		p.expectCloser(")", "(", call.Line)
	case "{", tokenString:
		call.List = []*Expr{p.operand()}
	default:
		p.fail("function arguments expected")
	}
	return call
}

func (p *parser) table() *Expr {
	e := &Expr{Op: Table, Line: p.line}
	p.advance()
	for more := true; more && p.token.kind != "}"; more = p.accept(",") || p.accept(";") {
		e.List = append(e.List, p.tableItem())
	}
	p.expectCloser("}", "{", e.Line)
	return e
}

func (p *parser) tableItem() *Expr {
	pair := &Expr{Op: Pair}
	switch ahead := p.lexer; {
	case p.token.kind == tokenName && ahead.scan().kind == "=":
		pair.Left = &Expr{Op: String, Text: p.name()}
	case p.accept("["):
		pair.Left = p.expr()
		p.expect("]")
	default:
		return p.expr()
	}
	p.expect("=")
	pair.Right = p.expr()
	pair.Line = p.lastLine
	return pair
}
