package keyspace

// usage is what eviction ranks a key by, in 24 bits. Under an LFU policy it is
// 16 bits of minutes and a logarithmic count of uses; otherwise it is the
// second of the last use.
type usage uint32

const (
	usageMask = 1<<24 - 1
	// newKeyCount keeps a new key from being the first to go.
	newKeyCount = 5
	// countFactor makes the count reach 255 after about a million uses.
	countFactor = 10
)

func usageOf(header []byte) usage {
	return usage(header[2]) | usage(header[3])<<8 | usage(header[4])<<16
}

func (u usage) store(header []byte) {
	header[2], header[3], header[4] = byte(u), byte(u>>8), byte(u>>16)
}

func (tx *Tx) countsUses() bool { return tx.Config.MaxMemoryPolicy.By("lfu") }

func (tx *Tx) idleSeconds(u usage) int64 { return int64((usage(tx.nowSeconds) - u) & usageMask) }

// frequency returns u's count, less one for each idle minute.
func (tx *Tx) frequency(u usage) int {
	return max(0, int(byte(u))-int(uint16(tx.nowSeconds/60)-uint16(u>>8)))
}

func (tx *Tx) counted(count int) usage { return usage(tx.nowSeconds/60)<<8&usageMask | usage(count) }

// used returns u after one more use.
func (tx *Tx) used(u usage) usage {
	if !tx.countsUses() {
		return usage(tx.nowSeconds) & usageMask
	}
	count := tx.frequency(u)
	if count < 255 && tx.Rand.IntN(max(0, count-newKeyCount)*countFactor+1) == 0 {
		count++
	}
	return tx.counted(count)
}

func (tx *Tx) usageAfterWrite(old *record) usage {
	if old.Value != nil {
		return tx.used(usageOf(old.Value))
	}
	if tx.countsUses() {
		return tx.counted(newKeyCount)
	}
	return tx.used(0)
}

// touch counts a use of key, and keeps r a view of its record.
func (tx *Tx) touch(key []byte, r *record) {
	old := usageOf(r.Value)
	if u := tx.used(old); u != old && !tx.Mode.NoTouch && (tx.Mode.Write || !tx.Config.MaxMemoryPolicy.By("lrm")) {
		tx.setUsage(key, r, u)
	}
}

// setUsage is not logged or undone: usage only guides eviction.
func (tx *Tx) setUsage(key []byte, r *record, u usage) {
	r.Value, _ = tx.db.keys.Put(key, len(r.Value), r.DeadlineMs, r.Ref)
	u.store(r.Value)
}

// Touch counts a use of key, even for a client in NO-TOUCH mode, and reports
// whether it exists.
func (tx *Tx) Touch(key []byte) bool {
	r := tx.inspect(key)
	if r.Value != nil {
		tx.setUsage(key, &r, tx.used(usageOf(r.Value)))
	}
	return r.Value != nil
}

// SetUsage gives key an idle time or a frequency, whichever the eviction
// policy ranks by, unless that one is negative.
func (tx *Tx) SetUsage(key []byte, idleSeconds int64, frequency int) {
	switch r := tx.peek(key); {
	case r.Value == nil:
	case tx.countsUses() && frequency >= 0:
		tx.setUsage(key, &r, tx.counted(min(frequency, 255)))
	case !tx.countsUses() && idleSeconds >= 0:
		tx.setUsage(key, &r, (usage(tx.nowSeconds)-usage(min(idleSeconds, usageMask)))&usageMask)
	}
}
