package gen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// An expr is a parsed template. It adds what it stands for to a draft.
type expr func(*draft)

// draft is the commands of one line, as they are written.
type draft struct {
	*Generator
	commands [][]string
	inWord   bool
}

func (d *draft) write(text string) {
	args := &d.commands[len(d.commands)-1]
	if !d.inWord {
		*args = append(*args, "")
	}
	(*args)[len(*args)-1] += text
	d.inWord = true
}

// parser reads templates. A mistake in one is a panic that names it.
type parser struct {
	vars         map[string]expr
	source, rest string
}

func parse(source string, vars map[string]expr) expr {
	p := &parser{vars: vars, source: source, rest: source}
	return p.choice("")
}

func (p *parser) fail(problem string) {
	panic(fmt.Sprintf("gen: %s at %q in: %s", problem, p.rest, p.source))
}

func (p *parser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *parser) until(end string) string {
	text, rest, ok := strings.Cut(p.rest, end)
	if !ok {
		p.fail("missing " + end)
	}
	p.rest = rest
	return text
}

// choice reads alternatives up to end, which is "" for the end of the text.
func (p *parser) choice(end string) expr {
	var alternatives [][]expr
	for more := true; more; more = p.take("|") {
		var parts []expr
		for p.rest != "" && !strings.Contains("|)]}", p.rest[:1]) {
			parts = append(parts, p.part())
		}
		alternatives = append(alternatives, parts)
	}
	if !p.take(end) || end == "" && p.rest != "" {
		p.fail("unbalanced brackets")
	}
	return func(d *draft) {
		for _, part := range pick(d.rand, alternatives) {
			part(d)
		}
	}
}

func (p *parser) part() expr {
	switch {
	case p.take(" "), p.take("\t"):
		return func(d *draft) { d.inWord = false }
	case p.take(";"):
		return func(d *draft) { d.commands, d.inWord = append(d.commands, nil), false }
	case p.take("("):
		return p.choice(")")
	case p.take("["):
		option := p.choice("]")
		return func(d *draft) {
			if d.chance(40) {
				option(d)
			}
		}
	case p.take("#{"):
		return p.repeat(true)
	case p.take("{"):
		return p.repeat(false)
	case p.take("<"):
		return p.variable(p.until(">"))
	case p.take("'"):
		text, err := strconv.Unquote(`"` + strings.ReplaceAll(p.until("'"), `"`, `\"`) + `"`)
		if err != nil {
			p.fail("bad escape")
		}
		return func(d *draft) { d.write(text) }
	case len(p.rest) > 1 && p.rest[0] == '$' && '1' <= p.rest[1] && p.rest[1] <= '9':
		n := p.rest[1] - '0'
		p.rest = p.rest[2:]
		return func(d *draft) { d.write(d.commands[0][n]) }
	}
	n := 1 + strings.IndexAny(p.rest[1:]+" ", " \t;|()[]{}#<'$")
	text := p.rest[:n]
	p.rest = p.rest[n:]
	return func(d *draft) { d.write(text) }
}

func (p *parser) repeat(counted bool) expr {
	times := span{1, 3}
	if head, rest, ok := strings.Cut(p.rest, ":"); ok {
		if s, ok := parseSpan(head); ok {
			times, p.rest = s, rest
		}
	}
	item := p.choice("}")
	return func(d *draft) {
		n := times.pick(d.rand)
		if counted {
			d.write(strconv.Itoa(n))
		}
		for range n {
			d.inWord = false
			item(d)
		}
	}
}

func (p *parser) variable(name string) expr {
	if e, ok := p.vars[name]; ok {
		return e
	}
	if s, ok := parseSpan(name); ok {
		return func(d *draft) { d.write(strconv.Itoa(s.pick(d.rand))) }
	}
	length, isText := strings.CutPrefix(name, "text:")
	s, ok := parseSpan(length)
	if !isText || !ok {
		p.fail("unknown <" + name + ">")
	}
	return func(d *draft) {
		text := make([]byte, s.pick(d.rand))
		for i := range text {
			text[i] = 'a' + byte(d.rand.IntN(26))
		}
		d.write(string(text))
	}
}

// span is the integers from lo to hi, both included.
type span struct{ lo, hi int }

func parseSpan(text string) (span, bool) {
	from, to, _ := strings.Cut(text, "..")
	lo, errLo := strconv.Atoi(from)
	hi, errHi := strconv.Atoi(to)
	return span{lo, hi}, errLo == nil && errHi == nil && lo <= hi
}

func (s span) pick(r *rand.Rand) int { return s.lo + r.IntN(s.hi-s.lo+1) }

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// line is one template of a family, with its marks.
type line struct {
	expr
	ours, exact, subscriber bool
}

// parseLines adds the definitions in text to vars, and returns its other
// lines, each as many times as its weight.
func parseLines(text string, vars map[string]expr) []line {
	var lines []line
	for source := range strings.Lines(text) {
		source, _, _ = strings.Cut(source, "//")
		words := strings.Fields(source)
		if len(words) == 0 {
			continue
		}
		if len(words) > 2 && words[1] == "=" {
			vars[words[0]] = parse(strings.Join(words[2:], " "), vars)
			continue
		}
		weight := 1
		if n, err := strconv.Atoi(strings.TrimSuffix(words[0], "*")); err == nil {
			weight, words = n, words[1:]
		}
		var l line
		marks := map[string]*bool{"ours:": &l.ours, "exact:": &l.exact, "sub:": &l.subscriber}
		for ; marks[words[0]] != nil; words = words[1:] {
			*marks[words[0]] = true
		}
		l.expr = parse(strings.Join(words, " "), vars)
		lines = append(lines, slices.Repeat([]line{l}, weight)...)
	}
	return lines
}
