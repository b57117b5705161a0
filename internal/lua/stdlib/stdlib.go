// Package stdlib has the string, table, math and os libraries of Lua 5.1, and
// the bit and struct libraries that Redis adds.
package stdlib

import (
	"time"

	"github.com/millrace-mq/millrace/internal/lua"
)

// Host is all that the libraries know of the world.
type Host struct {
	Elapsed func() time.Duration // for os.clock
	Seed    uint64               // for math.random
}

// Open adds the libraries to the globals of s.
func Open(s *lua.State, host Host) {
	strings := s.NewLibrary(stringLibrary())
	s.SetStringMethods(strings)
	s.SetField(s.Globals, "string", strings.Value())
	s.SetField(s.Globals, "table", s.NewLibrary(tableLibrary()).Value())
	s.SetField(s.Globals, "math", openMath(s, host.Seed).Value())
	s.SetField(s.Globals, "bit", s.NewLibrary(bitLibrary()).Value())
	s.SetField(s.Globals, "struct", s.NewLibrary(structLibrary()).Value())
	s.SetField(s.Globals, "os", s.NewLibrary(lua.Library{
		"clock": func(*lua.State, lua.Args) lua.Value { return lua.Number(host.Elapsed().Seconds()) },
	}).Value())
}
