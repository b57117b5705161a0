package keyspace

import "github.com/millrace-mq/millrace/internal/config"

// expiryBatchFields bounds what one alarm removes, and one notification names.
const expiryBatchFields = 128

// SetFieldDeadline makes a field expire after a Unix time, or never for 0. It
// reports whether the field exists.
func (tx *Tx) SetFieldDeadline(h *Hash, field []byte, deadlineMs int64) bool {
	old, exists := h.Get(field)
	if !exists {
		return false
	}
	if h.v == nil {
		tx.unpack(h, nil)
	}
	if tx.undoable() {
		v, name, was := h.v, tx.keep(field), old.DeadlineMs
		tx.rememberAlarm(h, was)
		tx.onUndo(func() { v.fields.SetDeadline(name, was) })
	}
	tx.change(opHashDeadline, h.key).Bytes(field).Int(deadlineMs)
	h.v.fields.SetDeadline(field, deadlineMs)
	tx.arm(h.key, expiryDue(deadlineMs))
	return true
}

// rememberAlarm arranges for undo to arm h for a deadline that it puts back. A
// dropped key comes back before its fields do, so arrive cannot see them.
func (tx *Tx) rememberAlarm(h *Hash, deadlineMs int64) {
	if deadlineMs == 0 {
		return
	}
	db, key := tx.DB(), tx.keep(h.key)
	tx.onUndo(func() {
		tx.Select(db)
		tx.arm(key, expiryDue(deadlineMs))
	})
}

func (v *hashValue) arrive(tx *Tx, key []byte) { tx.arm(key, expiryDue(v.fields.NextDeadline())) }

func (v *hashValue) ring(tx *Tx, key []byte) {
	tx.expireFields(&Hash{key: key, v: v}, v.fields.Expired(tx.nowMs-1, expiryBatchFields))
	v.arrive(tx, key)
}

// expireOnAccess takes the expired fields out of h: those at every step of
// only, or all of them if that is empty.
func (tx *Tx) expireOnAccess(h *Hash, only [][]byte, step int) {
	var expired [][]byte
	for i := 0; i < len(only); i += step {
		if f, _ := h.Get(only[i]); tx.isExpired(f.DeadlineMs) {
			expired = append(expired, only[i])
		}
	}
	if len(only) > 0 && len(expired) == 0 {
		return
	}
	if tx.Mode.Paused {
		h.v = h.v.clone().(*hashValue) // for this command alone
	} else {
		h.v = own(tx, h.key, h.v)
	}
	tx.expireFields(h, expired)
	for len(only) == 0 && h.v != nil && tx.isExpired(h.v.fields.NextDeadline()) {
		tx.expireFields(h, h.v.fields.Expired(tx.nowMs-1, expiryBatchFields))
	}
}

func (tx *Tx) expireFields(h *Hash, fields [][]byte) {
	removed := fields[:0]
	for _, field := range fields {
		if tx.Mode.Paused {
			h.v.fields.Delete(field)
		} else if tx.DeleteField(h, field) {
			removed = append(removed, field)
		}
	}
	if len(removed) > 0 {
		tx.Stats.ExpiredSubkeys += int64(len(removed))
		tx.Notify(config.EventHash, "hexpired", h.key, removed...)
	}
}
