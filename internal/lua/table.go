package lua

import "slices"

// Table is a Lua table: an array part for the keys 1 to arraySize, and a hash
// part for the rest.
type Table struct {
	// array is the used start of the array part. Its capacity is at least
	// arraySize, and is nil beyond its length.
	array     []Value
	nodes     []node // none, or a power of two
	meta      *Table
	arraySize int32
	unscanned int32 // nodes from here up are known to be taken
	mark      epoch
	holes     bool // array may hold a nil
	frozen    bool
	hasRoom   bool // its first nodes are part of its own allocation
}

// NewTable returns a table with room for the given numbers of keys.
func (s *State) NewTable(arraySize, hashed int) *Table {
	nodeCount := ceilPow2(hashed)
	s.Charge(tableBytes + arraySize*valueBytes + nodeCount*nodeBytes)
	var t *Table
	// The common small shapes take one allocation instead of two.
	switch {
	case arraySize == 0 && 0 < nodeCount && nodeCount <= 2:
		both := new(withRoom[[2]node])
		t, both.nodes, both.hasRoom = &both.Table, both.room[:nodeCount], true
	case arraySize == 0 && nodeCount == 4:
		both := new(withRoom[[4]node])
		t, both.nodes, both.hasRoom = &both.Table, both.room[:], true
	case nodeCount == 0 && 0 < arraySize && arraySize <= 3:
		both := new(withRoom[[3]Value])
		t, both.array = &both.Table, both.room[:0]
	default:
		t = new(Table)
		if arraySize > 0 {
			t.array = make([]Value, 0, arraySize)
		}
		if nodeCount > 0 {
			t.nodes = make([]node, nodeCount)
		}
	}
	t.arraySize, t.unscanned = int32(arraySize), int32(nodeCount)
	return t
}

type withRoom[Room any] struct {
	Table
	room Room
}

// Value returns t as a value.
func (t *Table) Value() Value { return reference(t, tagTable) }

// Metatable returns t's metatable, or nil.
func (t *Table) Metatable() *Table { return t.meta }

// SetMetatable sets or, given nil, removes t's metatable.
func (t *Table) SetMetatable(meta *Table) { t.meta = meta }

// arrayIndex returns key-1 if key is an integer. For keys below 1 that is too
// large for any array.
func arrayIndex(key Value) (uint, bool) {
	f := key.Float() // NaN unless key is a number or nil, which reads as 0
	i := int(f)
	return uint(i - 1), float64(i) == f
}

// Get returns t[key] without metamethods.
func (t *Table) Get(key Value) Value {
	if i, ok := arrayIndex(key); ok && i < uint(t.arraySize) {
		return t.array[:t.arraySize][i]
	}
	return t.hashed(key)
}

// At returns t[i] without metamethods.
func (t *Table) At(i int) Value {
	if uint(i-1) < uint(len(t.array)) {
		return t.array[i-1]
	}
	return t.hashedAt(i)
}

//go:noinline
func (t *Table) hashedAt(i int) Value { return t.hashed(Int(i)) } // kept apart so that At inlines

// endsInArray reports whether len(t.array) is sure to be #t.
func (t *Table) endsInArray() bool {
	return !t.holes && (len(t.array) < int(t.arraySize) || len(t.nodes) == 0)
}

// Len returns #t.
func (s *State) Len(t *Table) int {
	if t.endsInArray() {
		return len(t.array)
	}
	size := int(t.arraySize)
	// Search between a present index, or 0, and an absent one.
	present, absent := 0, size
	if size == 0 || !t.At(size).IsNil() {
		for present, absent = size, size+1; !t.At(absent).IsNil(); present, absent = absent, absent*2 {
			if absent > 1<<30 { // only a table built to overflow the search gets here
				for present = 0; !t.At(present + 1).IsNil(); {
					s.Work(1)
					present++
				}
				return present
			}
		}
	}
	for absent-present > 1 {
		if middle := (present + absent) / 2; t.At(middle).IsNil() {
			absent = middle
		} else {
			present = middle
		}
	}
	return present
}

// Sequence returns t's values if it is known to hold the keys 1 to n and no
// others. They are valid until t changes.
func (t *Table) Sequence() ([]Value, bool) { return t.array, !t.holes && len(t.nodes) == 0 }

// Next returns the first entry at or after cursor, which starts at 0, and the
// cursor that follows it. The key is nil at the end.
func (t *Table) Next(cursor int) (key, value Value, next int) {
	for ; cursor < len(t.array); cursor++ {
		if v := t.array[cursor]; !v.IsNil() {
			return Int(cursor + 1), v, cursor + 1
		}
	}
	size := int(t.arraySize)
	for i := max(cursor-size, 0); i < len(t.nodes); i++ {
		if n := &t.nodes[i]; !n.value.IsNil() {
			return n.key, n.value, size + i + 1
		}
	}
	return Value{}, Value{}, size + len(t.nodes)
}

// All iterates over t in the order of pairs.
func (t *Table) All(yield func(key, value Value) bool) {
	for k, v, cursor := t.Next(0); !k.IsNil() && yield(k, v); {
		k, v, cursor = t.Next(cursor)
	}
}

// Slots returns how many slots an iteration over t passes.
func (t *Table) Slots() int { return len(t.array) + len(t.nodes) }

// cursorAfter returns the cursor that follows key, if t has it.
func (t *Table) cursorAfter(key Value) (int, bool) {
	if key.IsNil() {
		return 0, true
	}
	if i, ok := arrayIndex(key); ok && i < uint(t.arraySize) {
		return int(i) + 1, true
	}
	i := t.lookup(key)
	return int(t.arraySize) + i + 1, i >= 0
}

// setArray stores at a 0-based index within the array part.
func (t *Table) setArray(i int, v Value) {
	switch used := len(t.array); {
	case !v.IsNil():
		if i >= used {
			t.array, t.holes = t.array[:i+1], t.holes || i > used
		}
		t.array[i] = v
	case i == used-1:
		t.array[i] = v
		t.array = t.array[:i]
	case i < used:
		t.array[i], t.holes = v, true
	}
}

func (t *Table) findHoles() { t.holes = slices.ContainsFunc(t.array, Value.IsNil) }

// reserveArray sets the size of the array part.
func (s *State) reserveArray(t *Table, size int) {
	if size > cap(t.array) {
		room := max(size, 4)
		s.Charge(room * valueBytes)
		t.array = append(make([]Value, 0, room), t.array...)
	}
	t.arraySize = int32(size)
}

const errFrozen = "Attempt to modify a readonly table"

func (s *State) checkWritable(t *Table) {
	if t.frozen {
		s.Throw(String(errFrozen))
	}
}

// Set does t[key] = v without metamethods.
func (s *State) Set(t *Table, key, v Value) {
	s.checkWritable(t)
	if problem := keyProblem(key); problem != "" {
		s.Throw(String(problem))
	}
	s.store(t, key, v)
}

// SetField does t[name] = v without metamethods.
func (s *State) SetField(t *Table, name string, v Value) { s.Set(t, String(name), v) }

// SetAt does t[i] = v without metamethods.
func (s *State) SetAt(t *Table, i int, v Value) {
	s.checkWritable(t)
	if uint(i-1) < uint(t.arraySize) {
		t.setArray(i-1, v)
	} else {
		s.store(t, Int(i), v)
	}
}

func keyProblem(key Value) string {
	switch {
	case key.IsNil():
		return "table index is nil"
	case key.IsNumber() && key.Float() != key.Float():
		return "table index is NaN"
	}
	return ""
}

// store sets a valid key in a writable table.
func (s *State) store(t *Table, key, v Value) {
	key = canonical(key)
	for {
		if i, ok := arrayIndex(key); ok {
			if i == uint(t.arraySize) && int(i) == len(t.array) && !t.holes && len(t.nodes) == 0 {
				s.reserveArray(t, ceilPow2(int(i)+1)) // what rehash would work out
			}
			if i < uint(t.arraySize) {
				t.setArray(int(i), v)
				return
			}
		}
		if len(t.nodes) > 0 && t.storeHashed(key, v, s.hash(t, key)) {
			return
		}
		s.rehash(t, key)
	}
}

// storeHashed sets a key of the hash part, and reports whether there was room.
func (t *Table) storeHashed(key, v Value, hash uint32) bool {
	if i := t.probe(key, hash); i >= 0 {
		t.nodes[i].value = v
		return true
	}
	return t.insert(key, v, hash)
}

// setList stores values from the 0-based index first on, in the array part.
func (s *State) setList(t *Table, first int, values []Value) {
	if end := first + len(values); end > int(t.arraySize) {
		if len(t.nodes) == 0 {
			s.reserveArray(t, end)
		} else {
			s.resize(t, end, len(t.nodes))
		}
	}
	for i, v := range values {
		t.setArray(first+i, v)
	}
}

// Fill makes t a new sequence of copies of texts. It lets a host reuse a table
// that no script can still refer to.
func (s *State) Fill(t *Table, texts [][]byte) {
	const maxKept = 256
	array := t.array
	if cap(array) > maxKept {
		array = nil
	} else if len(array) > len(texts) {
		clear(array[len(texts):])
	}
	*t = Table{array: array}
	s.reserveArray(t, len(texts))
	t.array = t.array[:len(texts)]
	for i, text := range texts {
		t.array[i] = s.NewBytes(text)
	}
}

// Freeze makes t read-only, with its metatable and every table in it. Code
// compiled afterwards has their contents built in as constants.
func (s *State) Freeze(t *Table) {
	if t == nil || t.frozen {
		return
	}
	t.frozen = true
	s.Freeze(t.meta)
	for _, v := range t.All {
		s.Freeze(v.Table())
	}
}

// Pin sets a field of a frozen table and leaves v writable. Code that is
// already compiled may keep seeing the field's earlier value.
func (s *State) Pin(t *Table, name string, v Value) { s.store(t, String(name), v) }

// Move copies t[first] to t[last] one place up or down, as by is 1 or -1.
func (s *State) Move(t *Table, first, last, by int) {
	if first > last {
		return
	}
	// The value at the leading end goes first, since it may grow the table.
	leading := first
	if by > 0 {
		leading = last
	}
	s.SetAt(t, leading+by, t.At(leading))
	if !t.holes && first >= 1 && first+by >= 1 && last <= len(t.array) && last+by <= len(t.array) {
		s.Work((last - first) / 8)
		if by > 0 {
			copy(t.array[first:], t.array[first-1:last-1])
		} else {
			copy(t.array[first-1:], t.array[first:last])
		}
		return
	}
	for i := leading - by; first <= i && i <= last; i -= by {
		s.Work(1)
		s.SetAt(t, i+by, t.At(i))
	}
}
