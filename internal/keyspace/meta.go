package keyspace

import (
	"bytes"
	"slices"
)

// Metadata is what the server keeps beside its clients' keys, such as loaded
// scripts. It is a database of strings that no client can select or flush, so
// it is logged, checkpointed and undone like the rest.
const metaDB = -1

// Meta returns a view of the metadata under name, or nil.
func (tx *Tx) Meta(name string) []byte {
	r, _ := tx.dbs[metaDB+1].keys.Get([]byte(name))
	return textOf(&r)
}

// SetMeta stores data under name.
func (tx *Tx) SetMeta(name string, data []byte) {
	defer tx.Select(tx.DB())
	tx.Select(metaDB)
	tx.SetString([]byte(name), data, 0)
}

// DeleteMeta removes the metadata under name, and reports whether there was any.
func (tx *Tx) DeleteMeta(name string) bool {
	defer tx.Select(tx.DB())
	tx.Select(metaDB)
	return tx.Delete([]byte(name))
}

// MetaNames returns the names that start with prefix, in order.
func (tx *Tx) MetaNames(prefix string) (names []string) {
	for r := range tx.dbs[metaDB+1].keys.All() {
		if bytes.HasPrefix(r.Key, []byte(prefix)) {
			names = append(names, string(r.Key))
		}
	}
	slices.Sort(names)
	return names
}

// MetaVacated marks a log whose data has moved to files in Redis's formats.
const MetaVacated = "vacated"

// Vacated reports whether the data bears that mark.
func (tx *Tx) Vacated() bool { return tx.Meta(MetaVacated) != nil }
