package lua

import (
	"math"

	"github.com/millrace-mq/millrace/internal/lua/precise"
)

// The names of metamethods and of other fields of metatables.
var (
	eventIndex     = NewName("__index")
	eventNewIndex  = NewName("__newindex")
	eventCall      = NewName("__call")
	eventConcat    = NewName("__concat")
	eventEq        = NewName("__eq")
	eventLt        = NewName("__lt")
	eventLe        = NewName("__le")
	eventToString  = NewName("__tostring")
	eventMetatable = NewName("__metatable")

	arithmeticEvents = [...]Name{
		opAdd: NewName("__add"), opSub: NewName("__sub"), opMul: NewName("__mul"), opDiv: NewName("__div"),
		opMod: NewName("__mod"), opPow: NewName("__pow"), opNegate: NewName("__unm"),
	}
)

// maxDelegation bounds a chain of __index or __newindex tables.
const maxDelegation = 100

func (s *State) metatable(v Value) *Table {
	switch {
	case v.n == tagTable:
		return v.table().meta
	case v.IsString():
		return s.stringMeta
	}
	return nil
}

func (s *State) metamethod(v Value, event Name) Value {
	if meta := s.metatable(v); meta != nil {
		return meta.Field(event)
	}
	return Value{}
}

// get is Table.Get for a key that the script has computed.
func (s *State) get(t *Table, key Value) Value {
	if !key.IsString() || len(t.nodes) == 0 {
		return t.Get(key)
	}
	if i := t.probe(key, s.hash(t, key)); i >= 0 {
		return t.nodes[i].value
	}
	return Value{}
}

// Index returns object[key], with metamethods.
func (s *State) Index(object, key Value) Value {
	v := s.index(object, key, noRegister)
	s.rethrow()
	return v
}

func (s *State) index(object, key Value, register uint8) Value {
	for range maxDelegation {
		if object.n == tagTable {
			t := object.table()
			if v := s.get(t, key); !v.IsNil() || t.meta == nil {
				return v
			}
		}
		handler := s.metamethod(object, eventIndex)
		switch {
		case handler.n == tagFunction:
			return s.callForOne(handler, object, key)
		case handler.IsNil() && object.n == tagTable:
			return Value{}
		case handler.IsNil():
			return s.typeError("index", object, register)
		}
		object, register = handler, noRegister
	}
	return s.fault("loop in gettable")
}

// field is index for a constant name, which it need not hash while it follows
// an object to its class.
func (s *State) field(object Value, name Name, register uint8) Value {
	const shortChain = 4
	for t, hops := object.Table(), 0; t != nil && hops < shortChain; hops++ {
		if v := t.Field(name); !v.IsNil() || t.meta == nil {
			return v
		}
		t = t.meta.Field(eventIndex).Table()
	}
	return s.index(object, name.key, register)
}

// assign does object[key] = v, with metamethods.
func (s *State) assign(object, key, v Value, register uint8) {
	for range maxDelegation {
		handler := s.metamethod(object, eventNewIndex)
		if t := object.Table(); t != nil {
			if t.frozen {
				s.fault(errFrozen)
				return
			}
			if problem := keyProblem(key); problem != "" {
				s.fault(problem)
				return
			}
			if handler.IsNil() || !s.get(t, key).IsNil() {
				s.store(t, key, v)
				return
			}
		}
		switch {
		case handler.n == tagFunction:
			s.callForOne(handler, object, key, v)
			return
		case handler.IsNil():
			s.typeError("index", object, register)
			return
		}
		object, register = handler, noRegister
	}
	s.fault("loop in settable")
}

func arithmetic(op opcode, x, y float64) float64 {
	switch op {
	case opAdd:
		return x + y
	case opSub:
		return x - y
	case opMul:
		return x * y
	case opDiv:
		return x / y
	case opMod:
		return modulo(x, y)
	case opPow:
		return Pow(x, y)
	}
	return -x
}

// Pow is the ^ operator.
func Pow(x, y float64) float64 { return Invalid(precise.Pow(x, y), x+y) }

// Invalid gives a NaN that an operation has made from a proper operand the
// sign that C gives it, since tostring shows that.
func Invalid(result, operand float64) float64 {
	if result != result && operand == operand {
		return math.Copysign(result, -1)
	}
	return result
}

// binaryMetamethod returns the handler of the left operand, or else the right's.
func (s *State) binaryMetamethod(x, y Value, event Name) Value {
	if handler := s.metamethod(x, event); !handler.IsNil() {
		return handler
	}
	return s.metamethod(y, event)
}

func (s *State) arithmetic(op opcode, x, y Value, xRegister, yRegister uint8) Value {
	a, xNumeric := s.ToNumber(x)
	b, yNumeric := s.ToNumber(y)
	if xNumeric && yNumeric {
		return Number(arithmetic(op, a, b))
	}
	handler := s.binaryMetamethod(x, y, arithmeticEvents[op])
	if handler.IsNil() {
		if xNumeric {
			x, xRegister = y, yRegister
		}
		return s.typeError("perform arithmetic on", x, xRegister)
	}
	return s.callForOne(handler, x, y)
}

// concat joins the registers from first to last, from the right.
func (s *State) concat(base int, first, last uint8) Value {
	for first < last {
		r := s.window(base)
		from := last
		for r[last].IsText() && from > first && r[from-1].IsText() {
			from--
		}
		if from < last {
			r[from], last = s.join(r[from:last+1]), from
			continue
		}
		x, y := r[last-1], r[last]
		handler := s.binaryMetamethod(x, y, eventConcat)
		if handler.IsNil() {
			if !x.IsText() {
				last--
			}
			return s.typeError("concatenate", r[last], last)
		}
		last--
		v := s.callForOne(handler, x, y)
		if s.raised != nil {
			return v
		}
		s.stack[base+int(last)] = v
	}
	return s.stack[base+int(first)]
}

// compareBy calls the handler of an event if both operands have the same one.
func (s *State) compareBy(event Name, x, y Value) (holds, handled bool) {
	handler := s.metamethod(x, event)
	if handler.IsNil() || !RawEqual(handler, s.metamethod(y, event)) {
		return false, false
	}
	return s.callForOne(handler, x, y).Truthy(), true
}

func (s *State) equal(x, y Value) bool {
	s.work -= len(x.Str()) / bytesPerWork
	if x.n == tagTable && y.n == tagTable && x != y {
		holds, _ := s.compareBy(eventEq, x, y)
		return holds
	}
	return RawEqual(x, y)
}

// Less returns x < y, with metamethods.
func (s *State) Less(x, y Value) bool {
	if x.IsNumber() && y.IsNumber() {
		return x.Float() < y.Float()
	}
	holds := s.less(x, y)
	s.rethrow()
	return holds
}

// less returns x < y for operands that are not both numbers.
func (s *State) less(x, y Value) bool {
	if x.IsString() && y.IsString() {
		s.work -= len(x.str()) / bytesPerWork
		return x.str() < y.str()
	}
	holds, handled := s.compareBy(eventLt, x, y)
	if !handled {
		s.orderError(x, y)
	}
	return holds
}

// lessOrEqual returns x <= y for operands that are not both numbers.
func (s *State) lessOrEqual(x, y Value) bool {
	if x.IsString() && y.IsString() {
		return !s.less(y, x)
	}
	if holds, handled := s.compareBy(eventLe, x, y); handled {
		return holds
	}
	greater, handled := s.compareBy(eventLt, y, x)
	if !handled {
		s.orderError(x, y)
	}
	return !greater
}

func (s *State) orderError(x, y Value) {
	if _, fromNative := s.frame.calling(); fromNative {
		s.pushNativeFrame() // so that the message has no position
	}
	if x.Type() == y.Type() {
		s.fault("attempt to compare two " + x.Type().String() + " values")
	} else {
		s.fault("attempt to compare " + x.Type().String() + " with " + y.Type().String())
	}
}
