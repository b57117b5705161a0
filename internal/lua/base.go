package lua

import (
	"strings"

	"github.com/millrace-mq/millrace/internal/lua/numeral"
)

// openBase installs the base library, less whatever reaches outside the
// machine or into other functions: files, print and environments.
func (s *State) openBase() {
	next, nextIndex := s.NewFunction(baseNext), s.NewFunction(baseNextIndex)
	next.function().iterates, nextIndex.function().iterates = iteratesPairs, iteratesIndexes
	s.SetField(s.Globals, "_G", s.Globals.Value())
	s.SetField(s.Globals, "_VERSION", String("Lua 5.1"))
	s.SetField(s.Globals, "next", next)
	s.Install(s.Globals, Library{
		"assert":         baseAssert,
		"collectgarbage": baseCollectGarbage,
		"error":          baseError,
		"gcinfo":         func(s *State, _ Args) Value { return Int(s.inUse() >> 10) },
		"getmetatable":   baseGetMetatable,
		"ipairs":         func(s *State, args Args) Value { return s.Return(nextIndex, s.TableArg(args, 1).Value(), Int(0)) },
		"load":           baseLoad,
		"loadstring":     baseLoadString,
		"pairs":          func(s *State, args Args) Value { return s.Return(next, s.TableArg(args, 1).Value(), Nil()) },
		"pcall":          func(s *State, args Args) Value { return s.ProtectedCall(args, func(v Value) Value { return v }) },
		"rawequal":       baseRawEqual,
		"rawget":         baseRawGet,
		"rawset":         baseRawSet,
		"select":         baseSelect,
		"setmetatable":   baseSetMetatable,
		"tonumber":       baseToNumber,
		"tostring":       baseToString,
		"type":           func(s *State, args Args) Value { return String(s.AnyArg(args, 1).Type().String()) },
		"unpack":         baseUnpack,
		"xpcall":         baseXpcall,
	})
}

func baseAssert(s *State, args Args) Value {
	if !s.AnyArg(args, 1).Truthy() {
		return s.raiseAt(String(s.OptionalString(args, 2, "assertion failed!")), 1)
	}
	return s.Return(args...)
}

func baseCollectGarbage(s *State, args Args) Value {
	switch option := s.OptionalString(args, 1, "collect"); option {
	case "count":
		return Number(float64(s.inUse()) / 1024)
	case "collect":
		s.census(0)
	case "step":
		return Bool(true)
	case "setpause", "setstepmul":
		return Int(200) // Go's collector is not the script's to tune
	case "stop", "restart":
	default:
		s.ArgError(1, "invalid option '"+option+"'")
	}
	return Int(0)
}

func baseError(s *State, args Args) Value {
	return s.raiseAt(args.At(1), s.OptionalInt(args, 2, 1))
}

// raiseAt is Raise, after the position at a level if v is text.
func (s *State) raiseAt(v Value, level int) Value {
	if v.IsText() && level > 0 {
		v = s.located(s.where(level), v)
	}
	return s.Raise(v)
}

// ProtectedCall is pcall, with any error value passed through convert.
func (s *State) ProtectedCall(args Args, convert func(Value) Value) Value {
	fn := s.AnyArg(args, 1)
	if err := s.Try(func() {
		s.Push(Bool(true))
		s.pushNativeFrame()
		if s.callPushed(s.pushCall(fn, args[1:])) {
			s.frame = s.frame.caller
		}
	}); err != nil {
		return s.Return(Bool(false), convert(err.Value))
	}
	return Pushed()
}

// baseXpcall runs the handler after the stack has unwound, which a script
// without the debug library cannot tell.
func baseXpcall(s *State, args Args) Value {
	handler := s.AnyArg(args, 2)
	return s.ProtectedCall(args[:1], func(v Value) Value {
		// A handler that fails is given its own error in turn.
		for try := 0; try < maxGoDepth && handler.n == tagFunction; try++ {
			err := s.Try(func() { v = s.Call(handler, v) })
			if err == nil {
				return v
			}
			v = err.Value
		}
		return String("error in error handling")
	})
}

func baseGetMetatable(s *State, args Args) Value {
	meta := s.metatable(s.AnyArg(args, 1))
	if meta == nil {
		return Value{}
	}
	if mask := meta.Field(eventMetatable); !mask.IsNil() {
		return mask
	}
	return meta.Value()
}

func baseSetMetatable(s *State, args Args) Value {
	t := s.TableArg(args, 1)
	if len(args) < 2 || !args[1].IsNil() && args[1].n != tagTable {
		s.ArgError(2, "nil or table expected")
	}
	if !s.metamethod(args[0], eventMetatable).IsNil() {
		s.Errorf("cannot change a protected metatable")
	}
	s.checkWritable(t)
	t.meta = args[1].Table()
	return args[0]
}

func baseNext(s *State, args Args) Value {
	t := s.TableArg(args, 1)
	cursor := s.cursorAfter(t, args.At(2))
	key, value, next := t.Next(cursor)
	s.work -= (next - cursor) / 8
	if key.IsNil() {
		return key
	}
	return s.Return(key, value)
}

func baseNextIndex(s *State, args Args) Value {
	i := s.IntArg(args, 2) + 1
	if v := s.TableArg(args, 1).At(i); !v.IsNil() {
		return s.Return(Int(i), v)
	}
	return Pushed()
}

// comparedArg is AnyArg for a value that will be hashed or compared.
func (s *State) comparedArg(args Args, n int) Value {
	s.work -= len(args.At(n).Str()) / bytesPerWork
	return s.AnyArg(args, n)
}

func baseRawEqual(s *State, args Args) Value {
	return Bool(RawEqual(s.comparedArg(args, 1), s.AnyArg(args, 2)))
}

func baseRawGet(s *State, args Args) Value { return s.TableArg(args, 1).Get(s.comparedArg(args, 2)) }

func baseRawSet(s *State, args Args) Value {
	s.Set(s.TableArg(args, 1), s.comparedArg(args, 2), s.AnyArg(args, 3))
	return args[0]
}

func baseSelect(s *State, args Args) Value {
	if strings.HasPrefix(args.At(1).Str(), "#") {
		return Int(len(args) - 1)
	}
	n := s.IntArg(args, 1)
	if n < 0 {
		n += len(args)
	}
	if n < 1 {
		s.ArgError(1, "index out of range")
	}
	return s.Return(args[min(n, len(args)):]...)
}

func baseToNumber(s *State, args Args) Value {
	var f float64
	var ok bool
	if base := s.OptionalInt(args, 2, 10); base == 10 {
		f, ok = s.ToNumber(s.AnyArg(args, 1))
	} else {
		text := s.StringArg(args, 1)
		if base < 2 || base > 36 {
			s.ArgError(2, "base out of range")
		}
		f, ok = numeral.ParseBase(text, base)
	}
	if !ok {
		return Value{}
	}
	return Number(f)
}

func baseToString(s *State, args Args) Value {
	v := s.AnyArg(args, 1)
	if text, ok := s.ToString(v); ok {
		return text
	}
	if handler := s.metamethod(v, eventToString); !handler.IsNil() {
		return s.Call(handler, v)
	}
	return s.NewString(v.String())
}

func baseUnpack(s *State, args Args) Value {
	t := s.TableArg(args, 1)
	first, last := s.OptionalInt(args, 2, 1), s.OptionalInt(args, 3, s.Len(t))
	if last-first >= s.Limits.Values {
		s.Errorf("too many results to unpack")
	}
	for i := first; i <= last; i++ {
		s.Push(t.At(i))
	}
	s.Work(max(last-first, 0) / 8)
	return Pushed()
}

func baseLoadString(s *State, args Args) Value {
	source := s.StringArg(args, 1)
	return s.load(s.OptionalString(args, 2, source), func() string { return source })
}

func baseLoad(s *State, args Args) Value {
	name, reader := s.OptionalString(args, 2, "=(load)"), s.FunctionArg(args, 1)
	return s.load(name, func() string {
		b := s.NewBuilder()
		for piece := s.Call(reader); !piece.IsNil() && piece != String(""); piece = s.Call(reader) {
			if !piece.IsText() {
				s.Errorf("reader function must return a string")
			}
			b.AddText(piece)
		}
		return b.Finish().str()
	})
}

// load compiles source text; there is no bytecode to load.
func (s *State) load(name string, read func() string) (fn Value) {
	const inSyntaxErrors, atRunTime = 80, 60 // the room that Lua gives the name
	if err := s.Try(func() { fn = s.compile(chunkName(name, inSyntaxErrors), read()) }); err != nil {
		return s.Return(Nil(), err.Value)
	}
	fn.function().proto.chunk.name = chunkName(name, atRunTime)
	return fn
}

// chunkName returns what messages call a chunk that was loaded under a name.
func chunkName(name string, room int) string {
	const decoration = 17
	name, _, _ = strings.Cut(name, "\x00")
	if name != "" && (name[0] == '=' || name[0] == '@') {
		return strings.Clone(name[1:min(len(name), room)])
	}
	end := strings.IndexAny(name, "\r\n")
	if end < 0 {
		end = len(name)
	}
	if end = min(end, room-decoration); end < len(name) {
		name = name[:end] + "..."
	}
	return `[string "` + name + `"]`
}
