package syntax

import (
	"fmt"
	"strings"

	"github.com/millrace-mq/millrace/internal/lua/numeral"
)

// Error is a fault in the source.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d: %s", e.Line, e.Message) }

// The kinds of token other than keywords and symbols, which are their own kind.
const (
	tokenName   = "<name>"
	tokenNumber = "<number>"
	tokenString = "<string>"
	tokenEOF    = "<eof>"
)

type token struct {
	kind   string
	text   string // a name, a numeral, or the contents of a string
	quote  string // what opened a string
	number float64
}

// String spells the token as error messages do.
func (t token) String() string {
	switch {
	case t.kind == tokenString:
		return t.quote + t.text + strings.ReplaceAll(t.quote, "[", "]")
	case t.kind == tokenName || t.kind == tokenNumber:
		return t.text
	case t.kind[0] < ' ' || t.kind[0] == 0x7f:
		return fmt.Sprintf("char(%d)", t.kind[0])
	}
	return t.kind
}

// lexer panics with an *Error, which Parse recovers.
type lexer struct {
	src  string
	pos  int
	line int
}

func (l *lexer) failNear(message, near string) {
	near, _, _ = strings.Cut(near, "\x00")
	panic(&Error{l.line, message + " near '" + near + "'"})
}

// peek returns the byte that is ahead by n, or 0 past the end.
func (l *lexer) peek(n int) byte {
	if l.pos+n < len(l.src) {
		return l.src[l.pos+n]
	}
	return 0
}

func isDigit(c byte) bool   { return c-'0' <= 9 }
func isWord(c byte) bool    { return c|0x20-'a' < 26 || c == '_' || isDigit(c) }
func isNewline(c byte) bool { return c == '\n' || c == '\r' }

// newline passes one line ending of any of the four kinds.
func (l *lexer) newline() {
	if isNewline(l.peek(1)) && l.peek(1) != l.peek(0) {
		l.pos++
	}
	l.pos++
	l.line++
}

func (l *lexer) skip(while func(byte) bool) {
	for l.pos < len(l.src) && while(l.src[l.pos]) {
		l.pos++
	}
}

func (l *lexer) scan() token {
	for l.pos < len(l.src) {
		switch c := l.src[l.pos]; {
		case isNewline(c):
			l.newline()
		case c == ' ' || c == '\t' || c == '\v' || c == '\f':
			l.pos++
		case c == '-' && l.peek(1) == '-':
			l.comment()
		case isDigit(c) || c == '.' && isDigit(l.peek(1)):
			return l.number()
		case isWord(c):
			return l.word()
		case c == '"' || c == '\'':
			return l.quoted()
		case c == '[' && (l.peek(1) == '[' || l.peek(1) == '='):
			opener, ok := l.longOpener()
			if !ok {
				l.failNear("invalid long string delimiter", opener)
			}
			return token{kind: tokenString, quote: opener, text: l.long(opener, "string")}
		default:
			return l.symbol()
		}
	}
	return token{kind: tokenEOF}
}

func (l *lexer) comment() {
	l.pos += len("--")
	if l.peek(0) == '[' {
		if opener, ok := l.longOpener(); ok {
			l.long(opener, "comment")
			return
		}
	}
	l.skip(func(c byte) bool { return !isNewline(c) })
}

func (l *lexer) symbol() token {
	n := 1
	switch l.peek(0) {
	case '=', '<', '>', '~':
		if l.peek(1) == '=' {
			n = 2
		}
	case '.':
		for n < 3 && l.peek(n) == '.' {
			n++
		}
	}
	l.pos += n
	return token{kind: l.src[l.pos-n : l.pos]}
}

func (l *lexer) word() token {
	start := l.pos
	l.skip(isWord)
	switch text := l.src[start:l.pos]; text {
	case "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "if", "in",
		"local", "nil", "not", "or", "repeat", "return", "then", "true", "until", "while":
		return token{kind: text}
	default:
		return token{kind: tokenName, text: text}
	}
}

func (l *lexer) number() token {
	start := l.pos
	l.skip(func(c byte) bool { return isDigit(c) || c == '.' })
	if l.peek(0)|0x20 == 'e' && (l.peek(1) == '-' || l.peek(1) == '+') {
		l.pos += 2
	}
	l.skip(isWord)
	text := l.src[start:l.pos]
	f, ok := numeral.Parse(text)
	if !ok {
		l.failNear("malformed number", text)
	}
	return token{kind: tokenNumber, text: text, number: f}
}

func (l *lexer) quoted() token {
	quote := l.src[l.pos : l.pos+1]
	l.pos++
	var text []byte
	for l.pos < len(l.src) {
		switch c := l.src[l.pos]; {
		case c == quote[0]:
			l.pos++
			return token{kind: tokenString, quote: quote, text: string(text)}
		case isNewline(c):
			l.failNear("unfinished string", quote+string(text))
		case c == '\\' && l.pos+1 < len(l.src):
			escaped := l.escape()
			if escaped > 0xff {
				l.failNear("escape sequence too large", quote+string(text))
			}
			text = append(text, byte(escaped))
		default:
			text = append(text, c)
			l.pos++
		}
	}
	l.failNear("unfinished string", tokenEOF)
	return token{}
}

func (l *lexer) escape() int {
	l.pos++
	c := l.peek(0)
	if isNewline(c) {
		l.newline()
		return '\n'
	}
	if isDigit(c) {
		code := 0
		for n := 0; n < 3 && isDigit(l.peek(0)); n++ {
			code = code*10 + int(l.peek(0)-'0')
			l.pos++
		}
		return code
	}
	l.pos++
	if i := strings.IndexByte("abfnrtv", c); i >= 0 {
		c = "\a\b\f\n\r\t\v"[i]
	}
	return int(c)
}

// longOpener reads "[==[" with any number of equals signs.
func (l *lexer) longOpener() (opener string, complete bool) {
	start := l.pos
	l.pos++
	l.skip(func(c byte) bool { return c == '=' })
	if complete = l.peek(0) == '['; complete {
		l.pos++
	}
	return l.src[start:l.pos], complete
}

func (l *lexer) long(opener, what string) string {
	closer := strings.ReplaceAll(opener, "[", "]")
	if isNewline(l.peek(0)) {
		l.newline()
	}
	var text []byte
	for !strings.HasPrefix(l.src[l.pos:], closer) {
		switch {
		case l.pos == len(l.src):
			l.failNear("unfinished long "+what, tokenEOF)
		case isNewline(l.peek(0)):
			l.newline()
			text = append(text, '\n')
		default:
			text = append(text, l.peek(0))
			l.pos++
		}
	}
	l.pos += len(closer)
	return string(text)
}
