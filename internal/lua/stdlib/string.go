package stdlib

import (
	"strings"

	"github.com/millrace-mq/millrace/internal/lua"
)

func stringLibrary() lua.Library {
	patterns := new(patternCache)
	return lua.Library{
		"byte":    stringByte,
		"char":    stringChar,
		"dump":    stringDump,
		"find":    patterns.find,
		"format":  stringFormat,
		"gfind":   patterns.gmatch,
		"gmatch":  patterns.gmatch,
		"gsub":    patterns.gsub,
		"len":     func(s *lua.State, args lua.Args) lua.Value { return lua.Int(len(s.SubjectArg(args, 1))) },
		"lower":   swapCase('A'),
		"match":   patterns.match,
		"rep":     stringRep,
		"reverse": stringReverse,
		"sub":     stringSub,
		"upper":   swapCase('a'),
	}
}

// absolute resolves a position that may count from the end of text.
func absolute(position int, text string) int {
	if position < 0 {
		return max(position+len(text)+1, 0)
	}
	return position
}

// slice returns text from the first to the last position, both included.
func slice(text string, first, last int) string {
	first, last = max(absolute(first, text), 1), min(absolute(last, text), len(text))
	if first > last {
		return ""
	}
	return text[first-1 : last]
}

func stringSub(s *lua.State, args lua.Args) lua.Value {
	return s.NewString(slice(s.SubjectArg(args, 1), s.IntArg(args, 2), s.OptionalInt(args, 3, -1)))
}

func stringByte(s *lua.State, args lua.Args) lua.Value {
	text, first := s.SubjectArg(args, 1), s.OptionalInt(args, 2, 1)
	text = slice(text, first, s.OptionalInt(args, 3, first))
	if len(text) == 1 {
		return lua.Int(int(text[0]))
	}
	if len(text) > s.Limits.Values {
		s.Errorf("stack overflow (string slice too long)")
	}
	s.Work(len(text) / 8)
	for i := range len(text) {
		s.Push(lua.Int(int(text[i])))
	}
	return lua.Pushed()
}

func stringChar(s *lua.State, args lua.Args) lua.Value {
	b := s.NewBuilder()
	for n := 1; n <= len(args); n++ {
		code := s.IntArg(args, n)
		if code < 0 || code > 0xff {
			s.ArgError(n, "invalid value")
		}
		b.AddByte(byte(code))
	}
	return b.Finish()
}

// stringDump returns only the signature of bytecode. As in Redis, nothing can load it.
func stringDump(s *lua.State, args lua.Args) lua.Value {
	s.FunctionArg(args, 1)
	return lua.String("\x1bLuaQ")
}

// swapCase returns a function that changes the case of the 26 letters from a on.
func swapCase(a byte) lua.Native {
	return func(s *lua.State, args lua.Args) lua.Value {
		text, b := s.StringArg(args, 1), s.NewBuilder()
		out := b.Extend(len(text))
		for i := range out {
			c := text[i]
			if c-a < 26 {
				c ^= 'a' ^ 'A'
			}
			out[i] = c
		}
		return b.Finish()
	}
}

func stringReverse(s *lua.State, args lua.Args) lua.Value {
	text, b := s.StringArg(args, 1), s.NewBuilder()
	out := b.Extend(len(text))
	for i := range out {
		out[i] = text[len(text)-1-i]
	}
	return b.Finish()
}

func stringRep(s *lua.State, args lua.Args) lua.Value {
	text, count := s.StringArg(args, 1), s.IntArg(args, 2)
	if text == "" || count <= 0 {
		return lua.String("")
	}
	if count > s.Limits.Memory/len(text) {
		s.Abort(lua.ErrMemory)
	}
	s.Charge(count * len(text))
	return lua.String(strings.Repeat(text, count))
}
