package engine

import (
	"maps"
	"slices"
)

// commit ends a transaction, and lets the rest of the server hear of it.
func (e *Engine) commit() {
	e.tx.Commit((*observer)(e))
	e.tracking.flushed = false
	if len(e.monitored) > 0 {
		e.feedMonitors()
	}
	if len(e.tracking.keys) > 0 {
		e.boundTracking()
	}
}

// noteInterest tells the keyspace whether anyone needs to hear of changed keys.
func (e *Engine) noteInterest() {
	e.tx.Interest.Changes = e.watchers.len+e.blocking.keys.len+e.tracking.clients > 0
}

// observer is the engine as a [keyspace.Observer].
type observer Engine

func (o *observer) Changed(db int, key []byte) {
	e := (*Engine)(o)
	spoil(e.watchers.get(db, key))
	e.invalidate(key)
	o.Ready(db, key)
}

func (o *observer) Ready(db int, key []byte) { o.blocking.signal(o.blocking.keys.get(db, key)) }

func (o *observer) AllReady(db int, name []byte) {
	if key := o.blocking.keys.get(db, name); key != nil {
		key.tryAll = true
		o.blocking.signal(key)
	}
}

func (o *observer) Replaced(db int, affected func(key []byte) bool) {
	for key, watchers := range o.watchers.in(db) {
		if affected([]byte(key)) {
			spoil(watchers)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(o.blocking.keys.in(db))) {
		o.Ready(db, []byte(key))
	}
	(*Engine)(o).invalidateAll()
}
