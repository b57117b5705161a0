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
