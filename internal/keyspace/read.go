package keyspace

// AsReader runs lookups that a command which writes makes only to read, such as
// those of its sources. They count as hits and misses, and leave the keys out of
// the next checkpoint, so what they return must not be changed.
func (tx *Tx) AsReader(lookups func()) {
	write := tx.Mode.Write
	tx.Mode.Write = false
	lookups()
	tx.Mode.Write = write
}

// ReadString is String under AsReader.
func (tx *Tx) ReadString(key []byte) (text []byte, err error) {
	tx.AsReader(func() { text, err = tx.String(key) })
	return text, err
}

// HoldString is ReadString for a command that reads several keys before it
// writes. The result outlives other lookups, which may rearrange the table.
func (tx *Tx) HoldString(key []byte) ([]byte, error) {
	text, err := tx.ReadString(key)
	if 0 < len(text) && len(text) <= shortStringBytes {
		text = tx.keep(text)
	}
	return text, err
}
