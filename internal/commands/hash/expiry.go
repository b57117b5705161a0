package hash

import (
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// What the commands of expiry reply for one field.
const (
	fieldMissing    = -2
	fieldPersistent = -1
	fieldSkipped    = 0
	fieldChanged    = 1
	fieldDeleted    = 2
)

// A change gives fields one deadline, and notifies of it.
type change struct {
	event
	deadlineMs int64 // 0 to clear it
	outcome    int64
}

func persisting() change { return change{event: event{name: "hpersist"}, outcome: fieldChanged} }

// expiring deletes fields at once if their deadline is not ahead.
func expiring(tx *keyspace.Tx, deadlineMs int64) change {
	if deadlineMs <= tx.NowMs() {
		return change{event: event{name: "hdel"}, outcome: fieldDeleted}
	}
	return change{event{name: "hexpire"}, deadlineMs, fieldChanged}
}

func (c *change) apply(tx *keyspace.Tx, h *keyspace.Hash, field []byte) int64 {
	switch f, exists := h.Get(field); {
	case !exists:
		return fieldMissing
	case c.outcome == fieldDeleted:
		tx.DeleteField(h, field)
	case c.deadlineMs == 0 && f.DeadlineMs == 0:
		return fieldPersistent
	default:
		tx.SetFieldDeadline(h, field, c.deadlineMs)
	}
	c.add(tx, field)
	return c.outcome
}

// expire is HEXPIRE for times in u.
func (u unit) expire(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	o, err := parseExpire(tx, args, u)
	h, err := open(tx, args[1], o.fields, err)
	if err != nil {
		return err
	}
	c := expiring(tx, o.deadlineMs)
	w.Array(len(o.fields))
	for _, field := range o.fields {
		if f, exists := h.Get(field); exists && !o.condition.allows(f.DeadlineMs, o.deadlineMs) {
			w.Int(fieldSkipped)
		} else {
			w.Int(c.apply(tx, &h, field))
		}
	}
	c.send(tx, args[1])
	return nil
}

// allows compares deadlines, taking none as later than any.
func (c condition) allows(oldMs, newMs int64) bool {
	switch c {
	case ifNone:
		return oldMs == 0
	case ifAny:
		return oldMs != 0
	case ifLater:
		return oldMs != 0 && newMs > oldMs
	case ifEarlier:
		return oldMs == 0 || newMs < oldMs
	default:
		return true
	}
}

func hpersist(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	h, fields, err := openFields(tx, args)
	if err != nil {
		return err
	}
	c := persisting()
	w.Array(len(fields))
	for _, field := range fields {
		w.Int(c.apply(tx, &h, field))
	}
	c.send(tx, args[1])
	return nil
}

// report is HTTL for times in u.
func (u unit) report(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	h, fields, err := openFields(tx, args)
	if err != nil {
		return err
	}
	w.Array(len(fields))
	for _, field := range fields {
		switch f, exists := h.Get(field); {
		case !exists:
			w.Int(fieldMissing)
		case f.DeadlineMs == 0:
			w.Int(fieldPersistent)
		default:
			w.Int((f.DeadlineMs - u.originMs(tx) + u.ms() - 1) / u.ms())
		}
	}
	return nil
}

func hgetex(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	o, err := parseEx(tx, args, false)
	h, err := open(tx, args[1], o.fields, err)
	if err != nil {
		return err
	}
	c := persisting()
	if o.expires {
		c = expiring(tx, o.deadlineMs)
	}
	w.Array(len(o.fields))
	for _, field := range o.fields {
		if replyValue(w, h, field); o.expires || o.persist {
			c.apply(tx, &h, field)
		}
	}
	c.send(tx, args[1])
	return nil
}

func hsetex(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	o, err := parseEx(tx, args, true)
	if err != nil {
		return err
	}
	key, pairs := args[1], o.fields
	h, err := tx.HashForPairs(key, pairs)
	if err != nil {
		return err
	}
	for i := 0; i < len(pairs) && o.condition != always; i += 2 {
		if h.Has(pairs[i]) != (o.condition == ifAny) {
			w.Flag(false)
			return nil
		}
	}
	w.Flag(true)

	c := expiring(tx, o.deadlineMs)
	deadlineMs := c.deadlineMs
	if o.keep {
		deadlineMs = keyspace.KeepDeadline
	}
	tx.SetFields(&h, deadlineMs, pairs...)
	notifyPairs(tx, "hset", key, pairs)
	if !o.expires {
		return nil
	}
	for i := 0; i < len(pairs) && c.outcome == fieldDeleted; i += 2 {
		tx.DeleteField(&h, pairs[i])
	}
	notifyPairs(tx, c.name, key, pairs)
	return nil
}
