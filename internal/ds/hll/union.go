package hll

// A Union gathers the registers of several sketches. The zero value is empty.
type Union struct {
	registers [registerCount]uint8
	dense     bool // one of the sketches was
}

// Merge adds the elements counted in s. After an error u is of no use.
func (u *Union) Merge(s []byte) error {
	if Dense(s) {
		u.dense = true
		mergeDense(&u.registers, s)
		return nil
	}
	return walkSparse(s, func(index int, r run) {
		for i := index; i < index+r.length; i++ {
			u.registers[i] = max(u.registers[i], r.rank)
		}
	})
}

// Count estimates how many distinct elements the sketches hold.
func (u *Union) Count() uint64 {
	// Most registers hold one of a few ranks. Separate tallies keep each
	// increment from waiting for the one before.
	var tallies [4][256]int32
	for i := 0; i < registerCount; i += 4 {
		r := u.registers[i : i+4 : i+4]
		tallies[0][r[0]]++
		tallies[1][r[1]]++
		tallies[2][r[2]]++
		tallies[3][r[3]]++
	}
	var h histogram
	for rank := range h {
		h[rank] = int(tallies[0][rank] + tallies[1][rank] + tallies[2][rank] + tallies[3][rank])
	}
	return h.estimate()
}

// Encode returns the union as a sketch to replace old, if there is one, whose
// header it keeps. It is sparse if every source was and it fits maxSparseBytes.
func (u *Union) Encode(old []byte, maxSparseBytes int) []byte {
	s := New()[:headerBytes]
	copy(s, old)
	if !u.dense {
		if s, ok := appendSparse(s, &u.registers, max(maxSparseBytes, len(old))); ok {
			return s
		}
	}
	return encodeDense(s, &u.registers)
}
