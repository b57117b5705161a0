package stdlib

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/numeral"
)

// directive is a conversion of C's printf.
type directive struct {
	flags     string
	width     int
	precision int // or -1
	verb      byte
}

func (d *directive) has(flag byte) bool {
	return d.flags != "" && strings.IndexByte(d.flags, flag) >= 0
}

// parse reads a directive after its percent sign, and returns the rest.
func (d *directive) parse(s *lua.State, format string) string {
	const maxFlags = 5
	i := 0
	for i < len(format) && format[i] <= '0' && strings.IndexByte("-+ #0", format[i]) >= 0 {
		i++
	}
	if i > maxFlags {
		s.Errorf("invalid format (repeated flags)")
	}
	twoDigits := func() (n int) {
		for start := i; i < len(format) && format[i]-'0' <= 9; i++ {
			if i == start+2 {
				s.Errorf("invalid format (width or precision too long)")
			}
			n = n*10 + int(format[i]-'0')
		}
		return n
	}
	*d = directive{flags: format[:i], precision: -1}
	d.width = twoDigits()
	if i < len(format) && format[i] == '.' {
		i++
		d.precision = twoDigits()
	}
	if i == len(format) {
		s.Errorf("invalid option '%%' to 'format'")
	}
	d.verb = format[i]
	return format[i+1:]
}

func stringFormat(s *lua.State, args lua.Args) lua.Value {
	format, b := s.StringArg(args, 1), s.NewBuilder()
	var d directive
	var scratch [64]byte
	for n := 1; ; {
		percent := strings.IndexByte(format, '%')
		if percent < 0 {
			b.Add(format)
			return b.Finish()
		}
		b.Add(format[:percent])
		if format = format[percent+1:]; strings.HasPrefix(format, "%") {
			b.AddByte('%')
			format = format[1:]
			continue
		}
		if n++; n > len(args) {
			s.ArgError(n, "no value")
		}
		format = d.parse(s, format)
		switch d.verb {
		case 'd', 'i', 'u', 'o', 'x', 'X':
			d.integer(b, scratch[:0], s.NumberArg(args, n))
		case 'e', 'E', 'f', 'g', 'G':
			d.float(b, scratch[:0], s.NumberArg(args, n))
		case 'c':
			d.text(b, string([]byte{byte(s.IntArg(args, n))}))
		case 's':
			d.text(b, s.StringArg(args, n))
		case 'q':
			quote(b, s.StringArg(args, n))
		default:
			s.Errorf("invalid option '%%%s' to 'format'", []byte{d.verb})
		}
	}
}

func repeat(b lua.Builder, c byte, count int) {
	for range count {
		b.AddByte(c)
	}
}

// number writes a prefix, at least the given zeros, and digits, padded to the width.
func (d *directive) number(b lua.Builder, prefix string, zeros int, digits []byte, padWithZeros bool) {
	if d.verb < 'a' {
		digits = bytes.ToUpper(digits)
	}
	padding, left := d.width-len(prefix)-zeros-len(digits), d.has('-')
	switch {
	case left:
	case padWithZeros && d.has('0'):
		zeros += max(padding, 0)
	default:
		repeat(b, ' ', padding)
	}
	b.Add(prefix)
	repeat(b, '0', zeros)
	b.AddBytes(digits)
	if left {
		repeat(b, ' ', padding)
	}
}

func (d *directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has('+'):
		return "+"
	case d.has(' '):
		return " "
	}
	return ""
}

func (d *directive) integer(b lua.Builder, digits []byte, f float64) {
	magnitude, base, prefix := numeral.Unsigned(f), 10, ""
	switch d.verb {
	case 'd', 'i':
		i := numeral.Truncate(f)
		magnitude, prefix = uint64(max(i, -i)), d.sign(i < 0)
	case 'o':
		base = 8
	case 'x', 'X':
		if base = 16; d.has('#') && magnitude != 0 {
			prefix = "0" + string(d.verb)
		}
	}
	if magnitude != 0 || d.precision != 0 {
		digits = strconv.AppendUint(digits, magnitude, base)
	}
	zeros := max(d.precision-len(digits), 0)
	if d.verb == 'o' && d.has('#') && !bytes.HasPrefix(digits, []byte("0")) {
		zeros = max(zeros, 1)
	}
	d.number(b, prefix, zeros, digits, d.precision < 0)
}

func (d *directive) float(b lua.Builder, digits []byte, f float64) {
	verb, precision, finite := d.verb|0x20, d.precision, f-f == 0
	if precision < 0 {
		precision = 6
	}
	if verb == 'g' {
		precision = max(precision, 1)
	}
	if finite && d.has('#') {
		digits = fmt.Appendf(nil, "%#.*"+string(verb), precision, math.Abs(f))
	} else {
		digits = numeral.AppendFloat(digits, math.Abs(f), verb, precision)
	}
	d.number(b, d.sign(math.Signbit(f)), 0, digits, finite)
}

func (d *directive) text(b lua.Builder, text string) {
	// The reference implementation passes a short string through C, which
	// ends it at a NUL.
	const passedWhole = 100
	if d.precision >= 0 || len(text) < passedWhole {
		text, _, _ = strings.Cut(text, "\x00")
	}
	if d.precision >= 0 && d.verb == 's' {
		text = text[:min(d.precision, len(text))]
	}
	if !d.has('-') {
		repeat(b, ' ', d.width-len(text))
	}
	b.Add(text)
	if d.has('-') {
		repeat(b, ' ', d.width-len(text))
	}
}

func quote(b lua.Builder, text string) {
	b.AddByte('"')
	for i := range len(text) {
		switch c := text[i]; c {
		case '"', '\\', '\n':
			b.AddByte('\\')
			b.AddByte(c)
		case '\r':
			b.Add(`\r`)
		case 0:
			b.Add(`\000`)
		default:
			b.AddByte(c)
		}
	}
	b.AddByte('"')
}
