// Package dump holds DUMP and RESTORE.
package dump

import (
	"errors"
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/transfer"
)

// Commands returns the family.
func Commands() []command.Spec {
	return []command.Spec{{
		Name: "dump", Arity: 2, Flags: command.ReadOnly, Keys: command.Key(command.RO | command.Reads),
		ACL: command.CatKeyspace, Handler: new(dumper).dump,
		Syntax: "key", Summary: "Return a key's value in the form that RESTORE takes, here or in Redis.",
	}, {
		Name: "restore", Arity: -4, Flags: command.Write | command.DenyOOM, Keys: command.Key(command.OW | command.Updates),
		ACL: command.CatKeyspace | command.CatDangerous, Handler: restore,
		Syntax:  "key ttl-ms payload [REPLACE] [ABSTTL] [IDLETIME seconds | FREQ frequency]",
		Summary: "Create a key from what DUMP returned.",
	}}
}

// A dumper keeps the room of one payload for the next, unless it is large.
type dumper struct{ room []byte }

func (d *dumper) dump(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	const keptBytes = 256 << 10
	_, spilledBytes := tx.ChunkBytes(args[1])
	if err := tx.CheckHolding(spilledBytes); err != nil {
		return err
	}
	payload, err := transfer.Dump(tx, args[1], d.room)
	if cap(d.room) < cap(payload) && cap(payload) <= keptBytes {
		d.room = payload
	}
	if payload == nil {
		w.Null()
	} else {
		w.Bulk(payload)
	}
	return err
}

type restoreOptions struct {
	replace, absolute      bool
	idleSeconds, frequency int64 // -1 unless given
}

func parseRestoreOptions(args [][]byte) (o restoreOptions, err error) {
	o.idleSeconds, o.frequency = -1, -1
	for ; len(args) > 0 && err == nil; args = args[1:] {
		switch option, hasValue := args[0], len(args) > 1; {
		case command.Is(option, "replace"):
			o.replace = true
		case command.Is(option, "absttl"):
			o.absolute = true
		case command.Is(option, "idletime") && hasValue && o.frequency < 0:
			args = args[1:]
			o.idleSeconds, err = upTo(args[0], math.MaxInt64, "ERR Invalid IDLETIME value, must be >= 0")
		case command.Is(option, "freq") && hasValue && o.idleSeconds < 0:
			args = args[1:]
			o.frequency, err = upTo(args[0], 255, "ERR Invalid FREQ value, must be >= 0 and <= 255")
		default:
			err = command.ErrSyntax
		}
	}
	return o, err
}

func upTo(arg []byte, highest int64, outOfRange resp.Error) (int64, error) {
	n, err := command.Int(arg)
	if n < 0 || n > highest {
		return 0, outOfRange
	}
	return n, err
}

func restore(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	key, payload := args[1], args[3]
	o, err := parseRestoreOptions(args[4:])
	if err != nil {
		return err
	}
	was := tx.Info(key).Kind
	if was != keyspace.KindNone && !o.replace {
		return resp.Error("BUSYKEY Target key name already exists.")
	}
	deadlineMs, err := upTo(args[2], math.MaxInt64, "ERR Invalid TTL value, must be >= 0")
	if err != nil {
		return err
	}
	if deadlineMs != 0 && !o.absolute {
		if deadlineMs > math.MaxInt64-tx.NowMs() {
			return resp.Error("ERR invalid expire time in 'restore' command")
		}
		deadlineMs += tx.NowMs()
	}

	// A payload is checked as it is loaded, so a bad one is undone.
	before := tx.Save()
	tx.Delete(key) // not Replace: Redis announces the key as new, and only later as overwritten
	err = transfer.Restore(tx, key, payload)
	if gone := deadlineMs != 0 && deadlineMs <= tx.NowMs() || !tx.Exists(key); err != nil || gone {
		tx.Rollback(before)
		if err == nil && tx.Delete(key) {
			tx.Notify(config.EventGeneric, "del", key)
		}
		w.OK()
		return reply(err)
	}
	tx.Release(before)
	if deadlineMs != 0 {
		tx.SetDeadline(key, deadlineMs)
	}
	tx.SetUsage(key, o.idleSeconds, int(o.frequency))
	tx.Notify(config.EventGeneric, "restore", key)
	if was != keyspace.KindNone {
		tx.Notify(config.EventOverwritten, "overwritten", key)
		if was != tx.Peek(key).Kind {
			tx.Notify(config.EventTypeChanged, "type_changed", key)
		}
	}
	w.OK()
	return nil
}

// reply words a payload's fault as Redis does.
func reply(err error) error {
	switch {
	case errors.Is(err, rdb.ErrFooter):
		return resp.Error("ERR DUMP payload version or checksum are wrong")
	case errors.Is(err, rdb.ErrCorrupt):
		return resp.Error("ERR Bad data format")
	case errors.Is(err, rdb.ErrUnsupported):
		return resp.Errorf("ERR Bad data format: %v", err)
	}
	return err
}
