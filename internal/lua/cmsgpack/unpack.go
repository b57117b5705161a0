package cmsgpack

import (
	"math"

	"github.com/millrace-mq/millrace/internal/lua"
)

type unpacker struct {
	s    *lua.State
	rest string
}

// unpack returns up to limit values from an offset on, after the offset of
// what is left, or -1. With neither given it returns just all the values.
func unpack(s *lua.State, data string, limit, offset int) lua.Value {
	switch {
	case offset < 0 || limit < 0:
		s.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	case offset > len(data):
		s.Errorf("Start offset %d greater than input length %d.", offset, len(data))
	}
	all := limit == 0 && offset == 0
	u := unpacker{s, data[offset:]}
	values := s.NewTable(1, 0)
	s.Push(values.Value())
	count := 0
	for ; u.rest != "" && (all || count < limit); count++ {
		if count >= s.Limits.Values {
			s.Errorf("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		}
		s.SetAt(values, count+1, u.value(0))
	}
	s.Pop()
	if !all && u.rest == "" {
		s.Push(lua.Int(-1))
	} else if !all {
		s.Push(lua.Int(len(data) - len(u.rest)))
	}
	for i := range count {
		s.Push(values.At(i + 1))
	}
	return lua.Pushed()
}

func (u *unpacker) take(n uint64) string {
	if n > uint64(len(u.rest)) {
		u.s.Errorf("Missing bytes in input.")
	}
	taken := u.rest[:n]
	u.rest = u.rest[n:]
	return taken
}

// unsigned reads a big-endian integer of size bytes.
func (u *unpacker) unsigned(size uint64) (n uint64) {
	for _, c := range []byte(u.take(size)) {
		n = n<<8 | uint64(c)
	}
	return n
}

func (u *unpacker) value(depth int) lua.Value {
	u.s.Work(1)
	switch code := u.take(1)[0]; {
	case code < fixMap || code >= negativeFixInt:
		return lua.Int(int(int8(code)))
	case code < fixArray:
		return u.table(uint64(code-fixMap), true, depth)
	case code < fixString:
		return u.table(uint64(code-fixArray), false, depth)
	case code < nilCode:
		return u.s.NewString(u.take(uint64(code - fixString)))
	case code == nilCode:
		return lua.Nil()
	case code == falseCode || code == trueCode:
		return lua.Bool(code == trueCode)
	case code == float32Code:
		return lua.Number(float64(math.Float32frombits(uint32(u.unsigned(4)))))
	case code == float64Code:
		return lua.Number(math.Float64frombits(u.unsigned(8)))
	case code-uint8Code < 4:
		return lua.Number(float64(u.unsigned(1 << (code - uint8Code))))
	case code-int8Code < 4:
		size := uint64(1) << (code - int8Code)
		unused := 64 - 8*size
		return lua.Number(float64(int64(u.unsigned(size)<<unused) >> unused))
	case code-string8Code < 3:
		return u.s.NewString(u.take(u.unsigned(1 << (code - string8Code))))
	case code-array16Code < 2:
		return u.table(u.unsigned(2<<(code-array16Code)), false, depth)
	case code-map16Code < 2:
		return u.table(u.unsigned(2<<(code-map16Code)), true, depth)
	}
	u.s.Errorf("Bad data format in input.")
	return lua.Nil()
}

// table grows as entries arrive, since the count is not to be trusted.
func (u *unpacker) table(count uint64, keyed bool, depth int) lua.Value {
	if depth >= u.s.Limits.Nesting {
		u.s.Errorf("stack overflow (too many nested data structures)")
	}
	t := u.s.NewTable(0, 0)
	u.s.Push(t.Value())
	for i := range count {
		key := lua.Number(float64(i + 1))
		if keyed {
			key = u.value(depth + 1)
		}
		u.s.Set(t, key, u.value(depth+1))
	}
	return u.s.Pop()
}
