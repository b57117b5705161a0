package keyspace

import (
	"math"

	"github.com/millrace-mq/millrace/internal/config"
)

// expiryTickMs groups the removal of expired keys. No client can see a key in
// the meantime, since lookups check the deadline.
const expiryTickMs = 16

// expiryDue returns when a key with this deadline is to be removed.
func expiryDue(deadlineMs int64) int64 {
	if deadlineMs == 0 || deadlineMs > math.MaxInt64-expiryTickMs {
		return 0
	}
	return max(1, deadlineMs/expiryTickMs*expiryTickMs+expiryTickMs)
}

func (tx *Tx) dueBy(ms int64) {
	if ms != 0 && (tx.nextDueMs == 0 || ms < tx.nextDueMs) {
		tx.nextDueMs = ms
	}
}

// NextDueMs returns a Unix time before which RunTimers has nothing to do, or 0
// if it never will.
func (tx *Tx) NextDueMs() int64 { return tx.nextDueMs }

// arm has the [timed] value at key rung no later than dueMs; 0 does nothing.
// An alarm may ring early and find nothing to do, so it needs no undo.
func (tx *Tx) arm(key []byte, dueMs int64) {
	if dueMs == 0 {
		return
	}
	if alarm, armed := tx.db.alarms.Get(key); !armed || dueMs < alarm.DeadlineMs {
		tx.db.alarms.Put(key, 0, dueMs, struct{}{})
	}
	tx.dueBy(dueMs)
}

// RestartTimers leaves the values' timers as loading a checkpoint would. Replay
// does not keep up those that have rung.
func (tx *Tx) RestartTimers() {
	defer tx.Select(tx.DB())
	for db := range tx.Databases() {
		tx.Select(db)
		for r := range tx.db.keys.All() {
			if v, ok := r.Ref.(*streamValue); ok {
				v.timers = streamTimers{}
			}
			tx.settle(r.Key, r.Ref)
		}
	}
}

func (tx *Tx) expire(key []byte) {
	if tx.Mode.Paused {
		return
	}
	r, _ := tx.db.keys.Get(key)
	tx.delete(key, &r)
	tx.Stats.ExpiredKeys++
	tx.Notify(config.EventExpired, "expired", key)
}

// RunTimers removes up to limit expired keys and rings up to limit alarms in
// each database.
func (tx *Tx) RunTimers(limit int) {
	tx.Mode, tx.nextDueMs = Mode{Write: true, NoTouch: true}, 0
	for db := range tx.Databases() {
		tx.Select(db)
		keys, alarms := &tx.db.keys, &tx.db.alarms
		if tx.isExpired(keys.NextDeadline()) {
			for _, key := range keys.Expired(tx.nowMs-1, limit) {
				tx.expire(key)
			}
		}
		if due := alarms.NextDeadline(); due != 0 && due <= tx.nowMs {
			for _, key := range alarms.Expired(tx.nowMs, limit) {
				alarms.Delete(key)
				if r := tx.peek(key); r.Ref != nil {
					if t, ok := own(tx, key, r.Ref).(timed); ok {
						t.ring(tx, key)
					}
				}
				tx.EndCommand()
			}
		}
		if next := keys.NextDeadline(); tx.isExpired(next) {
			tx.dueBy(tx.nowMs)
		} else {
			tx.dueBy(expiryDue(next))
		}
		tx.dueBy(alarms.NextDeadline())
	}
}
