package stdlib

import (
	"strings"

	"github.com/millrace-mq/millrace/internal/lua"
)

// maxBacktrack bounds the recursion of a match, which has a level for each
// quantifier of the pattern.
const maxBacktrack = 10_000

const noMatch = -1

// matcher matches one pattern against one subject.
type matcher struct {
	s        *lua.State
	pattern  *pattern
	subject  string
	anchored bool
	// The last match, and its captures.
	start, end int
	captures   [maxCaptures]struct{ start, end int }
}

// prepare takes the subject and the pattern from the first two arguments.
func (m *matcher) prepare(s *lua.State, cache *patternCache, args lua.Args) {
	m.s, m.subject = s, s.SubjectArg(args, 1)
	source, anchored := strings.CutPrefix(s.StringArg(args, 2), "^")
	m.pattern, m.anchored = cache.get(s, source), anchored
}

// search finds the first match that starts at or after from.
func (m *matcher) search(from int) bool {
	subject, first := m.subject, m.pattern.first
	for at := from; at <= len(subject); at++ {
		if first != nil && !m.anchored {
			skipped := at
			for at < len(subject) && !first.has(subject[at]) {
				at++
			}
			m.s.Work((at - skipped) / 8)
		}
		if end := m.match(at, m.pattern.steps, 0); end != noMatch {
			m.start, m.end = at, end
			return true
		}
		if m.anchored {
			break
		}
	}
	return false
}

// match returns where steps end if they match at a position.
func (m *matcher) match(at int, steps []step, depth int) int {
	if depth > maxBacktrack {
		m.s.Errorf("pattern too complex")
	}
	m.s.Work(1 + len(steps)/8)
	subject := m.subject
	for i := range steps {
		switch st := &steps[i]; st.kind {
		case stepOne:
			if at >= len(subject) || !st.set.has(subject[at]) {
				return noMatch
			}
			at++
		case stepOptional:
			if at < len(subject) && st.set.has(subject[at]) {
				if end := m.match(at+1, steps[i+1:], depth+1); end != noMatch {
					return end
				}
			}
		case stepLongest:
			run := at
			for run < len(subject) && st.set.has(subject[run]) {
				run++
			}
			m.s.Work((run - at) / 8)
			for ; run > at; run-- {
				if end := m.matchRest(run, steps[i+1:], depth); end != noMatch {
					return end
				}
			}
		case stepShortest:
			for ; at < len(subject) && st.set.has(subject[at]); at++ {
				if end := m.matchRest(at, steps[i+1:], depth); end != noMatch {
					return end
				}
			}
		case stepOpen:
			m.captures[st.capture].start = at
		case stepClose:
			m.captures[st.capture].end = at
		default:
			if at = m.matchSpecial(at, st); at == noMatch {
				return noMatch
			}
		}
	}
	return at
}

// matchRest is match for the steps after a quantifier.
func (m *matcher) matchRest(at int, steps []step, depth int) int {
	if len(steps) == 0 {
		return at
	}
	return m.match(at, steps, depth+1)
}

func (m *matcher) matchSpecial(at int, st *step) int {
	rest := m.subject[at:]
	switch st.kind {
	case stepEnd:
		if rest == "" {
			return at
		}
	case stepFrontier:
		var before, after byte
		if at > 0 {
			before = m.subject[at-1]
		}
		if rest != "" {
			after = rest[0]
		}
		if !st.set.has(before) && st.set.has(after) {
			return at
		}
	case stepBackReference:
		if c := m.captures[st.capture]; m.pattern.captures[st.capture] == captureText {
			m.s.Work((c.end - c.start) / 32)
			if strings.HasPrefix(rest, m.subject[c.start:c.end]) {
				return at + c.end - c.start
			}
		}
	case stepBalanced:
		if rest == "" || rest[0] != st.open {
			break
		}
		for i, open := 1, 1; i < len(rest); i++ {
			m.s.Work(1)
			switch rest[i] {
			case st.close:
				if open--; open == 0 {
					return at + i + 1
				}
			case st.open:
				open++
			}
		}
	default:
		m.s.Errorf("%s", m.pattern.problem)
	}
	return noMatch
}

// captured returns the text of the ith capture, or its position, which is
// never 0. Without captures, the first is the whole match.
func (m *matcher) captured(i int) (text string, position int) {
	if i >= len(m.pattern.captures) {
		if i > 0 {
			m.s.Errorf("invalid capture index")
		}
		return m.subject[m.start:m.end], 0
	}
	c := m.captures[i]
	switch m.pattern.captures[i] {
	case captureUnfinished:
		m.s.Errorf("unfinished capture")
	case capturePosition:
		return "", c.start + 1
	}
	return m.subject[c.start:c.end], 0
}

func (m *matcher) capture(i int) lua.Value {
	text, position := m.captured(i)
	if position > 0 {
		return lua.Int(position)
	}
	return m.s.NewString(text)
}

func (m *matcher) pushCaptures() lua.Value {
	for i := range m.pattern.captures {
		m.s.Push(m.capture(i))
	}
	return lua.Pushed()
}

// results returns the captures, or else the whole match.
func (m *matcher) results() lua.Value {
	if len(m.pattern.captures) <= 1 {
		return m.capture(0)
	}
	return m.pushCaptures()
}

// startArg returns the offset at which the third argument says to start.
func startArg(s *lua.State, args lua.Args, subject string) int {
	return min(max(absolute(s.OptionalInt(args, 3, 1), subject)-1, 0), len(subject))
}

func isPlain(pattern string) bool {
	for i := range len(pattern) {
		switch pattern[i] {
		case 0:
			return true
		case '^', '$', '*', '+', '?', '.', '(', '[', '%', '-':
			return false
		}
	}
	return true
}

func (cache *patternCache) find(s *lua.State, args lua.Args) lua.Value {
	subject, source := s.SubjectArg(args, 1), s.StringArg(args, 2)
	from := startArg(s, args, subject)
	if args.At(4).Truthy() || isPlain(source) {
		i := strings.Index(subject[from:], source)
		if i < 0 {
			s.Work((len(subject) - from) / 32)
			return lua.Nil()
		}
		s.Work(i / 32)
		return s.Return(lua.Int(from+i+1), lua.Int(from+i+len(source)))
	}
	var m matcher
	if m.prepare(s, cache, args); !m.search(from) {
		return lua.Nil()
	}
	s.Return(lua.Int(m.start+1), lua.Int(m.end))
	return m.pushCaptures()
}

func (cache *patternCache) match(s *lua.State, args lua.Args) lua.Value {
	var m matcher
	if m.prepare(s, cache, args); !m.search(startArg(s, args, m.subject)) {
		return lua.Nil()
	}
	return m.results()
}

func (cache *patternCache) gmatch(s *lua.State, args lua.Args) lua.Value {
	subject, source, from := s.StringArg(args, 1), s.StringArg(args, 2), 0
	return s.NewFunction(func(s *lua.State, _ lua.Args) lua.Value {
		m := matcher{s: s, pattern: cache.get(s, source), subject: subject}
		if !m.search(from) {
			return lua.Pushed()
		}
		from = max(m.end, m.start+1)
		return m.results()
	}, lua.String(subject), lua.String(source))
}

func (cache *patternCache) gsub(s *lua.State, args lua.Args) lua.Value {
	var m matcher
	m.prepare(s, cache, args)
	limit, with := s.OptionalInt(args, 4, len(m.subject)+1), args.At(3)
	if text, ok := s.ToString(with); ok {
		with = text
	} else if with.Type() != lua.TypeFunction && with.Table() == nil {
		s.ArgError(3, "string/function/table expected")
	}
	if !with.IsString() {
		// A callback may compile further patterns while this one is in use.
		size := cap(m.pattern.steps) * stepBytes
		s.Hold(size)
		defer s.Hold(-size)
	}
	b := s.NewBuilder()
	count, copied := 0, 0
	for from := 0; count < limit && m.search(from); from = max(m.end, m.start+1) {
		b.Add(m.subject[copied:m.start])
		m.replace(b, with)
		count, copied = count+1, m.end
		if m.anchored {
			break
		}
	}
	b.Add(m.subject[copied:])
	return s.Return(b.Finish(), lua.Int(count))
}

// replace appends the replacement of the last match.
func (m *matcher) replace(b lua.Builder, with lua.Value) {
	var v lua.Value
	switch {
	case with.IsString():
		m.expand(b, with.Str())
		return
	case with.Table() != nil:
		v = m.s.Index(with, m.capture(0))
	default:
		captures := make([]lua.Value, 0, 4)
		for i := range max(len(m.pattern.captures), 1) {
			captures = append(captures, m.capture(i))
			m.s.Push(captures[i]) // each can be as long as the subject
		}
		v = m.s.Call(with, captures...)
		for range captures {
			m.s.Pop()
		}
	}
	switch {
	case v.IsText():
		b.AddText(v)
	case v.Truthy():
		m.s.Errorf("invalid replacement value (a %s)", v.Type())
	default:
		b.Add(m.subject[m.start:m.end])
	}
}

// expand appends a template in which %0 to %9 stand for captures.
func (m *matcher) expand(b lua.Builder, template string) {
	m.s.Work(len(template) / 8)
	for i := 0; i < len(template); i++ {
		c := template[i]
		if c != '%' {
			b.AddByte(c)
			continue
		}
		if c, i = 0, i+1; i < len(template) { // a final % escapes C's terminator
			c = template[i]
		}
		if c == '0' {
			b.Add(m.subject[m.start:m.end])
		} else if c-'0' > 9 {
			b.AddByte(c)
		} else if text, position := m.captured(int(c - '1')); position > 0 {
			b.AddNumber(float64(position))
		} else {
			b.Add(text)
		}
	}
}
