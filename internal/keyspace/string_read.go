package keyspace

// ReadString is String for a command that writes but also reads for its
// client, as GETSET does: the lookup counts as a hit or a miss.
func (tx *Tx) ReadString(key []byte) ([]byte, error) {
	write := tx.Mode.Write
	tx.Mode.Write = false
	text, err := tx.String(key)
	tx.Mode.Write = write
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
