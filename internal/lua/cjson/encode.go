package cjson

import (
	"math"

	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/numeral"
)

type encoder struct {
	*settings
	s        *lua.State
	out      lua.Builder
	maxDepth int
}

func (c *codec) encode(s *lua.State, args lua.Args) lua.Value {
	checkOneArg(s, args)
	e := encoder{&c.settings, s, s.NewBuilder(), depthLimit(s, c.encodeDepth)}
	e.value(args[0], 1)
	return e.out.Finish()
}

func (e *encoder) refuse(v lua.Value, reason string) {
	e.s.Errorf("Cannot serialise %s: %s", v.Type(), reason)
}

func (e *encoder) value(v lua.Value, depth int) {
	e.s.Work(1)
	switch v.Type() {
	case lua.TypeString:
		e.text(v.Str())
	case lua.TypeNumber:
		e.number(v)
	case lua.TypeTable:
		e.table(v.Table(), depth)
	case lua.TypeBoolean:
		e.out.Add(v.String())
	case lua.TypeNil, lua.TypeUserdata:
		e.out.Add("null")
	default:
		e.refuse(v, "type not supported")
	}
}

func (e *encoder) number(v lua.Value) {
	switch f := v.Float(); {
	case f-f != 0 && e.encodeInvalid == off:
		e.refuse(v, "must not be NaN or Inf")
	case f-f != 0 && e.encodeInvalid == null:
		e.out.Add("null")
	case math.IsNaN(f):
		e.out.Add("nan")
	case e.precision == numeral.Precision:
		e.out.AddNumber(f)
	default:
		e.out.AddBytes(numeral.AppendFloat(make([]byte, 0, 32), f, 'g', e.precision))
	}
}

// escapes has, for each byte, 0 or the letter that follows its backslash.
var escapes = func() (table [256]byte) {
	for c := range ' ' {
		table[c] = 'u'
	}
	table[0x7f] = 'u'
	for i := range len(escaped) {
		table[escaped[i]] = escapeLetters[i]
	}
	return table
}()

const (
	escaped       = "\"\\/\b\f\n\r\t"
	escapeLetters = `"\/bfnrt`
)

func (e *encoder) text(text string) {
	const hex = "0123456789abcdef"
	e.out.AddByte('"')
	copied := 0
	for i := range len(text) {
		c := text[i]
		letter := escapes[c]
		if letter == 0 {
			continue
		}
		e.out.Add(text[copied:i])
		copied = i + 1
		if letter == 'u' {
			e.out.AddBytes([]byte{'\\', 'u', '0', '0', hex[c>>4], hex[c&15]})
		} else {
			e.out.AddBytes([]byte{'\\', letter})
		}
	}
	e.out.Add(text[copied:])
	e.out.AddByte('"')
}

func (e *encoder) table(t *lua.Table, depth int) {
	if depth > e.maxDepth {
		e.s.Errorf("Cannot serialise, excessive nesting (%d)", depth)
	}
	e.s.Work(t.Slots() / 8)
	if meta := t.Metatable(); meta != nil && meta.Get(lua.String(arrayMark)).Truthy() {
		e.array(t, e.s.Len(t), depth)
	} else if length := e.arrayLength(t); length > 0 {
		e.array(t, length, depth)
	} else {
		e.object(t, depth)
	}
}

// arrayLength returns t's greatest key if it is to be an array, or else 0.
func (e *encoder) arrayLength(t *lua.Table) int {
	if values, ok := t.Sequence(); ok {
		return len(values)
	}
	greatest, count := 0, 0
	for key := range t.All {
		if !key.IsNumber() || key.Float() < 1 || key.Float() != math.Floor(key.Float()) {
			return 0
		}
		greatest, count = max(greatest, int(min(key.Float(), math.MaxInt32))), count+1
	}
	if e.sparseRatio > 0 && greatest > count*e.sparseRatio && greatest > e.sparseSafe {
		if e.sparseConvert == off {
			e.refuse(t.Value(), "excessively sparse array")
		}
		return 0
	}
	return greatest
}

func (e *encoder) array(t *lua.Table, length, depth int) {
	e.out.AddByte('[')
	for i := 1; i <= length; i++ {
		if i > 1 {
			e.out.AddByte(',')
		}
		e.value(t.At(i), depth+1)
	}
	e.out.AddByte(']')
}

func (e *encoder) object(t *lua.Table, depth int) {
	e.out.AddByte('{')
	start := e.out.Len()
	for key, value := range t.All {
		if e.out.Len() > start {
			e.out.AddByte(',')
		}
		switch {
		case key.IsString():
			e.text(key.Str())
		case key.IsNumber():
			e.out.AddByte('"')
			e.number(key)
			e.out.AddByte('"')
		default:
			e.refuse(key, "table key must be a number or string")
		}
		e.out.AddByte(':')
		e.value(value, depth+1)
	}
	e.out.AddByte('}')
}
