package cjson

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/numeral"
)

// token is a kind of token, under the name that error messages give it. A
// malformed token is the description of its fault.
type token string

const (
	objectBegin token = "T_OBJ_BEGIN"
	objectEnd   token = "T_OBJ_END"
	arrayBegin  token = "T_ARR_BEGIN"
	arrayEnd    token = "T_ARR_END"
	text        token = "T_STRING"
	number      token = "T_NUMBER"
	boolean     token = "T_BOOLEAN"
	nullWord    token = "T_NULL"
	colon       token = "T_COLON"
	comma       token = "T_COMMA"
	end         token = "T_END"
)

type decoder struct {
	*settings
	s        *lua.State
	src      string
	pos      int
	maxDepth int

	// The current token.
	token  token
	start  int
	scalar lua.Value

	// raised is the first fault. Scripts often try to decode what may not be
	// JSON, so it is returned, which is quicker than a panic.
	raised lua.Value
}

func (c *codec) decode(s *lua.State, args lua.Args) lua.Value {
	checkOneArg(s, args)
	d := decoder{settings: &c.settings, s: s, src: s.StringArg(args, 1), maxDepth: depthLimit(s, c.decodeDepth)}
	if len(d.src) >= 2 && (d.src[0] == 0 || d.src[1] == 0) {
		s.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	d.advance()
	v := d.value(1)
	if !d.failed() && d.advance() != end {
		d.expected("the end")
	}
	if d.failed() {
		return d.raised
	}
	return v
}

func (d *decoder) failed() bool { return !d.raised.IsNil() }

func (d *decoder) expected(what string) {
	d.raised = d.s.Raisef("Expected %s but found %s at character %d", what, d.token, d.start+1)
}

// value decodes the value that starts with the current token.
func (d *decoder) value(depth int) lua.Value {
	switch d.token {
	case text, number, boolean, nullWord:
		return d.scalar
	case objectBegin, arrayBegin:
	default:
		d.expected("value")
		return lua.Nil()
	}
	if depth > d.maxDepth {
		d.s.Errorf("Found too many nested data structures (%d) at character %d", depth, d.pos)
	}
	t := d.s.NewTable(0, 0)
	d.s.Push(t.Value())
	if d.token == objectBegin {
		d.object(t, depth)
	} else {
		d.array(t, depth)
	}
	return d.s.Pop()
}

func (d *decoder) object(t *lua.Table, depth int) {
	if d.advance() == objectEnd {
		return
	}
	for ; ; d.advance() {
		if d.token != text {
			d.expected("object key string")
			return
		}
		key := d.scalar
		if d.advance() != colon {
			d.expected("colon")
			return
		}
		d.advance()
		d.s.Set(t, key, d.value(depth+1))
		if d.failed() || d.advance() == objectEnd {
			return
		} else if d.token != comma {
			d.expected("comma or object end")
			return
		}
	}
}

func (d *decoder) array(t *lua.Table, depth int) {
	if d.markArrays == on {
		meta := d.s.NewTable(0, 1)
		d.s.SetField(meta, arrayMark, lua.Bool(true))
		t.SetMetatable(meta)
	}
	if d.advance() == arrayEnd {
		return
	}
	for i := 1; ; i++ {
		d.s.SetAt(t, i, d.value(depth+1))
		if d.failed() || d.advance() == arrayEnd {
			return
		} else if d.token != comma {
			d.expected("comma or array end")
			return
		}
		d.advance()
	}
}

// peek returns the next byte. The end reads as NUL, which also ends the input.
func (d *decoder) peek() byte {
	if d.pos < len(d.src) {
		return d.src[d.pos]
	}
	return 0
}

func (d *decoder) advance() token {
	d.token = d.scan()
	return d.token
}

func (d *decoder) scan() token {
	for {
		d.start = d.pos
		c := d.peek()
		d.pos++
		switch c {
		case ' ', '\t', '\n', '\r':
		case 0:
			return end
		case '{':
			return objectBegin
		case '}':
			return objectEnd
		case '[':
			return arrayBegin
		case ']':
			return arrayEnd
		case ':':
			return colon
		case ',':
			return comma
		case '"':
			return d.text()
		default:
			return d.word(d.src[d.start:])
		}
	}
}

func (d *decoder) word(rest string) token {
	found := func(kind token, v lua.Value, length int) token {
		d.scalar, d.pos = v, d.start+length
		return kind
	}
	switch {
	case rest[0] == '-' || rest[0]-'0' <= 9:
		if d.decodeInvalid == off && !isStrictNumber(rest) {
			return "invalid number"
		}
	case strings.HasPrefix(rest, "true"):
		return found(boolean, lua.Bool(true), len("true"))
	case strings.HasPrefix(rest, "false"):
		return found(boolean, lua.Bool(false), len("false"))
	case strings.HasPrefix(rest, "null"):
		return found(nullWord, lua.Null(), len("null"))
	case d.decodeInvalid == off || isStrictNumber(rest):
		return "invalid token"
	}
	f, length := numeral.Scan(rest)
	if length == 0 {
		return "invalid number"
	}
	return found(number, lua.Number(f), length)
}

// isStrictNumber reports whether text avoids what C reads as a number and
// JSON does not: a plus sign, hexadecimal, leading zeros, infinity and NaN.
func isStrictNumber(text string) bool {
	if text[0] == '+' {
		return false
	}
	text = strings.TrimPrefix(text, "-")
	if len(text) >= 2 && text[0] == '0' {
		return text[1]|0x20 != 'x' && text[1]-'0' > 9
	}
	return len(text) < 3 || !strings.EqualFold(text[:3], "inf") && !strings.EqualFold(text[:3], "nan")
}

// text scans a string, after its opening quote.
func (d *decoder) text() token {
	out := d.s.NewBuilder()
	for {
		src, from, to := d.src, d.pos, d.pos
		for to < len(src) && src[to] != '"' && src[to] != '\\' && src[to] != 0 {
			to++
		}
		d.pos = to
		if d.peek() == '"' && from == d.start+1 {
			d.scalar = d.s.NewString(src[from:to])
			d.pos++
			return text
		}
		out.Add(src[from:to])
		problem := token("unexpected end of string")
		switch d.peek() {
		case '"':
			d.scalar = out.Finish()
			d.pos++
			return text
		case '\\':
			problem = d.escape(out)
		}
		if problem != "" {
			d.start = to
			return problem
		}
	}
}

func (d *decoder) escape(out lua.Builder) (problem token) {
	rest := d.src[d.pos:]
	if !strings.HasPrefix(rest, `\u`) {
		d.pos++
		i := strings.IndexByte(escapeLetters, d.peek())
		if i < 0 {
			return "invalid escape code"
		}
		out.AddByte(escaped[i])
		d.pos++
		return ""
	}
	r, ok := d.codeUnit()
	if ok && utf16.IsSurrogate(r) {
		low, _ := d.codeUnit()
		r = utf16.DecodeRune(r, low)
		ok = r != utf8.RuneError
	}
	if !ok {
		return "invalid unicode escape code"
	}
	out.AddBytes(utf8.AppendRune(make([]byte, 0, utf8.UTFMax), r))
	return ""
}

// codeUnit reads \uXXXX.
func (d *decoder) codeUnit() (rune, bool) {
	digits, ok := strings.CutPrefix(d.src[d.pos:], `\u`)
	if !ok || len(digits) < 4 {
		return 0, false
	}
	d.pos += len(`\uXXXX`)
	unit, err := strconv.ParseUint(digits[:4], 16, 16)
	return rune(unit), err == nil
}
