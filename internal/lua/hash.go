package lua

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// Small tables place their keys as the reference implementation does, because
// the order shows in pairs and in encoded JSON. That hash is easy to flood, so
// large tables use a seeded one, and so do long strings, on which it is slow.
const (
	maxOrderedNodes  = 256
	maxOrderedLength = 256
)

var hashSeed = maphash.MakeSeed()

// node is a slot of a table's hash part, which chains colliding keys through
// its own free slots. A removed key stays, with a nil value, until a rehash.
type node struct {
	key, value Value
	hash       uint32
	next       int32 // the index of the next node in the chain plus one, or 0
}

// Name is a string key with its hash worked out beforehand.
type Name struct {
	key  Value
	hash uint32
}

// NewName prepares a constant string for use as a key.
func NewName(s string) Name { return Name{String(s), hashString(s)} }

// Value returns the name as a string value.
func (n Name) Value() Value { return n.key }

func hashString(s string) uint32 {
	if len(s) > maxOrderedLength {
		return uint32(maphash.String(hashSeed, s))
	}
	h := uint32(len(s))
	for i := len(s) - 1; i >= 0; i-- {
		h ^= h<<5 + h>>2 + uint32(s[i])
	}
	return h
}

// hashKey hashes a key for a hash part of size nodes. Only the hash of a
// string in a small table holds for other sizes.
func hashKey(key Value, size int) uint32 {
	switch {
	case key.IsString() && size <= maxOrderedNodes:
		return hashString(key.str())
	case key.IsString():
		return uint32(maphash.String(hashSeed, key.str()))
	case key.IsNumber() && size <= maxOrderedNodes:
		return (uint32(key.n) + uint32(key.n>>32)) % uint32((size-1)|1)
	case key.IsNumber():
		return uint32(maphash.Comparable(hashSeed, key.n))
	case key.n == tagFalse || key.n == tagTrue:
		return uint32(key.n - tagFalse)
	}
	return uint32(maphash.Comparable(hashSeed, key.address()))
}

// canonical makes -0 the same key as 0.
func canonical(key Value) Value {
	if key.n == 1<<63 {
		key.n = 0
	}
	return key
}

// lookup returns the index of the node that holds key, or -1.
func (t *Table) lookup(key Value) int {
	if len(t.nodes) == 0 {
		return -1
	}
	key = canonical(key)
	return t.probe(key, hashKey(key, len(t.nodes)))
}

func (t *Table) probe(key Value, hash uint32) int {
	i := int(hash) & (len(t.nodes) - 1)
	for uint(i) < uint(len(t.nodes)) {
		n := &t.nodes[i]
		if n.hash == hash && n.key.n == key.n && (n.key.p == key.p || key.IsString() && n.key.str() == key.str()) {
			return i
		}
		i = int(n.next) - 1
	}
	return -1
}

// candidate and holds are the part of a lookup that is small enough to inline.
// They find a string if the table has that very copy of it.
func (t *Table) candidate(hash int32) *node {
	nodes := t.nodes
	for i := int(hash) & (len(nodes) - 1); uint(i) < uint(len(nodes)); i = int(nodes[i].next) - 1 {
		if nodes[i].hash == uint32(hash) {
			return &nodes[i]
		}
	}
	return nil
}

func (n *node) holds(key Value) bool { return n != nil && n.key == key && !n.value.IsNil() }

// hints remembers, by its address, the hash under which a key was last found.
// Strings carry no hash, so this is what spares hashing one at each use. A
// stale hint only makes Table.candidate miss.
type hints [1 << 12]int32

func (h *hints) of(key Value) *int32 {
	address := key.address()
	return &h[(address^address>>12)%uintptr(len(h))]
}

// hash is hashKey for a key that the script has computed, and may use again.
func (s *State) hash(t *Table, key Value) uint32 {
	s.work -= len(key.Str()) / bytesPerWork
	hash := hashKey(key, len(t.nodes))
	*s.hints.of(key) = int32(hash)
	return hash
}

// Field returns t[name] without metamethods.
func (t *Table) Field(name Name) Value {
	if len(t.nodes) > maxOrderedNodes {
		return t.hashed(name.key)
	}
	if i := t.probe(name.key, name.hash); i >= 0 {
		return t.nodes[i].value
	}
	return Value{}
}

func (t *Table) hashed(key Value) Value {
	if i := t.lookup(key); i >= 0 {
		return t.nodes[i].value
	}
	return Value{}
}

// insert adds a key that is absent, and reports whether there was room.
func (t *Table) insert(key, value Value, hash uint32) bool {
	nodes, mask := t.nodes, len(t.nodes)-1
	if len(nodes) == 0 {
		return false
	}
	home := int(hash) & mask
	target := &nodes[home]
	if !target.value.IsNil() {
		spare := int(t.unscanned) - 1
		for spare >= 0 && !nodes[spare].key.IsNil() {
			spare--
		}
		if spare < 0 {
			return false
		}
		t.unscanned = int32(spare)
		if i := int(target.hash) & mask; i == home {
			nodes[spare].next, target.next = target.next, int32(spare+1)
			target = &nodes[spare]
		} else {
			// The occupant belongs to another chain, so it is the one to move.
			for int(nodes[i].next) != home+1 {
				i = int(nodes[i].next) - 1
			}
			nodes[i].next = int32(spare + 1)
			nodes[spare] = *target
			target.next = 0
		}
	}
	target.key, target.value, target.hash = key, value, hash
	return true
}

// ceilPow2 returns the least power of two that is at least n, or 0 for 0.
func ceilPow2(n int) int {
	if n == 0 {
		return 0
	}
	return 1 << bits.Len(uint(n-1))
}

// rehash makes room for one more key. The array part becomes the largest
// power of two that would be more than half full.
func (s *State) rehash(t *Table, extra Value) {
	const maxArrayBits = 30
	var indexes [maxArrayBits + 1]int // counts of the keys in (2^(i-1), 2^i]
	total := 0
	count := func(key Value) {
		total++
		if i, ok := arrayIndex(key); ok && i < 1<<maxArrayBits {
			indexes[bits.Len(i)]++
		}
	}
	count(extra)
	for i := range t.nodes {
		if n := &t.nodes[i]; !n.value.IsNil() {
			count(n.key)
		}
	}
	if t.holes {
		s.Work(len(t.array))
		for i, v := range t.array {
			if !v.IsNil() {
				count(Int(i + 1))
			}
		}
	} else {
		total += len(t.array)
		for b := 0; 1<<b>>1 < len(t.array); b++ {
			indexes[b] += min(1<<b, len(t.array)) - 1<<b>>1
		}
	}
	arraySize, inArray, sum := 0, 0, 0
	for b := 0; b <= maxArrayBits && 1<<b>>1 < total; b++ {
		if sum += indexes[b]; indexes[b] > 0 && sum > 1<<b>>1 {
			arraySize, inArray = 1<<b, sum
		}
	}
	hashed := total - inArray
	if hashed > maxOrderedNodes {
		hashed += hashed / 8 // or a full table would rehash on every removal and insertion
	}
	s.resize(t, arraySize, ceilPow2(hashed))
}

func (s *State) resize(t *Table, arraySize, nodeCount int) {
	s.Charge(nodeCount * nodeBytes)
	s.reserveArray(t, arraySize)
	oldNodes, oldArray := t.nodes, t.array
	t.nodes, t.unscanned = s.newNodes(nodeCount), int32(nodeCount)
	if arraySize < len(oldArray) {
		t.array = append([]Value(nil), oldArray[:arraySize]...)
		s.reserveArray(t, arraySize)
		for i := arraySize; i < len(oldArray); i++ {
			if v := oldArray[i]; !v.IsNil() {
				t.insert(Int(i+1), v, hashKey(Int(i+1), nodeCount))
			}
		}
	}
	sameHash := len(oldNodes) > maxOrderedNodes == (nodeCount > maxOrderedNodes)
	for _, n := range slices.Backward(oldNodes) {
		switch index, ok := arrayIndex(n.key); {
		case n.value.IsNil():
		case ok && index < uint(arraySize):
			t.setArray(int(index), n.value)
		case sameHash && n.key.IsString():
			t.insert(n.key, n.value, n.hash)
		default:
			t.insert(n.key, n.value, hashKey(n.key, nodeCount))
		}
	}
	if t.holes && arraySize > len(oldArray) {
		t.findHoles()
	}
	if len(oldNodes) < len(s.spareNodes) && !t.hasRoom {
		clear(oldNodes)
		s.spareNodes[len(oldNodes)] = oldNodes
	}
}

// newNodes reuses the small hash parts that a growing table leaves behind.
func (s *State) newNodes(count int) (nodes []node) {
	if count < len(s.spareNodes) && s.spareNodes[count] != nil {
		nodes, s.spareNodes[count] = s.spareNodes[count], nil
		return nodes
	}
	return make([]node, count)
}
