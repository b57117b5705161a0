package keyspace

import "github.com/millrace-mq/millrace/internal/effect"

// relay logs a note if subscribers would hear of it.
func (tx *Tx) relay(n *note) {
	if n.kind >= noteEvent {
		tx.journal.Op(opNote).Count(int(n.kind)).Count(n.db).Bytes(n.key).String(n.event).Bytes(n.message).List(n.fields)
	}
}

// replayNote notes what relay logged. It holds views of the effects, which must
// last until Commit.
func (tx *Tx) replayNote(r *effect.Reader) error {
	n := note{kind: noteKind(r.Count()), db: r.Count(), key: r.Bytes(), event: string(r.Bytes()), message: r.Bytes()}
	fields := r.List()
	if n.kind < noteEvent || n.kind > noteShardMessage {
		return effect.ErrMalformed
	}
	if tx.Interest.Relayed {
		n.fields = append(n.fields, fields...)
		tx.notes.all = append(tx.notes.all, n)
	}
	return nil
}
