package key

import (
	"bytes"
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const errSameKey = resp.Error("ERR source and destination objects are the same")

// A transfer takes a key's value to another name or database.
type transfer struct {
	key, toKey []byte
	toDB       int
	replace    bool
	// fromEvent is empty for a copy, which leaves the key in place.
	fromEvent, toEvent string
}

func (t *transfer) inPlace(tx *keyspace.Tx) bool {
	return t.toDB == tx.DB() && bytes.Equal(t.key, t.toKey)
}

// run reports whether the value, of the given kind, was transferred.
func (t *transfer) run(tx *keyspace.Tx, kind keyspace.Kind) (bool, error) {
	fromDB := tx.DB()
	defer tx.Select(fromDB)
	tx.Select(t.toDB)
	was := tx.Peek(t.toKey).Kind
	if kind == keyspace.KindNone || was != keyspace.KindNone && !t.replace {
		return false, nil
	}

	// Redis announces the target as new, and only at the end as overwritten.
	// So it is deleted first, and put back if the transfer is refused.
	start := tx.Save()
	tx.Delete(t.toKey)
	tx.Select(fromDB)
	apply := tx.Move
	if t.fromEvent == "" {
		apply = tx.Copy
	}
	if err := apply(t.key, t.toDB, t.toKey); err != nil {
		tx.Rollback(start)
		return false, err
	}
	tx.Release(start)

	if t.fromEvent != "" {
		tx.Notify(config.EventGeneric, t.fromEvent, t.key)
	}
	tx.Select(t.toDB)
	tx.Notify(config.EventGeneric, t.toEvent, t.toKey)
	if was != keyspace.KindNone {
		tx.Notify(config.EventOverwritten, "overwritten", t.toKey)
		if was != kind {
			tx.Notify(config.EventTypeChanged, "type_changed", t.toKey)
		}
	}
	return true, nil
}

func rename(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	_, err := renameKey(tx, args[1], args[2], true)
	w.OK()
	return err
}

func renamenx(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	renamed, err := renameKey(tx, args[1], args[2], false)
	w.Flag(renamed)
	return err
}

func renameKey(tx *keyspace.Tx, key, toKey []byte, replace bool) (bool, error) {
	t := transfer{key: key, toKey: toKey, toDB: tx.DB(), replace: replace, fromEvent: "rename_from", toEvent: "rename_to"}
	kind := tx.Peek(key).Kind
	if kind == keyspace.KindNone {
		return false, command.ErrNoSuchKey
	}
	if t.inPlace(tx) {
		return false, nil
	}
	return t.run(tx, kind)
}

func move(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	t := transfer{key: args[1], toKey: args[1], fromEvent: "move_from", toEvent: "move_to"}
	if t.toDB, err = parseDB(tx, args[2]); err != nil {
		return err
	}
	if t.inPlace(tx) {
		return errSameKey
	}
	moved, err := t.run(tx, tx.Peek(t.key).Kind)
	w.Flag(moved)
	return err
}

func copyKey(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	t := transfer{key: args[1], toKey: args[2], toDB: tx.DB(), toEvent: "copy_to"}
	for i := 3; i < len(args); i++ {
		switch {
		case command.Is(args[i], "replace"):
			t.replace = true
		case command.Is(args[i], "db") && i+1 < len(args):
			i++
			if t.toDB, err = parseDB(tx, args[i]); err != nil {
				return err
			}
		default:
			return command.ErrSyntax
		}
	}
	if t.inPlace(tx) {
		return errSameKey
	}
	kind := tx.Peek(t.key).Kind
	tx.CountRead(t.key, kind != keyspace.KindNone)
	copied, err := t.run(tx, kind)
	w.Flag(copied)
	return err
}

func parseDB(tx *keyspace.Tx, arg []byte) (int, error) {
	db, err := command.IntIn(arg, math.MinInt32, math.MaxInt32, nil)
	if err == nil && (db < 0 || int(db) >= tx.Databases()) {
		err = command.ErrDBIndex
	}
	return int(db), err
}
