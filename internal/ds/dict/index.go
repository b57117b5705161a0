package dict

const (
	tagBits  = 16
	tagCount = 1 << tagBits
	slotSize = 4
)

// A slot holds a tag and a record's offset plus one, so that zero is empty.
type slot uint32

func newSlot(tag uint32, offset int) slot { return slot(tag<<16 | uint32(offset+1)) }

func (s slot) tag() uint32 { return uint32(s >> 16) }
func (s slot) offset() int { return int(uint16(s)) - 1 }

// An index is a table of slots with linear probing, at most three quarters
// full. A slot's home follows from its tag alone and rises with it, so resizing
// and deleting read no keys, and a range of tags is a run of slots.
type index []slot

// newIndex returns an index that the given number of entries will half fill.
func newIndex(entries int) index { return make(index, max(2*entries, 16)) }

func (x index) home(tag uint32) int { return int(tag) * len(x) >> tagBits }

func (x index) next(i int) int {
	if i++; i == len(x) {
		return 0
	}
	return i
}

// seek returns the first position from i on that is empty or holds tag.
func (x index) seek(i int, tag uint32) int {
	for x[i] != 0 && x[i].tag() != tag {
		i = x.next(i)
	}
	return i
}

func (x index) insert(s slot) {
	i := x.home(s.tag())
	for x[i] != 0 {
		i = x.next(i)
	}
	x[i] = s
}

// remove empties a position, and moves back the slots that had probed past it.
func (x index) remove(hole int) {
	for i := x.next(hole); x[i] != 0; i = x.next(i) {
		// As unsigned numbers, these differences compare like distances round the table.
		if uint(i-x.home(x[i].tag())) >= uint(i-hole) {
			x[hole], hole = x[i], i
		}
	}
	x[hole] = 0
}

func (x index) resized(entries int) index {
	resized := newIndex(entries)
	for _, s := range x {
		if s != 0 {
			resized.insert(s)
		}
	}
	return resized
}
