package keyspace

import (
	"bytes"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/glob"
)

// captures finds the streams of one database that capture a channel. It may
// also name streams that have gone, until it is next pruned.
type captures struct {
	byKey map[string]*capturer
	// byPrefix groups patterns by what comes before their first special byte,
	// so that a message is matched against few of them.
	byPrefix map[string][]*capturer
	// prefixLengths is sorted, and may hold lengths no longer in use.
	prefixLengths []int
	pruneAt       int
}

type capturer struct{ key, pattern []byte }

func (c *capturer) prefix() string {
	if i := bytes.IndexAny(c.pattern, `*?[\`); i >= 0 {
		return string(c.pattern[:i])
	}
	return string(c.pattern)
}

// set records the pattern of the stream at key, or none, and returns the last.
func (c *captures) set(key, pattern string) (old string) {
	if was := c.byKey[key]; was != nil {
		old = string(was.pattern)
		delete(c.byKey, key)
		prefix := was.prefix()
		c.byPrefix[prefix] = slices.DeleteFunc(c.byPrefix[prefix], func(other *capturer) bool { return other == was })
		if len(c.byPrefix[prefix]) == 0 {
			delete(c.byPrefix, prefix)
		}
	}
	if pattern == "" {
		return old
	}
	if len(c.byKey) == 0 {
		c.byKey, c.byPrefix, c.prefixLengths = map[string]*capturer{}, map[string][]*capturer{}, nil
	}
	added := &capturer{[]byte(key), []byte(pattern)}
	prefix := added.prefix()
	c.byKey[key], c.byPrefix[prefix] = added, append(c.byPrefix[prefix], added)
	if i, found := slices.BinarySearch(c.prefixLengths, len(prefix)); !found {
		c.prefixLengths = slices.Insert(c.prefixLengths, i, len(prefix))
	}
	return old
}

// CheckCapture says whether the running user may have a stream capture pattern.
func (tx *Tx) CheckCapture(pattern string) error {
	if pattern == "" || tx.Mode.Rights == nil {
		return nil
	}
	return tx.Mode.Rights.CheckPattern([]byte(pattern))
}

func (tx *Tx) setCapture(key []byte, pattern string) {
	c := &tx.db.streams.captures
	if pattern == "" && c.byKey[string(key)] == nil {
		return
	}
	if pattern != "" && len(c.byKey) >= c.pruneAt {
		for _, other := range c.byKey {
			tx.stillCaptures(other)
		}
		c.pruneAt = 2*len(c.byKey) + 16
	}
	name := string(key)
	old := c.set(name, pattern)
	// Inside a rollback, arrive gets here too; the steps that it adds are dropped.
	if tx.undoable() {
		tx.onUndo(func() { c.set(name, old) })
	}
}

// stillCaptures reports whether c's stream is there, and forgets it if not.
// A stream that undo puts back arrives anew.
func (tx *Tx) stillCaptures(c *capturer) bool {
	r, _ := tx.db.keys.Get(c.key)
	if v, ok := r.Ref.(*streamValue); ok && v.data.Settings().Capture == string(c.pattern) {
		return true
	}
	tx.db.streams.captures.set(string(c.key), "")
	return false
}

// capture is called for each PUBLISH, before the message is noted. The message
// goes to every stream that captures it, or to none.
func (tx *Tx) capture(channel, message []byte, full error) error {
	type match struct {
		db int
		*capturer
	}
	matches := make([]match, 0, 4)
	for db, d := range tx.dbs[1:] {
		c := &d.streams.captures
		for _, n := range c.prefixLengths {
			if n > len(channel) {
				break
			}
			for _, candidate := range c.byPrefix[string(channel[:n])] {
				if glob.Match(candidate.pattern, channel) {
					matches = append(matches, match{db, candidate})
				}
			}
		}
	}
	if len(matches) == 0 {
		return nil
	}
	defer tx.Select(tx.DB())
	for _, checking := range []bool{true, false} {
		for _, m := range matches {
			if tx.Select(m.db); !tx.stillCaptures(m.capturer) {
				continue
			}
			s, _ := tx.ownStream(m.key)
			if !s.Exists() { // it has expired
				continue
			}
			if full != nil {
				return full
			}
			id, err := s.NextID()
			if checking && err == nil {
				err = s.CheckRoom()
			}
			if err != nil {
				return err
			}
			if !checking {
				s.Append(id, [][]byte{[]byte("channel"), channel, []byte("message"), message})
				s.added()
			}
		}
	}
	return nil
}
