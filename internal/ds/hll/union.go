package hll

// A Union gathers the registers of several sketches. The zero value is empty.
type Union struct {
	registers registers
	used      bool
	dense     bool // one of the sketches was
	// Until then, moved is how the histogram differs from an empty sketch's.
	moved histogram
}

// Merge adds the elements counted in s, which may be any string. After an
// error u is of no use.
func (u *Union) Merge(s []byte) (err error) {
	switch {
	case !Valid(s):
		return ErrInvalid
	case !Dense(s):
		err = walkSparse(s, func(index int, r run) {
			for i := range r.length {
				was := u.registers.raise(index+i, r.rank)
				u.moved[was]--
				u.moved[max(was, r.rank)]++
			}
		})
	case u.used:
		u.registers.merge(registersOf(s))
	default:
		u.registers = *registersOf(s)
	}
	u.used, u.dense = true, u.dense || Dense(s)
	return err
}

// Count estimates how many distinct elements the sketches hold.
func (u *Union) Count() uint64 {
	if u.dense {
		return u.registers.count()
	}
	h := u.moved
	h[0] += registerCount
	return h.estimate()
}

// Encode returns the union as a sketch to replace old, if there is one, whose
// header it keeps, marked stale. It is sparse if every source was and it fits
// maxSparseBytes. A dense one is built in what room returns, which may be old.
func (u *Union) Encode(old []byte, maxSparseBytes int, room func(length int) []byte) []byte {
	header := New()[:headerBytes]
	copy(header, old)
	header[staleAt] |= staleBit
	if !u.dense {
		if s, ok := appendSparse(header, &u.registers, max(maxSparseBytes, len(old))); ok {
			return s
		}
	}
	s := room(DenseBytes)
	copy(s, header)
	s[encodingAt], *registersOf(s) = dense, u.registers
	return s
}
