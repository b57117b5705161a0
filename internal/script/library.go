package script

import (
	"bytes"
	"errors"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/resp"
)

// library is a compiled library.
type library struct {
	name, source, digest string
	functions            []*function // in order of registration
	byName               map[string]*function
}

type function struct {
	program
	description lua.Value // a string, or nil
}

// functionMachine compiles and runs libraries.
type functionMachine struct {
	*machine
	compiled map[string]*library // by name; the metadata says whether one is current
	loading  *library
	staged   []*library // compiled for a FUNCTION RESTORE that is under way

	// The machine's own globals are empty, and delegate to one of these.
	whileLoading, whileRunning lua.Value
}

func newFunctionMachine(tx *keyspace.Tx, r *run) *functionMachine {
	m := &functionMachine{machine: newMachine(tx, functionKind, r, nil), compiled: map[string]*library{}}
	redis := newRedisTable(m.State, lua.Library{"register_function": m.register, "log": r.log})
	loading := m.NewTable(0, 1)
	m.SetField(loading, "redis", redis.Value())
	seal(m.State, redis)
	seal(m.State, loading)
	m.whileLoading, m.whileRunning = loading.Value(), m.Globals.Value()

	m.Globals = m.NewTable(0, 0)
	m.Globals.SetMetatable(m.NewTable(0, 1))
	m.Freeze(m.Globals)
	m.Kept, m.shed = m.allBodies, m.dropLargest
	return m
}

func (m *functionMachine) useGlobals(t lua.Value) { m.Pin(m.Globals.Metatable(), "__index", t) }

const badName = "Library names can only contain letters, numbers, or underscores(_) and must be at least one character long"

func isName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(c rune) bool {
		return c != '_' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z')
	})
}

// parseLibrary returns a library's name and its Lua.
func parseLibrary(source string) (name, body string, err error) {
	if !strings.HasPrefix(source, "#!") {
		return "", "", resp.Error("ERR Missing library metadata")
	}
	words, body := splitShebang(source)
	if words == nil {
		return "", "", resp.Error("ERR Invalid library metadata")
	}
	const option = "name="
	for i, word := range words[1:] {
		if len(word) < len(option) || !command.Is(word[:len(option)], option) {
			return "", "", resp.Errorf("ERR Invalid metadata value given: %s", word)
		} else if i > 0 {
			return "", "", resp.Error("ERR Invalid metadata value, name argument was given multiple times")
		}
		name = string(word[len(option):])
	}
	switch engine := bytes.TrimPrefix(words[0], []byte("#!")); {
	case len(words) == 1:
		return "", "", resp.Error("ERR Library name was not given")
	case !isName(name):
		return "", "", resp.Error("ERR " + badName)
	case !command.Is(engine, "lua"):
		return "", "", resp.Errorf("ERR Engine '%s' not found", engine)
	}
	return name, body, nil
}

// compile runs a library's top level, which registers its functions. That can
// see nothing that varies, so compiling it again gives the same ones.
func (m *functionMachine) compile(tx *keyspace.Tx, text []byte, interrupt func() error) (*library, error) {
	source := string(text)
	name, body, err := parseLibrary(source)
	if err != nil {
		return nil, err
	}
	m.configure(tx.Config, interrupt)
	top, err := m.Compile("user_function", body)
	if err != nil {
		if errors.Is(err, lua.ErrMemory) {
			m.dropLargest()
		}
		return nil, resp.Errorf("ERR Error compiling function: %v", err)
	}
	l := &library{name: name, source: source, digest: digestOf(text), byName: map[string]*function{}}
	m.loading = l
	m.useGlobals(m.whileLoading)
	err = m.Protect(func() { m.Call(top) })
	m.useGlobals(m.whileRunning)
	if m.loading = nil; errors.Is(err, lua.ErrMemory) {
		m.dropLargest()
	}

	if raised, ok := errors.AsType[*lua.Error](err); ok {
		err = resp.Error(raisedText(raised.Value))
	}
	switch {
	case err != nil:
		return nil, resp.Errorf("ERR Error registering functions: %v", resp.AsError(err))
	case len(l.functions) == 0:
		return nil, resp.Error("ERR No functions registered")
	}
	return l, nil
}

// register is redis.register_function.
func (m *functionMachine) register(s *lua.State, args lua.Args) lua.Value {
	const maxFunctions = 100_000
	l, f := m.loading, &function{program: program{machine: m.machine}}
	switch {
	case l == nil:
		raise(s, "redis.register_function can only be called on FUNCTION LOAD command")
	case len(args) == 1:
		f.readNamedArguments(s, args[0].Table())
	case len(args) != 2:
		raise(s, "wrong number of arguments to redis.register_function")
	case !args[0].IsText():
		raise(s, "first argument to redis.register_function must be a string")
	case args[1].Type() != lua.TypeFunction:
		raise(s, "second argument to redis.register_function must be a function")
	default:
		f.name, f.body = args[0].String(), args[1]
	}
	key := strings.ToLower(f.name)
	switch {
	case !isName(f.name):
		raise(s, badName)
	case l.byName[key] != nil:
		raise(s, "Function already exists in the library")
	case len(l.functions) == maxFunctions:
		raise(s, "too many functions in the library")
	}
	l.functions, l.byName[key] = append(l.functions, f), f
	return lua.Pushed()
}

func (f *function) readNamedArguments(s *lua.State, t *lua.Table) {
	if t == nil {
		raise(s, "calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).")
	}
	require := func(ok bool, argument, what string) {
		if !ok {
			raise(s, argument+" argument given to redis.register_function must be a "+what)
		}
	}
	named := false
	for key, v := range t.All {
		switch argument := strings.ToLower(key.Str()); argument {
		case "function_name":
			require(v.IsText(), argument, "string")
			f.name, named = v.String(), true
		case "description":
			require(v.IsText(), argument, "string")
			f.description, _ = s.ToString(v)
		case "callback":
			require(v.Type() == lua.TypeFunction, argument, "function")
			f.body = v
		case "flags":
			f.readFlags(s, v.Table())
		default:
			raise(s, "unknown argument given to redis.register_function")
		}
	}
	switch {
	case !named:
		raise(s, "redis.register_function must get a function name argument")
	case f.body.IsNil():
		raise(s, "redis.register_function must get a callback argument")
	}
}

func (f *function) readFlags(s *lua.State, names *lua.Table) {
	if names == nil {
		raise(s, "flags argument to redis.register_function must be a table representing function flags")
	}
	for i := 1; !names.At(i).IsNil(); i++ {
		if !f.flags.add(strings.ToLower(names.At(i).Str())) {
			raise(s, "unknown flag given")
		}
	}
}
