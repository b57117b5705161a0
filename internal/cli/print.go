package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-mq/millrace/internal/resp"
)

type printer struct {
	w             io.Writer
	raw, terminal bool
}

// print shows a reply. One that is prose, such as INFO's, is never quoted.
func (p printer) print(r resp.Reply, prose bool) error {
	var out []byte
	switch {
	case prose && (r.Kind == resp.TypeBulk || r.Kind == resp.TypeVerbatim):
		if out = []byte(r.Text); p.terminal && !strings.HasSuffix(r.Text, "\n") {
			out = append(out, '\n')
		}
	case p.raw:
		out = append(appendRaw(nil, r), '\n')
	default:
		out = appendTyped(nil, r, "")
	}
	if p.terminal {
		out = []byte(harmless(string(out)))
	}
	_, err := p.w.Write(out)
	return err
}

// harmless spells out whatever a terminal would obey rather than show.
func harmless(text string) string {
	var out []byte
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError || unicode.Is(unicode.Bidi_Control, r) || unicode.IsControl(r) && r != '\n' && r != '\t' {
			for i := range size {
				out = fmt.Appendf(out, `\x%02x`, text[i])
			}
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}

func appendRaw(out []byte, r resp.Reply) []byte {
	switch r.Kind {
	case resp.TypeError:
		return append(append(out, r.Text...), '\n')
	case resp.TypeBool:
		return fmt.Appendf(out, "(%t)", r.Text == "t")
	}
	for i, elem := range r.Elems {
		if r.Kind == resp.TypeMap && i%2 == 1 {
			out = append(out, ' ')
		} else if i > 0 {
			out = append(out, '\n')
		}
		out = appendRaw(out, elem)
	}
	return append(out, r.Text...)
}

// appendTyped appends whole lines, all but the first after indent.
func appendTyped(out []byte, r resp.Reply, indent string) []byte {
	switch r.Kind {
	case resp.TypeArray:
		return appendNumbered(out, r, indent, "array", ") ")
	case resp.TypePush:
		return appendNumbered(out, r, indent, "push", ") ")
	case resp.TypeSet:
		return appendNumbered(out, r, indent, "set", "~ ")
	case resp.TypeMap:
		return appendNumbered(out, r, indent, "hash", "# ")
	case resp.TypeBulk:
		return append(resp.AppendQuoted(out, []byte(r.Text)), '\n')
	case resp.TypeNull:
		return append(out, "(nil)\n"...)
	case resp.TypeBool:
		return append(appendRaw(out, r), '\n')
	case resp.TypeError:
		out = append(out, "(error) "...)
	case resp.TypeInt:
		out = append(out, "(integer) "...)
	case resp.TypeDouble:
		out = append(out, "(double) "...)
	case resp.TypeBigNumber:
		out = append(out, "(big number) "...)
	}
	return append(append(out, r.Text...), '\n')
}

func appendNumbered(out []byte, r resp.Reply, indent, name, mark string) []byte {
	if len(r.Elems) == 0 {
		return fmt.Appendf(out, "(empty %s)\n", name)
	}
	step := elemsPerItem(r)
	count := len(r.Elems) / step
	digits := len(strconv.Itoa(count))
	inner := indent + strings.Repeat(" ", digits+len(mark))
	for i := range count {
		if i > 0 {
			out = append(out, indent...)
		}
		out = appendTyped(fmt.Appendf(out, "%*d%s", digits, i+1, mark), r.Elems[i*step], inner)
		if r.Kind == resp.TypeMap {
			value := r.Elems[i*step+1]
			if out = append(out[:len(out)-1], " => "...); takesLines(value) {
				out = append(append(out, '\n'), inner...)
			}
			out = appendTyped(out, value, inner)
		}
	}
	return out
}

func elemsPerItem(r resp.Reply) int {
	if r.Kind == resp.TypeMap {
		return 2
	}
	return 1
}

func takesLines(r resp.Reply) bool {
	return len(r.Elems) > elemsPerItem(r) || len(r.Elems) > 0 && takesLines(r.Elems[len(r.Elems)-1])
}
