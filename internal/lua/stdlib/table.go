package stdlib

import "github.com/millrace-mq/millrace/internal/lua"

func tableLibrary() lua.Library {
	return lua.Library{
		"concat":   tableConcat,
		"foreach":  tableForEach,
		"foreachi": tableForEachIndex,
		"getn":     func(s *lua.State, args lua.Args) lua.Value { return lua.Int(s.Len(s.TableArg(args, 1))) },
		"insert":   tableInsert,
		"maxn":     tableMaxN,
		"remove":   tableRemove,
		"setn":     tableSetN,
		"sort":     tableSort,
	}
}

func tableConcat(s *lua.State, args lua.Args) lua.Value {
	separator, t := s.OptionalString(args, 2, ""), s.TableArg(args, 1)
	first, last := s.OptionalInt(args, 3, 1), s.OptionalInt(args, 4, s.Len(t))
	b := s.NewBuilder()
	for i := first; i <= last; i++ {
		s.Work(1)
		v := t.At(i)
		if !v.IsText() {
			s.Errorf("invalid value (%s) at index %d in table for 'concat'", v.Type(), i)
		}
		if i > first {
			b.Add(separator)
		}
		b.AddText(v)
	}
	return b.Finish()
}

func tableForEach(s *lua.State, args lua.Args) lua.Value {
	t, visit := s.TableArg(args, 1), s.FunctionArg(args, 2)
	s.Work(t.Slots() / 8)
	for key, value := range t.All {
		if result := s.Call(visit, key, value); !result.IsNil() {
			return result
		}
	}
	return lua.Pushed()
}

func tableForEachIndex(s *lua.State, args lua.Args) lua.Value {
	t, visit := s.TableArg(args, 1), s.FunctionArg(args, 2)
	for i := range s.Len(t) {
		if result := s.Call(visit, lua.Int(i+1), t.At(i+1)); !result.IsNil() {
			return result
		}
	}
	return lua.Pushed()
}

func tableInsert(s *lua.State, args lua.Args) lua.Value {
	t := s.TableArg(args, 1)
	switch len(args) {
	case 2:
		s.SetAt(t, s.Len(t)+1, args[1])
	case 3:
		position := s.IntArg(args, 2)
		s.Move(t, position, s.Len(t), +1)
		s.SetAt(t, position, args[2])
	default:
		s.Errorf("wrong number of arguments to 'insert'")
	}
	return lua.Pushed()
}

func tableRemove(s *lua.State, args lua.Args) lua.Value {
	t := s.TableArg(args, 1)
	last := s.Len(t)
	position := s.OptionalInt(args, 2, last)
	if position < 1 || position > last {
		return lua.Pushed()
	}
	removed := t.At(position)
	s.Move(t, position+1, last, -1)
	s.SetAt(t, last, lua.Nil())
	return removed
}

func tableMaxN(s *lua.State, args lua.Args) lua.Value {
	t, greatest := s.TableArg(args, 1), 0.0
	s.Work(t.Slots())
	for key := range t.All {
		if key.IsNumber() {
			greatest = max(greatest, key.Float())
		}
	}
	return lua.Number(greatest)
}

func tableSetN(s *lua.State, args lua.Args) lua.Value {
	s.TableArg(args, 1)
	s.Errorf("'setn' is obsolete")
	return lua.Nil()
}
