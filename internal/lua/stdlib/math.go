package stdlib

import (
	"math"

	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/precise"
)

const radiansPerDegree = math.Pi / 180

func openMath(s *lua.State, seed uint64) *lua.Table {
	random := &generator{state: seed}
	t := s.NewLibrary(lua.Library{
		"abs":        func(s *lua.State, args lua.Args) lua.Value { return lua.Number(math.Abs(s.NumberArg(args, 1))) },
		"ceil":       func(s *lua.State, args lua.Args) lua.Value { return lua.Number(math.Ceil(s.NumberArg(args, 1))) },
		"floor":      func(s *lua.State, args lua.Args) lua.Value { return lua.Number(math.Floor(s.NumberArg(args, 1))) },
		"sqrt":       func(s *lua.State, args lua.Args) lua.Value { return lua.Number(math.Sqrt(s.NumberArg(args, 1))) },
		"acos":       unary(math.Acos),
		"asin":       unary(math.Asin),
		"atan":       unary(math.Atan),
		"atan2":      binary(math.Atan2),
		"cos":        unary(signedNaN(math.Cos)),
		"cosh":       unary(math.Cosh),
		"deg":        unary(func(x float64) float64 { return x / radiansPerDegree }),
		"exp":        unary(precise.Exp),
		"fmod":       binary(remainder),
		"frexp":      mathFrexp,
		"ldexp":      mathLdexp,
		"log":        unary(precise.Log),
		"log10":      unary(precise.Log10),
		"max":        extreme(+1),
		"min":        extreme(-1),
		"mod":        binary(remainder),
		"modf":       mathModf,
		"pow":        binary(lua.Pow),
		"rad":        unary(func(x float64) float64 { return x * radiansPerDegree }),
		"random":     random.random,
		"randomseed": random.seed,
		"sin":        unary(signedNaN(math.Sin)),
		"sinh":       unary(math.Sinh),
		"tan":        unary(signedNaN(math.Tan)),
		"tanh":       unary(math.Tanh),
	})
	s.SetField(t, "pi", lua.Number(math.Pi))
	s.SetField(t, "huge", lua.Number(math.Inf(1)))
	return t
}

func unary(f func(float64) float64) lua.Native {
	return func(s *lua.State, args lua.Args) lua.Value { return lua.Number(f(s.NumberArg(args, 1))) }
}

func binary(f func(x, y float64) float64) lua.Native {
	return func(s *lua.State, args lua.Args) lua.Value {
		return lua.Number(f(s.NumberArg(args, 1), s.NumberArg(args, 2)))
	}
}

func signedNaN(f func(float64) float64) func(float64) float64 {
	return func(x float64) float64 { return lua.Invalid(f(x), x) }
}

// remainder is math.Mod, which is slow for whole numbers.
func remainder(x, y float64) float64 {
	const exact = 1 << 53
	if i, j := int64(x), int64(y); math.Abs(x) < exact && math.Abs(y) < exact && float64(i) == x && float64(j) == y && j != 0 {
		return math.Copysign(float64(i%j), x)
	}
	return lua.Invalid(math.Mod(x, y), x+y)
}

// extreme returns math.max for a sign of 1, and math.min for -1.
func extreme(sign float64) lua.Native {
	return func(s *lua.State, args lua.Args) lua.Value {
		best := s.NumberArg(args, 1)
		for n := 2; n <= len(args); n++ {
			if x := s.NumberArg(args, n); x*sign > best*sign {
				best = x
			}
		}
		return lua.Number(best)
	}
}

func mathFrexp(s *lua.State, args lua.Args) lua.Value {
	fraction, exponent := math.Frexp(s.NumberArg(args, 1))
	return s.Return(lua.Number(fraction), lua.Int(exponent))
}

func mathLdexp(s *lua.State, args lua.Args) lua.Value {
	return lua.Number(math.Ldexp(s.NumberArg(args, 1), s.IntArg(args, 2)))
}

func mathModf(s *lua.State, args lua.Args) lua.Value {
	whole, fraction := math.Modf(s.NumberArg(args, 1))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return s.Return(lua.Number(whole), lua.Number(fraction))
}

// generator is POSIX's lrand48, so that a seed gives the numbers that it gives
// in Redis. A seed lasts to the end of the run.
type generator struct {
	state  uint64
	seeded bool
}

func (g *generator) seed(s *lua.State, args lua.Args) lua.Value {
	seed := s.IntArg(args, 1)
	if !g.seeded {
		unseeded := *g
		s.AfterRun(func() { *g = unseeded })
	}
	*g = generator{state: uint64(uint32(seed))<<16 | 0x330e, seeded: true}
	return lua.Pushed()
}

func (g *generator) random(s *lua.State, args lua.Args) lua.Value {
	g.state = (g.state*0x5deece66d + 0xb) & (1<<48 - 1)
	fraction := float64(g.state>>17%math.MaxInt32) / math.MaxInt32
	low := 1
	switch len(args) {
	case 0:
		return lua.Number(fraction)
	case 1:
	case 2:
		low = s.IntArg(args, 1)
	default:
		s.Errorf("wrong number of arguments")
	}
	high := s.IntArg(args, len(args))
	if low > high {
		s.ArgError(len(args), "interval is empty")
	}
	return lua.Number(math.Floor(fraction*float64(high-low+1)) + float64(low))
}
