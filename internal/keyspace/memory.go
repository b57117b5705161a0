package keyspace

// Each database sums what its values hold, so that maxmemory can be checked
// before every write. A value that may have changed is measured again when the
// sum is next needed, or when maxUnmeasured are waiting for that.
const maxUnmeasured = 256

// account notes that v takes the place of old in the selected database. Either
// may be nil.
func (tx *Tx) account(old, v value) {
	if old != nil {
		h := old.header()
		tx.db.valueBytes -= h.measuredBytes
		tx.db.sealedBytes -= h.measuredSealed
		h.home, h.measuredBytes, h.measuredSealed = nil, 0, 0
		if h.retired = old != v && tx.undoable(); h.retired {
			tx.retiredBytes += int64(old.bytes())
		}
	}
	if v != nil {
		h := v.header()
		if h.home = tx.db; h.retired {
			h.retired, tx.retiredBytes = false, max(0, tx.retiredBytes-int64(v.bytes()))
		}
		tx.mayResize(h, v)
	}
}

func (tx *Tx) mayResize(h *object, v value) {
	if !h.unmeasured {
		h.unmeasured, tx.unmeasured = true, append(tx.unmeasured, v)
	}
}

func (tx *Tx) measure() {
	for _, v := range tx.unmeasured {
		h := v.header()
		if h.unmeasured = false; h.home != nil {
			bytes := int64(v.bytes())
			h.home.valueBytes += bytes - h.measuredBytes
			h.measuredBytes = bytes
			if c, ok := v.(chunked); ok {
				sealed := c.sealedBytes()
				h.home.sealedBytes += sealed - h.measuredSealed
				h.measuredSealed = sealed
			}
		}
	}
	tx.unmeasured = emptied(tx.unmeasured)
}

// Size is how much data there is.
type Size struct {
	// Resident is what keys and values hold apart from sealed chunks.
	Resident int64
	// Sealed is the size of the chunks, in memory or not.
	Sealed int64
	// Derived is how much has ever been read to work out results that are not
	// in the log, and that a replay would read again.
	Derived int64
}

// Size measures the keyspace.
func (tx *Tx) Size() (s Size) {
	tx.measure()
	for _, db := range tx.dbs {
		s.Resident += int64(db.keys.Bytes()) + db.valueBytes
		s.Sealed += db.sealedBytes
	}
	s.Derived = tx.derivation.bytes
	tx.chunks.crowded = tx.chunks.cache != nil && s.Resident > tx.Config.ChunkCacheBytes/8
	return s
}

// Bytes estimates the memory that keys, values and chunks hold.
func (tx *Tx) Bytes() int64 {
	s := tx.Size()
	if cache := tx.chunks.cache; cache != nil {
		stats := cache.Stats()
		s.Sealed = min(s.Sealed, stats.CachedBytes+stats.UnspilledBytes)
	}
	return s.Resident + s.Sealed
}

// HeldBytes is the part of Bytes that only removing data can free.
func (tx *Tx) HeldBytes() int64 {
	s := tx.Size()
	if s.Resident += tx.retiredBytes; tx.chunks.cache != nil {
		return s.Resident
	}
	return s.Resident + s.Sealed
}
