package keyspace

import (
	"runtime"

	"github.com/millrace-mq/millrace/internal/ds/stream"
)

// warmBatch is how many lookups miss the cache together.
const warmBatch = 32

// Warm fetches into the processor's cache what looking keys up will need.
func (tx *Tx) Warm(keys [][]byte) { tx.db.keys.Warm(keys) }

// WarmToOpen is Warm for keys whose values will be opened too.
func (tx *Tx) WarmToOpen(keys [][]byte) {
	var batch [warmBatch]value
	for ; len(keys) > 0; keys = keys[min(len(keys), warmBatch):] {
		warmValues(tx.db.keys.WarmRefs(keys[:min(len(keys), warmBatch)], batch[:0]))
	}
}

func warmValues(values []value) {
	sum := 0
	for _, v := range values {
		sum += int(v.header().generation)
	}
	for step := range stream.WarmSteps {
		for _, v := range values {
			if s, ok := v.(*streamValue); ok {
				sum += s.data.Warm(step)
			}
		}
	}
	runtime.KeepAlive(sum)
}

// A tabled value keeps its members in a table.
type tabled interface{ warm(members [][]byte) }

func (v *setValue) warm(members [][]byte)  { v.members.Warm(members) }
func (v *hashValue) warm(members [][]byte) { v.fields.Warm(members) }
func (v *zsetValue) warm(members [][]byte) { v.set.Warm(members) }

// WarmMembers is Warm for members of the collection at key. It calls members
// only if that is large.
func (tx *Tx) WarmMembers(key []byte, members func(Kind) [][]byte) {
	const cachedBytes = 512 << 10
	r, _ := tx.db.keys.Get(key)
	if v, ok := r.Ref.(tabled); ok && r.Ref.bytes() > cachedBytes {
		v.warm(members(r.Ref.kind()))
	}
}

// opened hears of each collection that a command opens.
func (tx *Tx) opened(key []byte, members int) {
	const cachedMembers, maxKeyBytes = 10_000, 256
	if members > cachedMembers && len(key) <= maxKeyBytes {
		tx.lastLarge = append(tx.lastLarge[:0], key...)
	}
}

// LastLarge returns the key of the large collection that was opened last, which
// the next script is likely to open too.
func (tx *Tx) LastLarge() []byte { return tx.lastLarge }
