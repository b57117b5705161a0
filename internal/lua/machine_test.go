package lua_test

import (
	_ "embed"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/cjson"
	"github.com/millrace-mq/millrace/internal/lua/cmsgpack"
	"github.com/millrace-mq/millrace/internal/lua/stdlib"
)

//go:embed testdata/driver.lua
var driver string

// machine is a State set up as Redis's is, as far as the corpus can tell.
type machine struct {
	*lua.State
	t      testing.TB
	argv   *lua.Table
	driver lua.Value
}

func newMachine(t testing.TB) *machine {
	s := lua.NewState(lua.DefaultLimits())
	stdlib.Open(s, stdlib.Host{Elapsed: func() time.Duration { return 0 }})
	cjson.Open(s)
	cmsgpack.Open(s)
	s.Globals.SetMetatable(s.NewLibrary(lua.Library{"__index": func(s *lua.State, args lua.Args) lua.Value {
		s.Errorf("Script attempted to access nonexistent global variable '%s'", args.At(2))
		return lua.Nil()
	}}))
	s.Freeze(s.Globals)
	m := &machine{State: s, t: t, argv: s.NewTable(0, 0)}
	s.Pin(s.Globals, "ARGV", m.argv.Value())
	m.driver = m.compile(driver)
	return m
}

func (m *machine) compile(source string) lua.Value {
	m.t.Helper()
	fn, err := m.Compile("t", source)
	if err != nil {
		m.t.Fatal(err)
	}
	return fn
}

func (m *machine) run(fn lua.Value, argv ...[]byte) (result lua.Value, err error) {
	err = m.Protect(func() {
		m.Fill(m.argv, argv)
		result = m.Call(fn)
	})
	return result, err
}

// outcome returns what the driver says of source.
func (m *machine) outcome(source string) string {
	result, err := m.run(m.driver, []byte(source))
	if err != nil {
		return "aborted: " + err.Error()
	}
	return result.String()
}
