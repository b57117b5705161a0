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
func (p printer) print(r reply, prose bool) error {
	var out []byte
	switch {
	case prose && (r.kind == resp.TypeBulk || r.kind == resp.TypeVerbatim):
		if out = []byte(r.text); p.terminal && !strings.HasSuffix(r.text, "\n") {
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

func appendRaw(out []byte, r reply) []byte {
	switch r.kind {
	case resp.TypeError:
		return append(append(out, r.text...), '\n')
	case resp.TypeBool:
		return fmt.Appendf(out, "(%t)", r.text == "t")
	}
	for i, elem := range r.elems {
		if r.kind == resp.TypeMap && i%2 == 1 {
			out = append(out, ' ')
		} else if i > 0 {
			out = append(out, '\n')
		}
		out = appendRaw(out, elem)
	}
	return append(out, r.text...)
}

// appendTyped appends whole lines, all but the first after indent.
func appendTyped(out []byte, r reply, indent string) []byte {
	switch r.kind {
	case resp.TypeArray:
		return appendNumbered(out, r, indent, "array", ") ")
	case resp.TypePush:
		return appendNumbered(out, r, indent, "push", ") ")
	case resp.TypeSet:
		return appendNumbered(out, r, indent, "set", "~ ")
	case resp.TypeMap:
		return appendNumbered(out, r, indent, "hash", "# ")
	case resp.TypeBulk:
		return append(resp.AppendQuoted(out, []byte(r.text)), '\n')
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
	return append(append(out, r.text...), '\n')
}

func appendNumbered(out []byte, r reply, indent, name, mark string) []byte {
	if len(r.elems) == 0 {
		return fmt.Appendf(out, "(empty %s)\n", name)
	}
	step := r.elemsPerItem()
	count := len(r.elems) / step
	digits := len(strconv.Itoa(count))
	inner := indent + strings.Repeat(" ", digits+len(mark))
	for i := range count {
		if i > 0 {
			out = append(out, indent...)
		}
		out = appendTyped(fmt.Appendf(out, "%*d%s", digits, i+1, mark), r.elems[i*step], inner)
		if r.kind == resp.TypeMap {
			value := r.elems[i*step+1]
			if out = append(out[:len(out)-1], " => "...); value.takesLines() {
				out = append(append(out, '\n'), inner...)
			}
			out = appendTyped(out, value, inner)
		}
	}
	return out
}

func (r reply) elemsPerItem() int {
	if r.kind == resp.TypeMap {
		return 2
	}
	return 1
}

func (r reply) takesLines() bool {
	return len(r.elems) > r.elemsPerItem() || len(r.elems) > 0 && r.elems[len(r.elems)-1].takesLines()
}
