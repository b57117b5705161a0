package stdlib

import (
	"math"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/numeral"
)

// structLibrary converts between values and binary records, with the sizes of
// a 64-bit little-endian machine.
func structLibrary() lua.Library {
	return lua.Library{"pack": structPack, "size": structSize, "unpack": structUnpack}
}

// layout reads a format, field by field.
type layout struct {
	s         *lua.State
	format    string
	bigEndian bool
	alignment int

	// The current field.
	option byte
	size   int
}

func newLayout(s *lua.State, args lua.Args) layout {
	format, _, _ := strings.Cut(s.StringArg(args, 1), "\x00")
	return layout{s: s, format: format, alignment: 1}
}

// count reads the number that may follow an option.
func (l *layout) count(otherwise int) int {
	n, digits := 0, 0
	for ; digits < len(l.format) && l.format[digits]-'0' <= 9; digits++ {
		if n = n*10 + int(l.format[digits]-'0'); n > math.MaxInt32 {
			l.s.Errorf("integral size overflow")
		}
	}
	if l.format = l.format[digits:]; digits == 0 {
		return otherwise
	}
	return n
}

// next moves to the next field, and reports whether there is one.
func (l *layout) next() bool {
	const maxIntegerSize = 32
	for l.format != "" {
		l.s.Work(1)
		l.option, l.format = l.format[0], l.format[1:]
		switch l.option {
		case 'b', 'B', 'x':
			l.size = 1
		case 'h', 'H':
			l.size = 2
		case 'f':
			l.size = 4
		case 'l', 'L', 'T', 'd':
			l.size = 8
		case 's':
			l.size = 0
		case 'c':
			l.size = l.count(1)
		case 'i', 'I':
			if l.size = l.count(4); l.size > maxIntegerSize {
				l.s.Errorf("integral size %d is larger than limit of %d", l.size, maxIntegerSize)
			}
		default:
			l.control()
			continue
		}
		return true
	}
	return false
}

func (l *layout) control() {
	switch l.option {
	case ' ':
	case '<', '>':
		l.bigEndian = l.option == '>'
	case '!':
		if l.alignment = l.count(8); l.alignment == 0 || l.alignment&(l.alignment-1) != 0 {
			l.s.Errorf("alignment %d is not a power of 2", l.alignment)
		}
	default:
		l.s.ArgError(1, "invalid format option '"+string([]byte{l.option})+"'")
	}
}

// padding returns the bytes that align the current field at an offset.
func (l *layout) padding(offset int) int {
	if l.size == 0 || l.option == 'c' {
		return 0
	}
	unit := min(l.size, l.alignment)
	return (unit - offset&(unit-1)) & (unit - 1)
}

// shift returns how far up the ith byte of the current field lies in its value.
func (l *layout) shift(i int) int {
	if l.bigEndian {
		i = l.size - 1 - i
	}
	return 8 * i
}

func structPack(s *lua.State, args lua.Args) lua.Value {
	l, b := newLayout(s, args), s.NewBuilder()
	for n := 2; l.next(); n++ {
		if n > len(args) {
			args = append(slices.Clip(args), lua.Nil()) // Redis reports a missing value as nil
		}
		repeat(b, 0, l.padding(b.Len()))
		switch l.option {
		case 'x':
			b.AddByte(0)
			n--
		case 's':
			b.Add(s.StringArg(args, n))
			b.AddByte(0)
		case 'c':
			text := s.StringArg(args, n)
			if len(text) < l.size {
				s.ArgError(n+1, "string too short") // Redis names the next argument
			}
			if l.size > 0 {
				text = text[:l.size]
			}
			b.Add(text)
		default:
			bits := l.encode(s.NumberArg(args, n))
			for i := range l.size {
				b.AddByte(byte(bits >> l.shift(i)))
			}
		}
	}
	return b.Finish()
}

func (l *layout) encode(f float64) uint64 {
	switch l.option {
	case 'f':
		return uint64(math.Float32bits(float32(f)))
	case 'd':
		return math.Float64bits(f)
	}
	return numeral.Unsigned(f)
}

func (l *layout) decode(field string) float64 {
	var bits uint64
	for i := range len(field) {
		bits |= uint64(field[i]) << l.shift(i)
	}
	switch l.option {
	case 'f':
		return float64(math.Float32frombits(uint32(bits)))
	case 'd':
		return math.Float64frombits(bits)
	case 'b', 'h', 'i', 'l':
		unused := 64 - 8*min(l.size, 8)
		return float64(int64(bits<<unused) >> unused)
	}
	return float64(bits)
}

func structUnpack(s *lua.State, args lua.Args) lua.Value {
	l, data, at := newLayout(s, args), s.StringArg(args, 2), s.OptionalInt(args, 3, 1)-1
	if at == -1 {
		s.ArgError(3, "offset must be 1 or greater")
	}
	take := func(size int) string {
		if at < 0 || size < 0 || size > len(data)-at {
			s.ArgError(2, "data string too short")
		}
		at += size
		return data[at-size : at]
	}
	for results := 0; l.next(); results++ {
		if results >= s.Limits.Values {
			s.Errorf("stack overflow (too many results)")
		}
		at += l.padding(at)
		switch field := take(l.size); {
		case l.option == 'x':
			results--
		case l.option == 's':
			text, _, ended := strings.Cut(data[at:], "\x00")
			if !ended {
				s.Errorf("unfinished string in data")
			}
			s.Push(s.NewString(text))
			at += len(text) + 1
		case l.option != 'c':
			s.Push(lua.Number(l.decode(field)))
		case l.size > 0:
			s.Push(s.NewString(field))
		default: // the previous value is the length, and gives way to the text
			length, ok := 0.0, false
			if results > 0 {
				length, ok = s.ToNumber(s.Pop())
			}
			if !ok {
				s.Errorf("format 'c0' needs a previous size")
			}
			s.Push(s.NewString(take(int(numeral.Truncate(length)))))
			results--
		}
	}
	return s.Return(lua.Int(at + 1))
}

func structSize(s *lua.State, args lua.Args) lua.Value {
	size := 0
	for l := newLayout(s, args); l.next(); size += l.padding(size) + l.size {
		switch {
		case l.option == 's':
			s.ArgError(1, "option 's' has no fixed size")
		case l.option == 'c' && l.size == 0:
			s.ArgError(1, "option 'c0' has no fixed size")
		}
	}
	return lua.Int(size)
}
