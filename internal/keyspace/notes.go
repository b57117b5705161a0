package keyspace

import (
	"bytes"

	"github.com/millrace-mq/millrace/internal/config"
)

// Interest says which notes anyone wants, so that the rest cost nothing.
type Interest struct {
	// Changes is set while any key is watched, tracked or waited for.
	Changes bool
	// Events holds the classes of notification to publish.
	Events config.Events
	// Relay has messages and notifications logged, for other nodes' subscribers.
	Relay bool
	// Relayed has Replay note those, rather than skip them.
	Relayed bool
}

// An Observer hears what a transaction did, once it has committed. Arguments
// are valid during the call, which must not use the Tx.
type Observer interface {
	// Changed reports a change of key. It implies Ready.
	Changed(db int, key []byte)
	// Ready reports that a client blocked on key should try again.
	Ready(db int, key []byte)
	// AllReady is Ready for every such client, even one behind a rival that waits.
	AllReady(db int, key []byte)
	// Replaced reports that a whole database was flushed or swapped. affected
	// tells whether that changed a given key.
	Replaced(db int, affected func(key []byte) bool)
	// Event reports a keyspace notification, with any hash fields that it names.
	Event(db int, event string, key []byte, fields [][]byte)
	Published(channel, message []byte, sharded bool)
}

// The kinds from noteEvent on are logged, so their numbers are fixed.
type noteKind byte

const (
	noteChange noteKind = iota
	noteReady
	noteAllReady
	noteReplaced
	noteEvent
	noteMessage
	noteShardMessage
)

type note struct {
	kind     noteKind
	db       int
	key      []byte // or channel
	event    string
	fields   [][]byte
	message  []byte
	affected func(key []byte) bool
}

type notes struct {
	all []note
	// emptied is a del that waits for the event of the command that caused it.
	emptied note
	block   []byte // what Tx.keep is filling
}

// Commit ends the transaction and tells o about it.
func (tx *Tx) Commit(o Observer) {
	tx.EndCommand()
	if len(tx.notes.all) > 0 {
		for i := range tx.notes.all {
			if tx.notes.all[i].tell(o); tx.Interest.Relay {
				tx.relay(&tx.notes.all[i])
			}
		}
		tx.notes.all = emptied(tx.notes.all)
	}
	tx.notes.block = tx.notes.block[:0]
	if len(tx.unmeasured) >= maxUnmeasured {
		tx.measure()
	}
}

func (n *note) tell(o Observer) {
	switch n.kind {
	case noteChange:
		o.Changed(n.db, n.key)
	case noteReady:
		o.Ready(n.db, n.key)
	case noteAllReady:
		o.AllReady(n.db, n.key)
	case noteReplaced:
		o.Replaced(n.db, n.affected)
	case noteEvent:
		o.Event(n.db, n.event, n.key, n.fields)
	case noteMessage, noteShardMessage:
		o.Published(n.key, n.message, n.kind == noteShardMessage)
	}
}

func (tx *Tx) noteKey(kind noteKind, key []byte) {
	if !tx.Interest.Changes || tx.selected == metaDB+1 {
		return
	}
	if all := tx.notes.all; len(all) > 0 {
		if last := &all[len(all)-1]; last.kind == kind && last.db == tx.DB() && bytes.Equal(last.key, key) {
			return
		}
	}
	tx.notes.all = append(tx.notes.all, note{kind: kind, db: tx.DB(), key: tx.keep(key)})
}

func (tx *Tx) noteChanged(key []byte) { tx.noteKey(noteChange, key) }

// wake lets clients blocked on key try again, without counting as a change.
func (tx *Tx) wake(key []byte) { tx.noteKey(noteReady, key) }

// wakeAll has every one of them try, since how they wait may have to change.
func (tx *Tx) wakeAll(key []byte) { tx.noteKey(noteAllReady, key) }

// Wants reports whether notifications of class are published.
func (tx *Tx) Wants(class config.Events) bool {
	return tx.Interest.Events&class != 0 && tx.selected != metaDB+1
}

// Notify publishes a keyspace notification if the transaction commits, naming
// fields for the events of hash fields. The keyspace itself sends new, keymiss,
// overwritten, type_changed, expired, evicted, and the del for an emptied key,
// which it puts after the command's own event.
func (tx *Tx) Notify(class config.Events, event string, key []byte, fields ...[]byte) {
	if tx.Interest.Events != 0 {
		tx.notify(class, event, key, fields)
	}
}

func (tx *Tx) notify(class config.Events, event string, key []byte, fields [][]byte) {
	if tx.Wants(class) {
		n := note{kind: noteEvent, db: tx.DB(), key: tx.keep(key), event: event}
		for _, field := range fields {
			n.fields = append(n.fields, tx.keep(field))
		}
		tx.notes.all = append(tx.notes.all, n)
	}
	if del := &tx.notes.emptied; del.db == tx.DB() && bytes.Equal(del.key, key) {
		tx.sendEmptied()
	}
}

func (tx *Tx) notifyEmptied(key []byte) {
	if tx.Wants(config.EventGeneric) {
		tx.sendEmptied()
		tx.notes.emptied = note{kind: noteEvent, db: tx.DB(), key: tx.keep(key), event: "del"}
	}
}

// EndCommand is called after each command, inside transactions too. It sends
// the del for a key that the command emptied.
func (tx *Tx) EndCommand() {
	tx.replaced = KindNone
	tx.sendEmptied()
}

func (tx *Tx) sendEmptied() {
	if del := &tx.notes.emptied; del.event != "" {
		tx.notes.all, *del = append(tx.notes.all, *del), note{}
	}
}

// announce sends the notifications for a key that held was and now holds is.
func (tx *Tx) announce(key []byte, was, is Kind) {
	if was == KindNone {
		was, tx.replaced = tx.replaced, KindNone
	}
	if was == KindNone {
		tx.Notify(config.EventNew, "new", key)
		return
	}
	tx.Notify(config.EventOverwritten, "overwritten", key)
	if was != is {
		tx.Notify(config.EventTypeChanged, "type_changed", key)
	}
}

// Publish sends message to channel's subscribers if the transaction commits.
// If full is not nil, it is the error for a message that a stream would store.
func (tx *Tx) Publish(channel, message []byte, sharded bool, full error) error {
	kind := noteShardMessage
	if !sharded {
		if err := tx.capture(channel, message, full); err != nil {
			return err
		}
		kind = noteMessage
	}
	tx.notes.all = append(tx.notes.all, note{kind: kind, key: tx.keep(channel), message: tx.keep(message)})
	return nil
}
