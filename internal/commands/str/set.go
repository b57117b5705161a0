package str

import (
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const setOptions = optExistence | optComparison | optGet | optDeadline | optKeepTTL

func set(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	o, err := parseOptions(args[3:], setOptions)
	if err != nil {
		return err
	}
	return store(tx, "set", args[1], args[2], &o, w)
}

// setAccess asks for the right to read only if the reply holds the old value.
func setAccess(args [][]byte) command.Access {
	switch o, _ := parseOptions(args[3:], setOptions); {
	case o.given.has(optGet):
		return command.RW | command.Reads | command.Updates
	case o.given.has(optComparison):
		return command.RW | command.Updates
	}
	return command.OW | command.Updates
}

func setWithExpiry(name string, unit option) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		return store(tx, name, args[1], args[3], &options{given: unit, time: args[2]}, w)
	}
}

func getset(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	return store(tx, "getset", args[1], args[2], &options{given: optGet}, w)
}

func store(tx *keyspace.Tx, commandName string, key, text []byte, o *options, w *resp.Writer) error {
	deadlineMs, err := o.deadlineMs(tx, commandName)
	if err != nil {
		return err
	}
	if o.given.has(optGet) {
		if _, err := replyString(tx, key, w); err != nil {
			return err
		}
	}
	allowed, err := o.allows(tx, key)
	switch {
	case err != nil:
		return err
	case !allowed:
	case isPast(tx, deadlineMs):
		remove(tx, key)
	default:
		tx.SetString(key, text, deadlineMs)
		tx.Notify(config.EventString, "set", key)
		if deadlineMs > 0 {
			tx.Notify(config.EventGeneric, "expire", key)
		}
	}
	switch {
	case o.given.has(optGet):
	case allowed:
		w.OK()
	default:
		w.Null()
	}
	return nil
}

// allows reports whether key passes the conditions.
func (o *options) allows(tx *keyspace.Tx, key []byte) (bool, error) {
	if o.given.has(optExistence) && tx.Exists(key) != o.given.has(optXX) {
		return false, nil
	}
	if !o.given.has(optComparison) {
		return true, nil
	}
	text, err := tx.String(key)
	if text == nil {
		return o.given.has(optIfNe | optIfDigestNe), err
	}
	return compare(o.given, text, o.compared)
}

func mset(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if len(args)%2 == 0 {
		return command.ErrArity("mset")
	}
	storeAll(tx, args[1:], &options{}, 0)
	w.OK()
	return nil
}

func msetnx(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if len(args)%2 == 0 {
		return command.ErrArity("msetnx")
	}
	w.Flag(storeAll(tx, args[1:], &options{given: optNX}, 0))
	return nil
}

func msetex(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	end, err := msetexPairsEnd(args)
	if err != nil {
		return err
	}
	o, err := parseOptions(args[end:], optExistence|optDeadline|optKeepTTL)
	if err != nil {
		return err
	}
	deadlineMs, err := o.deadlineMs(tx, "msetex")
	if err != nil {
		return err
	}
	w.Flag(storeAll(tx, args[2:end], &o, deadlineMs))
	return nil
}

func msetexPairsEnd(args [][]byte) (int, error) {
	n, err := command.IntIn(args[1], 1, math.MaxInt32, resp.Error("ERR invalid numkeys value"))
	if err != nil {
		return 0, err
	}
	if end := 2 + 2*int(n); end <= len(args) {
		return end, nil
	}
	return 0, resp.Error("ERR wrong number of key-value pairs")
}

func msetexKeys(args [][]byte) (positions []int) {
	end, _ := msetexPairsEnd(args)
	for i := 2; i < end; i += 2 {
		positions = append(positions, i)
	}
	return positions
}

// storeAll stores every pair if every key passes NX or XX.
func storeAll(tx *keyspace.Tx, pairs [][]byte, o *options, deadlineMs int64) bool {
	for i := 0; i < len(pairs); i += 2 {
		if allowed, _ := o.allows(tx, pairs[i]); !allowed {
			return false
		}
	}
	for i := 0; i < len(pairs); i += 2 {
		tx.SetString(pairs[i], pairs[i+1], deadlineMs)
		if deadlineMs > 0 {
			tx.Notify(config.EventGeneric, "expire", pairs[i])
		}
		tx.Notify(config.EventString, "set", pairs[i])
	}
	return true
}
