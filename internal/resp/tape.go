package resp

import "encoding/binary"

// Type is the first byte of a reply.
type Type byte

// The types of RESP2 and RESP3.
const (
	TypeStatus    Type = '+'
	TypeError     Type = '-'
	TypeInt       Type = ':'
	TypeBulk      Type = '$'
	TypeArray     Type = '*'
	TypeNull      Type = '_'
	TypeBool      Type = '#'
	TypeDouble    Type = ','
	TypeBigNumber Type = '('
	TypeVerbatim  Type = '='
	TypeMap       Type = '%'
	TypeSet       Type = '~'
	TypePush      Type = '>'
)

// Token is one element of a tape: the form in which callers inside the process
// take replies, with no digits to print and parse.
type Token struct {
	Type Type
	// N is the integer, the bits of the double, or the length of the
	// aggregate. It is -1 for RESP2's null string and null array.
	N int64
	// Text is a view of the text of the other types: "t" or "f" for a boolean.
	Text []byte
}

// ReadToken splits the first token off what a [Writer] with Tape set has written.
func ReadToken(tape []byte) (t Token, rest []byte) {
	t = Token{Type: Type(tape[0]), N: int64(binary.LittleEndian.Uint64(tape[1:]))}
	rest = tape[9:]
	switch t.Type {
	case TypeInt, TypeDouble, TypeArray, TypeMap, TypeSet, TypePush:
	default:
		if t.N >= 0 {
			t.Text, rest = rest[:t.N], rest[t.N+2:]
		}
	}
	return t, rest
}
