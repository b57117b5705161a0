package sort

import (
	"bytes"

	"github.com/millrace-mq/millrace/internal/keyspace"
)

// A pattern names a value for each element: "#" is the element itself,
// "a*b" the string at the key with the element for the star, and "a*b->f" a
// field of the hash there. With no star it names nothing.
type pattern struct {
	itself, starred bool
	key             []byte // the prefix, with room for the rest
	suffix          []byte
	field           []byte // nil for a string
}

func parsePattern(text []byte) pattern {
	prefix, suffix, starred := bytes.Cut(text, []byte("*"))
	p := pattern{itself: string(text) == "#", starred: starred, suffix: suffix}
	if starred {
		const usualElementBytes = 64
		p.key = append(make([]byte, 0, len(text)+usualElementBytes), prefix...)
	}
	if suffix, field, _ := bytes.Cut(suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, field
	}
	return p
}

// lookup returns a view of element's value, valid until the next lookup. A key
// of another type counts as missing.
func (p *pattern) lookup(tx *keyspace.Tx, element []byte) (value []byte, ok bool) {
	if p.itself {
		return element, true
	}
	if !p.starred {
		return nil, false
	}
	key := append(append(p.key, element...), p.suffix...)
	if p.field == nil {
		value, _ = tx.ReadString(key)
		return value, value != nil
	}
	var hash keyspace.Hash
	tx.AsReader(func() { hash, _ = tx.Hash(key, p.field) })
	field, ok := hash.Get(p.field)
	return field.Value, ok
}
