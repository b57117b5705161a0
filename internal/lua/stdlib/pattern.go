package stdlib

import (
	"hash/crc32"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/lua"
)

const maxCaptures = 32

// byteSet is a set of bytes.
type byteSet [4]uint64

func (set *byteSet) has(c byte) bool { return set[c>>6]>>(c&63)&1 != 0 }

func (set *byteSet) addRange(first, last byte) {
	for c := int(first); c <= int(last); c++ {
		set[c>>6] |= 1 << (c & 63)
	}
}

func (set *byteSet) invert() {
	for i := range set {
		set[i] = ^set[i]
	}
}

// addClass adds what follows a percent sign: a class, its complement, or a byte.
func (set *byteSet) addClass(letter byte) {
	var ranges string // pairs of first and last
	switch letter | 0x20 {
	case 'a':
		ranges = "azAZ"
	case 'c':
		ranges = "\x00\x1f\x7f\x7f"
	case 'd':
		ranges = "09"
	case 'l':
		ranges = "az"
	case 'p':
		ranges = "!/:@[`{~"
	case 's':
		ranges = "\t\r  "
	case 'u':
		ranges = "AZ"
	case 'w':
		ranges = "azAZ09"
	case 'x':
		ranges = "afAF09"
	case 'z':
		ranges = "\x00\x00"
	default:
		set.addRange(letter, letter)
		return
	}
	var class byteSet
	for ; ranges != ""; ranges = ranges[2:] {
		class.addRange(ranges[0], ranges[1])
	}
	if letter < 'a' {
		class.invert()
	}
	for i := range set {
		set[i] |= class[i]
	}
}

type stepKind uint8

const (
	stepOne      stepKind = iota // a byte of the set
	stepOptional                 // ?
	stepLongest                  // *
	stepShortest                 // -
	stepOpen                     // the start of a capture
	stepClose                    // its end
	stepBackReference
	stepBalanced
	stepFrontier
	stepEnd // $
	// stepMalformed raises the pattern's problem. Lua reports one only if a
	// match gets that far.
	stepMalformed
)

type step struct {
	set         byteSet
	kind        stepKind
	capture     uint8
	open, close byte // of stepBalanced
}

const stepBytes = 40

type captureKind uint8

const (
	captureUnfinished captureKind = iota
	captureText
	capturePosition
)

// pattern is a Lua pattern, compiled so that testing a byte is one lookup.
type pattern struct {
	source   string
	steps    []step
	captures []captureKind
	problem  string
	first    *byteSet // if set, a match starts with one of these
}

// patternCache keeps short patterns that were used lately.
type patternCache [128]*pattern

// get returns a pattern, which has no anchor at its start, compiled.
func (cache *patternCache) get(s *lua.State, source string) *pattern {
	const maxCached = 256
	if len(source) > maxCached {
		s.Charge(2 * len(source) * stepBytes)
		return compilePattern(source)
	}
	slot := &cache[crc32.ChecksumIEEE(lua.String(source).Bytes())%uint32(len(cache))]
	if *slot == nil || (*slot).source != source {
		s.Work(len(source))
		*slot = compilePattern(strings.Clone(source))
	}
	return *slot
}

func compilePattern(source string) *pattern {
	p := &pattern{source: source}
	for rest, _, _ := strings.Cut(source, "\x00"); rest != ""; {
		rest = p.compileStep(rest)
	}
	for i := range p.steps {
		if kind := p.steps[i].kind; kind == stepOne {
			p.first = &p.steps[i].set
		} else if kind == stepOpen {
			continue
		}
		break
	}
	return p
}

func (p *pattern) add(st step, rest string) string {
	p.steps = append(p.steps, st)
	return rest
}

func (p *pattern) fail(problem string) string {
	p.problem = problem
	return p.add(step{kind: stepMalformed}, "")
}

// compileStep compiles the start of src, and returns the rest.
func (p *pattern) compileStep(src string) string {
	switch {
	case src[0] == '(':
		return p.compileOpen(src[1:])
	case src[0] == ')':
		for i, kind := range slices.Backward(p.captures) {
			if kind == captureUnfinished {
				p.captures[i] = captureText
				return p.add(step{kind: stepClose, capture: uint8(i)}, src[1:])
			}
		}
		return p.fail("invalid pattern capture")
	case src == "$":
		return p.add(step{kind: stepEnd}, "")
	case src == "%":
		return p.fail("malformed pattern (ends with '%')")
	case src[0] != '%':
	case src[1] == 'b':
		if len(src) < 4 {
			return p.fail("unbalanced pattern")
		}
		return p.add(step{kind: stepBalanced, open: src[2], close: src[3]}, src[4:])
	case src[1] == 'f':
		if !strings.HasPrefix(src[2:], "[") {
			return p.fail("missing '[' after '%f' in pattern")
		}
		return p.compileSet(src[2:], stepFrontier)
	case src[1]-'0' <= 9:
		i := src[1] - '1'
		if int(i) >= len(p.captures) || p.captures[i] == captureUnfinished {
			return p.fail("invalid capture index")
		}
		return p.add(step{kind: stepBackReference, capture: i}, src[2:])
	}
	return p.compileQuantifier(p.compileSet(src, stepOne))
}

func (p *pattern) compileOpen(src string) string {
	if len(p.captures) == maxCaptures {
		return p.fail("too many captures")
	}
	kind := captureUnfinished
	src, empty := strings.CutPrefix(src, ")")
	if empty {
		kind = capturePosition
	}
	p.captures = append(p.captures, kind)
	return p.add(step{kind: stepOpen, capture: uint8(len(p.captures) - 1)}, src)
}

// compileQuantifier applies any quantifier that starts src to the last step.
func (p *pattern) compileQuantifier(src string) string {
	if src == "" {
		return src
	}
	switch last := &p.steps[len(p.steps)-1]; src[0] {
	case '?':
		last.kind = stepOptional
	case '*':
		last.kind = stepLongest
	case '-':
		last.kind = stepShortest
	case '+':
		p.steps = append(p.steps, step{kind: stepLongest, set: last.set})
	default:
		return src
	}
	return src[1:]
}

// compileSet compiles what matches a single byte.
func (p *pattern) compileSet(src string, kind stepKind) string {
	st, length := step{kind: kind}, 1
	switch src[0] {
	case '.':
		st.set.invert()
	case '%':
		st.set.addClass(src[1])
		length = 2
	case '[':
		if length = st.set.addBracket(src); length == 0 {
			return p.fail("malformed pattern (missing ']')")
		}
	default:
		st.set.addRange(src[0], src[0])
	}
	return p.add(st, src[length:])
}

// addBracket adds the "[...]" that starts src, and returns its length, or 0
// if it is not closed.
func (set *byteSet) addBracket(src string) int {
	start := 1
	if strings.HasPrefix(src, "[^") {
		start = 2
	}
	end := start
	for ; end < len(src) && (end == start || src[end] != ']'); end++ {
		if src[end] == '%' {
			end++
		}
	}
	if end >= len(src) {
		return 0
	}
	for i := start; i < end; i++ {
		switch {
		case src[i] == '%':
			i++
			set.addClass(src[i])
		case i+2 < end && src[i+1] == '-':
			set.addRange(src[i], src[i+2])
			i += 2
		default:
			set.addRange(src[i], src[i])
		}
	}
	if start == 2 {
		set.invert()
	}
	return end + 1
}
