package engine

// A keyMap holds something for each of some keys, in each database.
type keyMap[V any] struct {
	dbs []map[string]V
	len int
}

func (m *keyMap[V]) in(db int) map[string]V {
	if db >= len(m.dbs) {
		return nil
	}
	return m.dbs[db]
}

func (m *keyMap[V]) get(db int, key []byte) V { return m.in(db)[string(key)] }

func (m *keyMap[V]) set(db int, key string, v V) {
	for db >= len(m.dbs) {
		m.dbs = append(m.dbs, map[string]V{})
	}
	m.len -= len(m.dbs[db])
	m.dbs[db][key] = v
	m.len += len(m.dbs[db])
}

// remove takes out a key that is there.
func (m *keyMap[V]) remove(db int, key string) {
	delete(m.dbs[db], key)
	m.len--
}
