package script

import (
	"time"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/cjson"
	"github.com/millrace-mq/millrace/internal/lua/cmsgpack"
	"github.com/millrace-mq/millrace/internal/lua/stdlib"
)

// machine is a Lua state with Redis's sandbox. Scripts have one and functions
// another, since their globals differ.
type machine struct {
	*lua.State
	kind kind
	// keys and argv are a script's KEYS and ARGV. No script can keep anything,
	// so every call uses the same two tables.
	keys, argv *lua.Table
	// shed, if set, frees memory after a run has needed too much.
	shed func()
}

func newMachine(tx *keyspace.Tx, k kind, r *run, api lua.Library) *machine {
	s := lua.NewState(lua.DefaultLimits())
	stdlib.Open(s, stdlib.Host{Seed: tx.Rand.Uint64(), Elapsed: func() time.Duration { return r.engine.Clock.Elapsed() }})
	cjson.Open(s)
	cmsgpack.Open(s)
	s.Install(s.Globals, lua.Library{"pcall": pcall})
	redis := newRedisTable(s, r.api())
	s.Install(redis, api)
	for i, name := range []string{"REPL_NONE", "REPL_AOF", "REPL_REPLICA", "REPL_ALL"} {
		s.SetField(redis, name, lua.Int(i))
	}
	s.SetField(redis, "REPL_SLAVE", redis.Get(lua.String("REPL_REPLICA")))
	s.SetField(s.Globals, "redis", redis.Value())
	seal(s, s.Globals)
	return &machine{State: s, kind: k}
}

func newEvalMachine(tx *keyspace.Tx, r *run) *machine {
	m := newMachine(tx, evalKind, r, lua.Library{
		// What these did in old versions of Redis, or do in its debugger, is moot.
		"replicate_commands": func(*lua.State, lua.Args) lua.Value { return lua.Bool(true) },
		"breakpoint":         func(*lua.State, lua.Args) lua.Value { return lua.Bool(false) },
		"debug":              func(*lua.State, lua.Args) lua.Value { return lua.Pushed() },
	})
	m.keys, m.argv = m.NewTable(0, 0), m.NewTable(0, 0)
	m.Pin(m.Globals, "KEYS", m.keys.Value())
	m.Pin(m.Globals, "ARGV", m.argv.Value())
	return m
}

// seal makes a table of globals read-only, and reading a missing one an error.
func seal(s *lua.State, globals *lua.Table) {
	globals.SetMetatable(s.NewLibrary(lua.Library{"__index": missingGlobal}))
	s.Freeze(globals)
}

func missingGlobal(s *lua.State, args lua.Args) lua.Value {
	if !args.At(2).IsText() {
		s.Errorf("Second argument to luaProtectedTableError must be a string or number")
	}
	return s.Raisef("Script attempted to access nonexistent global variable '%s'", args[1])
}

// pcall gives the text of an error table, since scripts written for Redis
// before 7.0 expect a failed redis.call to raise a string.
func pcall(s *lua.State, args lua.Args) lua.Value {
	return s.ProtectedCall(args, func(raised lua.Value) lua.Value {
		if t := raised.Table(); t != nil && t.Field(fieldErr).IsText() {
			return t.Field(fieldErr)
		}
		return raised
	})
}

// configure readies the machine for a run.
func (m *machine) configure(cfg *config.Config, interrupt func() error) {
	m.Limits = lua.Limits{
		Memory: int(cfg.Fit(cfg.LuaMemoryBytes)), Values: cfg.LuaStackValues, CallDepth: cfg.LuaCallDepth, Nesting: cfg.LuaNesting,
		PackNesting: cfg.LuaPackNesting,
	}
	m.Interrupt = interrupt
}

// invoke calls a program's body with its keys and other arguments.
func (m *machine) invoke(body lua.Value, keys, argv [][]byte) lua.Value {
	if m.kind == evalKind {
		m.Fill(m.keys, keys)
		m.Fill(m.argv, argv)
		return m.Call(body)
	}
	keyTable, argTable := m.NewTable(len(keys), 0), m.NewTable(len(argv), 0)
	m.Fill(keyTable, keys)
	m.Fill(argTable, argv)
	return m.Call(body, keyTable.Value(), argTable.Value())
}

// release lets go of what a large run has left in KEYS and ARGV.
func (m *machine) release() {
	if m.kind == evalKind && m.Allocated() > maxIdleBytes {
		m.Fill(m.keys, nil)
		m.Fill(m.argv, nil)
	}
}
