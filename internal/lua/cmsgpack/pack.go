package cmsgpack

import (
	"math"

	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/numeral"
)

type packer struct {
	s   *lua.State
	out lua.Builder
}

func pack(s *lua.State, args lua.Args) lua.Value {
	if len(args) == 0 {
		s.ArgError(0, "MessagePack pack needs input.")
	}
	p := packer{s, s.NewBuilder()}
	for _, v := range args {
		p.value(v, 0)
	}
	return p.out.Finish()
}

func (p packer) value(v lua.Value, depth int) {
	p.s.Work(1)
	switch {
	case v.IsString():
		p.header(len(v.Str()), fixString, 32, string8Code, 1)
		p.out.Add(v.Str())
	case v.IsNumber():
		p.number(v.Float())
	case v == lua.Bool(true):
		p.out.AddByte(trueCode)
	case v == lua.Bool(false):
		p.out.AddByte(falseCode)
	case v.Table() != nil && depth < p.s.Limits.PackNesting:
		p.table(v.Table(), depth+1)
	default:
		p.out.AddByte(nilCode)
	}
}

// fixed writes a code and then bits, big-endian, in size bytes.
func (p packer) fixed(code byte, bits uint64, size int) {
	out := p.out.Extend(1 + size)
	out[0] = code
	for i := size; i > 0; i, bits = i-1, bits>>8 {
		out[i] = byte(bits)
	}
}

// narrowest writes bits in the first format of a family that holds magnitude.
func (p packer) narrowest(code byte, size int, bits, magnitude uint64) {
	for size < 8 && magnitude>>(8*size) != 0 {
		code, size = code+1, size*2
	}
	p.fixed(code, bits, size)
}

// header writes a length, within the code itself if it is below fixLimit.
func (p packer) header(length int, fix byte, fixLimit int, code byte, size int) {
	if length < fixLimit {
		p.out.AddByte(fix | byte(length))
	} else {
		p.narrowest(code, size, uint64(length), uint64(length))
	}
}

func (p packer) number(f float64) {
	switch i := numeral.Truncate(f); {
	case float64(i) != f && float64(float32(f)) == f:
		p.fixed(float32Code, uint64(math.Float32bits(float32(f))), 4)
	case float64(i) != f:
		p.fixed(float64Code, math.Float64bits(f), 8)
	case -32 <= i && i < 128:
		p.out.AddByte(byte(i))
	case i > 0:
		p.narrowest(uint8Code, 1, uint64(i), uint64(i))
	default:
		p.narrowest(int8Code, 1, uint64(i), uint64(^i)<<1)
	}
}

func (p packer) table(t *lua.Table, depth int) {
	p.s.Work(t.Slots() / 8)
	count, greatest := 0, 0.0
	for key := range t.All {
		index := math.Inf(1) // what no count can equal
		if f := key.Float(); key.IsNumber() && f >= 1 && f == math.Floor(f) {
			index = f
		}
		count, greatest = count+1, max(greatest, index)
	}
	if greatest == float64(count) {
		p.header(count, fixArray, 16, array16Code, 2)
		for i := range count {
			p.value(t.At(i+1), depth)
		}
		return
	}
	p.header(count, fixMap, 16, map16Code, 2)
	for key, value := range t.All {
		p.value(key, depth)
		p.value(value, depth)
	}
}
