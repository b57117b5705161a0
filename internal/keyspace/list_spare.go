package keyspace

import "github.com/zeebo/xxh3"

// spareList keeps a few lists that have just been emptied. A queue whose
// consumers keep up is deleted and created all the time, and would otherwise
// grow its pages anew each time. A list is reused only under its old name, so
// that a busy queue's pages do not end up under an idle key.
type spareList [32]struct {
	keyHash uint64
	v       *listValue
}

// keep offers v, which is empty and has left key.
func (s *spareList) keep(key []byte, v *listValue) {
	const maxBytes = 160 << 10
	if hash := xxh3.Hash(key); v.OpenBytes() <= maxBytes {
		slot := &s[hash%uint64(len(s))]
		slot.keyHash, slot.v = hash, v
	}
}

// take returns the empty list that was last at key, or nil.
func (s *spareList) take(key []byte) *listValue {
	hash := xxh3.Hash(key)
	slot := &s[hash%uint64(len(s))]
	if slot.keyHash != hash {
		return nil
	}
	v := slot.v
	slot.v = nil
	return v
}

// withdraw forgets v, which a rollback has put back under its key.
func (s *spareList) withdraw(v *listValue) {
	for i := range s {
		if s[i].v == v {
			s[i].v = nil
		}
	}
}
