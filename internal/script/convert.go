package script

import (
	"math"
	"strings"

	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/lua/numeral"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A reply that Lua has no type for is a table with one of these fields.
var (
	fieldErr       = lua.NewName("err")
	fieldOK        = lua.NewName("ok")
	fieldDouble    = lua.NewName("double")
	fieldBigNumber = lua.NewName("big_number")
	fieldMap       = lua.NewName("map")
	fieldSet       = lua.NewName("set")
	fieldVerbatim  = lua.NewName("verbatim_string")

	// Within a verbatim string.
	fieldFormat = lua.NewName("format")
	fieldString = lua.NewName("string")

	// fieldCounted marks the error of a command, as against one that the script made.
	fieldCounted = lua.NewName("ignore_error_stats_update")
)

const formatLength = len("txt")

// record returns a table of one field.
func record(s *lua.State, field lua.Name, v lua.Value) lua.Value {
	t := s.NewTable(0, 1)
	s.Set(t, field.Value(), v)
	return t.Value()
}

// beforeNUL returns as much of text as Redis, which is written in C, sees.
func beforeNUL(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	return text
}

// fromTape converts the first reply on a tape.
func fromTape(s *lua.State, tape []byte) (v lua.Value, rest []byte) {
	token, rest := resp.ReadToken(tape)
	switch token.Type {
	case resp.TypeInt:
		v = lua.Number(float64(token.N))
	case resp.TypeBulk:
		if v = lua.Bool(false); token.N >= 0 {
			v = s.NewBytes(token.Text)
		}
	case resp.TypeStatus:
		v = record(s, fieldOK, s.NewBytes(token.Text))
	case resp.TypeError:
		v = record(s, fieldErr, s.NewBytes(token.Text))
	case resp.TypeBool:
		v = lua.Bool(token.Text[0] == 't')
	case resp.TypeDouble:
		v = record(s, fieldDouble, lua.Number(math.Float64frombits(uint64(token.N))))
	case resp.TypeBigNumber:
		v = record(s, fieldBigNumber, s.NewBytes(token.Text))
	case resp.TypeVerbatim:
		v = record(s, fieldString, s.NewBytes(token.Text[formatLength+1:]))
		s.Set(v.Table(), fieldFormat.Value(), s.NewBytes(token.Text[:formatLength]))
		v = record(s, fieldVerbatim, v)
	case resp.TypeArray, resp.TypePush:
		return arrayFromTape(s, int(token.N), rest)
	case resp.TypeMap, resp.TypeSet:
		return keyedFromTape(s, token, rest)
	}
	return v, rest
}

func arrayFromTape(s *lua.State, length int, tape []byte) (lua.Value, []byte) {
	if length < 0 {
		return lua.Bool(false), tape
	}
	t := s.NewTable(length, 0)
	s.Push(t.Value())
	for i := range length {
		var item lua.Value
		item, tape = fromTape(s, tape)
		s.SetAt(t, i+1, item)
	}
	return s.Pop(), tape
}

func keyedFromTape(s *lua.State, header resp.Token, tape []byte) (lua.Value, []byte) {
	t := s.NewTable(0, 0)
	s.Push(t.Value())
	for range header.N {
		var key lua.Value
		value := lua.Bool(true)
		if key, tape = fromTape(s, tape); header.Type == resp.TypeMap {
			value, tape = fromTape(s, tape)
		}
		s.Set(t, key, value)
	}
	if header.Type == resp.TypeMap {
		return record(s, fieldMap, s.Pop()), tape
	}
	return record(s, fieldSet, s.Pop()), tape
}

// reply writes a script's result, or returns it if it is an error.
func (r *run) reply(result lua.Value, w *resp.Writer) error {
	if t := result.Table(); t != nil && t.Field(fieldErr).IsString() {
		r.passOn(t)
		return resp.Error(beforeNUL(t.Field(fieldErr).Str()))
	}
	s := r.machine.State
	out := replier{s: s, w: w, resp3: r.tape.RESP3, maxLen: w.Len() + s.Limits.Memory}
	out.value(result, 0)
	return nil
}

// replier writes Lua values as a reply. A small table can stand for an
// enormous one, so this is as bounded as the script itself.
type replier struct {
	s      *lua.State
	w      *resp.Writer
	resp3  bool // as the script has chosen, not the client
	maxLen int
}

func (r *replier) value(v lua.Value, depth int) {
	if r.s.Work(1); r.w.Overflowed() {
		return
	}
	if r.w.Len()+len(v.Str()) > r.maxLen {
		r.s.Abort(lua.ErrMemory)
	}
	switch {
	case v.IsNumber():
		r.w.Int(numeral.Truncate(v.Float()))
	case v.IsString():
		r.w.BulkString(v.Str())
	case v.Table() != nil && depth >= r.s.Limits.Nesting:
		r.w.Error(resp.Error("ERR reached lua stack limit"))
	case v.Table() != nil:
		r.table(v.Table(), depth+1)
	case v.Type() == lua.TypeBoolean && r.resp3:
		r.w.Bool(v.Truthy())
	case v == lua.Bool(true):
		r.w.Int(1)
	default:
		r.w.Null()
	}
}

func (r *replier) table(t *lua.Table, depth int) {
	if _, plain := t.Sequence(); !plain && r.record(t, depth) {
		return
	}
	length := 0
	for !t.At(length + 1).IsNil() {
		length++
	}
	r.w.Array(length)
	for i := 1; i <= length; i++ {
		r.value(t.At(i), depth)
	}
}

// record writes t if it stands for a reply other than an array.
func (r *replier) record(t *lua.Table, depth int) bool {
	if v := t.Field(fieldErr); v.IsString() {
		r.w.Error(resp.Error(beforeNUL(v.Str())))
	} else if v := t.Field(fieldOK); v.IsString() {
		r.w.Status(beforeNUL(v.Str()))
	} else if v := t.Field(fieldDouble); v.IsNumber() {
		r.w.Double(v.Float())
	} else if v := t.Field(fieldBigNumber); v.IsString() {
		r.w.BigNumber(strings.NewReplacer("\r", " ", "\n", " ").Replace(v.Str()))
	} else if v := t.Field(fieldVerbatim).Table(); v != nil && v.Field(fieldFormat).IsString() && v.Field(fieldString).IsString() {
		r.w.Verbatim((beforeNUL(v.Field(fieldFormat).Str()) + "   ")[:formatLength], v.Field(fieldString).Str())
	} else if v := t.Field(fieldMap).Table(); v != nil {
		r.keyed(v, resp.TypeMap, depth)
	} else if v := t.Field(fieldSet).Table(); v != nil {
		r.keyed(v, resp.TypeSet, depth)
	} else {
		return false
	}
	return true
}

func (r *replier) keyed(t *lua.Table, as resp.Type, depth int) {
	r.s.Work(t.Slots())
	header, count := r.w.Begin(), 0
	for key, value := range t.All {
		if r.value(key, depth); as == resp.TypeMap {
			r.value(value, depth)
		}
		count++
	}
	r.w.End(header, as, count)
}
