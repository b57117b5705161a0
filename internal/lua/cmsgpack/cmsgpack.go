// Package cmsgpack is the MessagePack library of Redis's Lua. Like that one,
// it has neither the binary nor the extension types.
package cmsgpack

import "github.com/millrace-mq/millrace/internal/lua"

// The first byte of each format. The wider formats of a family follow the
// narrowest, each with twice the bytes.
const (
	fixMap         = 0x80
	fixArray       = 0x90
	fixString      = 0xa0
	nilCode        = 0xc0
	falseCode      = 0xc2
	trueCode       = 0xc3
	float32Code    = 0xca
	float64Code    = 0xcb
	uint8Code      = 0xcc
	int8Code       = 0xd0
	string8Code    = 0xd9
	array16Code    = 0xdc
	map16Code      = 0xde
	negativeFixInt = 0xe0
)

// Open adds cmsgpack to the globals of s.
func Open(s *lua.State) {
	t := s.NewLibrary(lua.Library{
		"pack":   pack,
		"unpack": func(s *lua.State, args lua.Args) lua.Value { return unpack(s, s.StringArg(args, 1), 0, 0) },
		"unpack_one": func(s *lua.State, args lua.Args) lua.Value {
			return unpack(s, s.StringArg(args, 1), 1, s.OptionalInt(args, 2, 0))
		},
		"unpack_limit": func(s *lua.State, args lua.Args) lua.Value {
			return unpack(s, s.StringArg(args, 1), s.IntArg(args, 2), s.OptionalInt(args, 3, 0))
		},
	})
	s.SetField(t, "_NAME", lua.String("cmsgpack"))
	s.SetField(t, "_VERSION", lua.String("lua-cmsgpack 0.4.0"))
	s.SetField(s.Globals, "cmsgpack", t.Value())
}
