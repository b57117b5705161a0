package lua

import (
	"fmt"
	"math"
	"strconv"

	"github.com/millrace-mq/millrace/internal/lua/numeral"
)

const (
	tagFalse uint64 = 0xfffe<<48 + iota
	tagTrue
	tagTable
	tagFunction
	tagCoroutine
	tagNull

	// Scripts never see these.
	tagBox
	tagProto
	tagPushed
	tagYield
	tagRaised

	// A string's length is in the low bits of its tag.
	tagString  uint64 = 0xffff << 48
	lengthMask uint64 = 1<<48 - 1
)

// Type is the type of a value as scripts see it.
type Type uint8

// The types of Lua. The only userdata is Null.
const (
	TypeNil Type = iota
	TypeBoolean
	TypeNumber
	TypeString
	TypeTable
	TypeFunction
	TypeThread
	TypeUserdata
)

var typeNames = [...]string{"nil", "boolean", "number", "string", "table", "function", "thread", "userdata"}

func (t Type) String() string { return typeNames[t] }

// Type returns the type of v.
func (v Value) Type() Type {
	switch {
	case v.IsNumber():
		return TypeNumber
	case v.IsString():
		return TypeString
	case v.n == tagTable:
		return TypeTable
	case v.n == tagTrue || v.n == tagFalse:
		return TypeBoolean
	case v.n == tagFunction:
		return TypeFunction
	case v.n == tagCoroutine:
		return TypeThread
	case v.n == tagNull:
		return TypeUserdata
	}
	return TypeNil
}

// Nil returns nil.
func Nil() Value { return Value{} }

// Null returns the null userdata, which stands for nil inside tables.
func Null() Value { return marker(tagNull) }

// Bool returns b as a value.
func Bool(b bool) Value {
	if b {
		return marker(tagTrue)
	}
	return Value{n: tagFalse}
}

// Number returns f as a value. A NaN loses its payload, which could otherwise
// forge a tag.
func Number(f float64) Value {
	if f != f {
		return numberBits(math.Float64bits(f)&(1<<63) | 0x7ff8<<48)
	}
	return number(f)
}

// number is Number for the results of arithmetic, which adds no payload.
func number(f float64) Value { return numberBits(math.Float64bits(f)) }

// setNumber is *v = number(f), but spares a number the pointer's write barrier.
func (v *Value) setNumber(f float64) {
	if v.n = math.Float64bits(f); !v.IsNumber() {
		v.p = number(0).p
	}
}

// Int returns i as a value.
func Int(i int) Value { return number(float64(i)) }

// isSignal reports whether a native function has returned v in place of a result.
func (v Value) isSignal() bool { return v.n-tagPushed <= tagRaised-tagPushed }

// IsNil reports whether v is nil.
func (v Value) IsNil() bool { return v.p == nil && v.n == 0 }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.n >= tagString }

// Truthy reports whether v is neither nil nor false.
func (v Value) Truthy() bool { return v.p != nil }

// Float returns the number that v is; it means nothing unless v.IsNumber().
func (v Value) Float() float64 { return math.Float64frombits(v.n) }

// Str returns the string that v is, or "" if it is not one.
func (v Value) Str() string {
	if v.IsString() {
		return v.str()
	}
	return ""
}

// Table returns the table that v is, or nil if it is not one.
func (v Value) Table() *Table {
	if v.n == tagTable {
		return v.table()
	}
	return nil
}

// ToNumber returns v if it is a number or a string that spells one.
func (v Value) ToNumber() (float64, bool) {
	switch {
	case v.IsNumber():
		return v.Float(), true
	case v.IsString():
		return numeral.Parse(v.str())
	}
	return 0, false
}

// IsText reports whether v is a string or a number, which coerces to one.
func (v Value) IsText() bool { return v.IsString() || v.IsNumber() }

// String describes v as tostring does, but without metamethods.
func (v Value) String() string {
	switch t := v.Type(); t {
	case TypeNil:
		return "nil"
	case TypeBoolean:
		return strconv.FormatBool(v.Truthy())
	case TypeNumber:
		return string(numeral.Append(nil, v.Float()))
	case TypeString:
		return v.str()
	case TypeUserdata:
		return "userdata: (nil)"
	default:
		return fmt.Sprintf("%s: %#x", t, v.address())
	}
}

// RawEqual is Lua's == without metamethods.
func RawEqual(a, b Value) bool {
	if a.IsNumber() {
		return b.IsNumber() && a.Float() == b.Float()
	}
	return a.n == b.n && (a.p == b.p || a.IsString() && a.str() == b.str())
}
