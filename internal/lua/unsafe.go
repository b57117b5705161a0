package lua

import "unsafe"

// This file holds every use of unsafe in the package. It buys two things:
// values that are two words and are never boxed, and an instruction pointer
// that needs no bounds check.

// Value is any Lua value. The zero Value is nil.
//
// A number has p == &numberMark and its bits in n. For anything else n holds a
// tag, which is the bits of a NaN that no number has, so one comparison tests
// a type. Only nil and false have p == nil. Go's == compares identity; use
// RawEqual for Lua's equality.
type Value struct {
	p unsafe.Pointer
	n uint64
}

// The addresses of these tell values apart; they are never written.
var numberMark, otherMark byte

func numberBits(bits uint64) Value { return Value{unsafe.Pointer(&numberMark), bits} }

// IsNumber reports whether v is a number.
func (v Value) IsNumber() bool { return v.p == unsafe.Pointer(&numberMark) }

// marker returns the true value that is nothing but its tag.
func marker(tag uint64) Value { return Value{unsafe.Pointer(&otherMark), tag} }

func reference[T any](object *T, tag uint64) Value { return Value{unsafe.Pointer(object), tag} }

// The caller of these has checked the tag.
func (v Value) table() *Table         { return (*Table)(v.p) }
func (v Value) function() *Function   { return (*Function)(v.p) }
func (v Value) coroutine() *coroutine { return (*coroutine)(v.p) }
func (v Value) box() *box             { return (*box)(v.p) }
func (v Value) proto() *proto         { return (*proto)(v.p) }
func (v Value) str() string           { return unsafe.String((*byte)(v.p), v.n&lengthMask) }
func (v Value) address() uintptr      { return uintptr(v.p) }

// String returns s as a value without copying it or counting its memory. It
// is for constants; see State.NewString.
func String(s string) Value {
	if s == "" {
		return marker(tagString)
	}
	return reference(unsafe.StringData(s), tagString|uint64(len(s)))
}

// viewString returns b as a string, which is valid until b changes.
func viewString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns the bytes of a string value. They must not be changed.
func (v Value) Bytes() []byte {
	s := v.Str()
	return unsafe.Slice(unsafe.StringData(s), len(s))
}

// offset returns the instruction n places on. Code starts with a no-op and
// ends with a return, so the result is always within it.
func (in *instruction) offset(n int32) *instruction {
	return (*instruction)(unsafe.Add(unsafe.Pointer(in), int(n)*int(unsafe.Sizeof(*in))))
}

// indexOf returns the position of in within p's code.
func (p *proto) indexOf(in *instruction) int {
	return int((uintptr(unsafe.Pointer(in)) - uintptr(unsafe.Pointer(p.entry))) / unsafe.Sizeof(*in))
}
