package stdlib

import (
	"math"
	"math/bits"

	"github.com/millrace-mq/millrace/internal/lua"
)

// bitLibrary is the interface of LuaBitOp: operations on 32 bits, with signed results.
func bitLibrary() lua.Library {
	return lua.Library{
		"arshift": shift(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
		"band":    combine(func(x, y uint32) uint32 { return x & y }),
		"bnot":    func(s *lua.State, args lua.Args) lua.Value { return bitResult(^bitArg(s, args, 1)) },
		"bor":     combine(func(x, y uint32) uint32 { return x | y }),
		"bswap":   func(s *lua.State, args lua.Args) lua.Value { return bitResult(bits.ReverseBytes32(bitArg(s, args, 1))) },
		"bxor":    combine(func(x, y uint32) uint32 { return x ^ y }),
		"lshift":  shift(func(x uint32, n int) uint32 { return x << n }),
		"rol":     shift(bits.RotateLeft32),
		"ror":     shift(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
		"rshift":  shift(func(x uint32, n int) uint32 { return x >> n }),
		"tobit":   func(s *lua.State, args lua.Args) lua.Value { return bitResult(bitArg(s, args, 1)) },
		"tohex":   bitToHex,
	}
}

// bitArg rounds an argument and takes it modulo 2^32. Adding 1.5 * 2^52 does
// both, by leaving the integer in the low bits of the sum.
func bitArg(s *lua.State, args lua.Args, n int) uint32 {
	return uint32(math.Float64bits(s.NumberArg(args, n) + 3<<51))
}

func bitResult(x uint32) lua.Value { return lua.Int(int(int32(x))) }

func combine(op func(x, y uint32) uint32) lua.Native {
	return func(s *lua.State, args lua.Args) lua.Value {
		x := bitArg(s, args, 1)
		for n := len(args); n > 1; n-- {
			x = op(x, bitArg(s, args, n))
		}
		return bitResult(x)
	}
}

func shift(op func(x uint32, n int) uint32) lua.Native {
	return func(s *lua.State, args lua.Args) lua.Value {
		return bitResult(op(bitArg(s, args, 1), int(bitArg(s, args, 2)&31)))
	}
}

func bitToHex(s *lua.State, args lua.Args) lua.Value {
	x, count, digits := bitArg(s, args, 1), 8, "0123456789abcdef"
	if len(args) > 1 {
		count = int(int32(bitArg(s, args, 2)))
	}
	if count < 0 {
		count, digits = -count, "0123456789ABCDEF"
	}
	b := s.NewBuilder()
	for i := min(count, 8) - 1; i >= 0; i-- {
		b.AddByte(digits[x>>(4*i)&15])
	}
	return b.Finish()
}
