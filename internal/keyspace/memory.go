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
		h.home, h.measuredBytes = nil, 0
	}
	if v != nil {
		h := v.header()
		h.home = tx.db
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
		}
	}
	tx.unmeasured = emptied(tx.unmeasured)
}

// Bytes returns the memory that keys and values hold.
func (tx *Tx) Bytes() (total int64) {
	tx.measure()
	for _, db := range tx.dbs {
		total += int64(db.keys.Bytes()) + db.valueBytes
	}
	return total
}
