// Package cjson is the JSON library of Redis's Lua. Its settings, which Redis
// shares between all scripts, last only to the end of the run.
package cjson

import (
	"fmt"
	"math"
	"slices"

	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/numeral"
)

// maxDepth bounds recursion whatever depth a script asks for.
const maxDepth = 10_000

// arrayMark is the field of a metatable that makes a table an array even when empty.
const arrayMark = "__is_cjson_array"

// switchState is a setting that is off or on or, for one of them, "null".
type switchState int

const (
	off switchState = iota
	on
	null
)

type settings struct {
	encodeDepth, decodeDepth     int // 0 for the machine's limit on nesting
	precision                    int
	sparseRatio, sparseSafe      int
	sparseConvert, keepBuffer    switchState
	encodeInvalid, decodeInvalid switchState
	markArrays                   switchState
}

// codec is one instance of the library.
type codec struct {
	settings
	changed bool // in this run
}

// Open adds cjson to the globals of s.
func Open(s *lua.State) { s.SetField(s.Globals, "cjson", newModule(s, true)) }

func newModule(s *lua.State, shared bool) lua.Value {
	c := &codec{changed: !shared, settings: settings{
		precision: numeral.Precision, sparseRatio: 2, sparseSafe: 10, keepBuffer: on, decodeInvalid: on,
	}}
	t := s.NewLibrary(lua.Library{
		"encode": c.encode,
		"decode": c.decode,
		"new":    func(s *lua.State, _ lua.Args) lua.Value { return newModule(s, false) },

		"decode_array_with_array_mt": c.configure(switchOption(&c.markArrays, on)),
		"decode_invalid_numbers":     c.configure(switchOption(&c.decodeInvalid, on)),
		"decode_max_depth":           c.configure(depthOption(&c.decodeDepth)),
		"encode_invalid_numbers":     c.configure(switchOption(&c.encodeInvalid, null)),
		"encode_keep_buffer":         c.configure(switchOption(&c.keepBuffer, on)),
		"encode_max_depth":           c.configure(depthOption(&c.encodeDepth)),
		"encode_number_precision":    c.configure(integerOption(&c.precision, 1, numeral.Precision)),
		"encode_sparse_array": c.configure(switchOption(&c.sparseConvert, on),
			integerOption(&c.sparseRatio, 0, math.MaxInt32), integerOption(&c.sparseSafe, 0, math.MaxInt32)),
	})
	s.SetField(t, "null", lua.Null())
	s.SetField(t, "_NAME", lua.String("cjson"))
	s.SetField(t, "_VERSION", lua.String("2.1.0"))
	return t.Value()
}

// option sets a setting from the nth argument, unless that is nil, and returns it.
type option func(s *lua.State, args lua.Args, n int) lua.Value

func (c *codec) configure(options ...option) lua.Native {
	return func(s *lua.State, args lua.Args) lua.Value {
		if len(args) > len(options) {
			s.ArgError(len(options)+1, "found too many arguments")
		}
		if !c.changed {
			before := *c
			s.AfterRun(func() { *c = before })
			c.changed = true
		}
		for i, apply := range options {
			s.Push(apply(s, args, i+1))
		}
		return lua.Pushed()
	}
}

func integerOption(setting *int, least, most int) option {
	return func(s *lua.State, args lua.Args, n int) lua.Value {
		if !args.At(n).IsNil() {
			value := s.IntArg(args, n)
			if value < least || value > most {
				s.ArgError(1, fmt.Sprintf("expected integer between %d and %d", least, most))
			}
			*setting = value
		}
		return lua.Int(*setting)
	}
}

func depthOption(setting *int) option {
	set := integerOption(setting, 1, math.MaxInt32)
	return func(s *lua.State, args lua.Args, n int) lua.Value {
		set(s, args, n)
		return lua.Int(depthLimit(s, *setting))
	}
}

func depthLimit(s *lua.State, setting int) int {
	if setting == 0 {
		setting = s.Limits.Nesting
	}
	return min(setting, maxDepth)
}

func switchOption(setting *switchState, last switchState) option {
	names := []string{off: "off", on: "on", null: "null"}[:last+1]
	return func(s *lua.State, args lua.Args, n int) lua.Value {
		switch v := args.At(n); {
		case v.IsNil():
		case v == lua.Bool(true):
			*setting = on
		case v == lua.Bool(false):
			*setting = off
		default:
			i := slices.Index(names, s.StringArg(args, n))
			if i < 0 {
				s.ArgError(n, "invalid option '"+v.String()+"'")
			}
			*setting = switchState(i)
		}
		if *setting == null {
			return lua.String(names[null])
		}
		return lua.Bool(*setting == on)
	}
}

func checkOneArg(s *lua.State, args lua.Args) {
	if len(args) != 1 {
		s.ArgError(1, "expected 1 argument")
	}
}
