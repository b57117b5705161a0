package lua

import (
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/lua/numeral"
)

// Short strings are cut from a shared block, so that a typical run allocates
// nothing. One of them can keep a whole block alive, so a run that has
// allocated much goes back to allocating each by itself.
const (
	blockBytes     = 2 << 10
	maxShortString = 128
	blockAllowance = 1 << 20
)

// everyByte backs all strings of one byte.
var everyByte = func() (all [256]byte) {
	for i := range all {
		all[i] = byte(i)
	}
	return all
}()

// NewString returns a copy of text as a value.
func (s *State) NewString(text string) Value {
	n := len(text)
	switch {
	case n == 0:
		return String("")
	case n == 1:
		return reference(&everyByte[text[0]], tagString|1)
	case n > len(s.block) || n > maxShortString:
		if n > maxShortString || s.Allocated() > blockAllowance {
			s.Charge(n)
			return String(strings.Clone(text))
		}
		s.Charge(blockBytes)
		s.block = make([]byte, blockBytes)
	}
	v := reference(&s.block[0], tagString|uint64(n))
	s.block = s.block[copy(s.block, text):]
	return v
}

// NewBytes returns a copy of text as a string value.
func (s *State) NewBytes(text []byte) Value { return s.NewString(viewString(text)) }

// ToString returns v as a string value if it is a string or a number.
func (s *State) ToString(v Value) (Value, bool) {
	if v.IsNumber() {
		b := s.NewBuilder()
		b.AddNumber(v.Float())
		return b.Finish(), true
	}
	return v, v.IsString()
}

// Builder builds a string within the memory limit. Builders share one buffer
// and so must nest: only the newest unfinished one may be used.
type Builder struct {
	s     *State
	start int
}

// NewBuilder starts a string.
func (s *State) NewBuilder() Builder { return Builder{s, len(s.text)} }

// Len returns the length so far.
func (b Builder) Len() int { return len(b.s.text) - b.start }

// Grow makes room for n more bytes.
func (b Builder) Grow(n int) {
	b.s.work -= n / bytesPerWork // an error may keep Finish from counting it
	if n > cap(b.s.text)-len(b.s.text) {
		b.s.growText(n)
	}
}

func (s *State) growText(n int) {
	n = max(n, len(s.text)/2, blockBytes)
	s.Charge(len(s.text) + n)
	s.text = slices.Grow(s.text, n)
}

// Add appends text.
func (b Builder) Add(text string) {
	b.Grow(len(text))
	b.s.text = append(b.s.text, text...)
}

// AddBytes appends text.
func (b Builder) AddBytes(text []byte) { b.Add(viewString(text)) }

// AddByte appends c.
func (b Builder) AddByte(c byte) {
	b.Grow(1)
	b.s.text = append(b.s.text, c)
}

// AddNumber appends f as tostring gives it.
func (b Builder) AddNumber(f float64) {
	const longestNumber = 32
	b.Grow(longestNumber)
	b.s.text = numeral.Append(b.s.text, f)
}

// AddText appends a string or a number.
func (b Builder) AddText(v Value) {
	if v.IsNumber() {
		b.AddNumber(v.Float())
	} else {
		b.Add(v.Str())
	}
}

// Extend appends n bytes for the caller to fill in at once.
func (b Builder) Extend(n int) []byte {
	b.Grow(n)
	end := len(b.s.text)
	b.s.text = b.s.text[:end+n]
	return b.s.text[end:]
}

// Finish returns the string.
func (b Builder) Finish() Value {
	v := b.s.NewBytes(b.s.text[b.start:])
	b.s.text = b.s.text[:b.start]
	return v
}

// join concatenates strings and numbers.
func (s *State) join(parts []Value) Value {
	const worthOneCopyLess = 512
	size := 0
	for _, v := range parts {
		size += len(v.Str())
	}
	if size < worthOneCopyLess {
		b := s.NewBuilder()
		for _, v := range parts {
			b.AddText(v)
		}
		return b.Finish()
	}
	size = 0
	for i := range parts {
		parts[i], _ = s.ToString(parts[i])
		size += len(parts[i].str())
	}
	s.Charge(size)
	var b strings.Builder
	b.Grow(size)
	for _, v := range parts {
		b.WriteString(v.str())
	}
	return String(b.String())
}
