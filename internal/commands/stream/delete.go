package stream

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// The replies of XDELEX and XACKDEL for each ID.
const (
	replyAbsent  = -1
	replyDeleted = 1
	replyKept    = 2
)

func (f *family) xdel(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Stream(args[1])
	if !s.Exists() {
		w.Count(0)
		return err
	}
	ids, err := f.parseIDs(args[2:])
	if err == nil {
		ids, err = s.Delete(ids)
	}
	w.Count(len(ids))
	return err
}

type deleteRequest struct {
	refs stream.Refs
	ids  [][]byte
}

func (d *deleteRequest) parse(args [][]byte) (err error) {
	for hasRefs := false; len(args) > 0 && err == nil; args = args[1:] {
		switch refs, isRefs := parseRefs(args[0]); {
		case isRefs && !hasRefs:
			d.refs, hasRefs = refs, true
		case command.Is(args[0], "ids") && len(args) > 1:
			d.ids, err = cutIDs(args[1:], "ERR Number of IDs must be a positive integer", "ERR The `numids` parameter must match the number of arguments")
			args = args[1+len(d.ids):]
		default:
			err = command.ErrSyntax
		}
	}
	if err == nil && d.ids == nil {
		err = resp.Error("ERR IDS option is required")
	}
	return err
}

func (f *family) xdelex(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Stream(args[1])
	if err != nil {
		return err
	}
	return f.deleteEach(&s, nil, s.Exists(), args[2:], w)
}

func (f *family) xackdel(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.ReadStream(args[1])
	if err != nil {
		return err
	}
	g := s.Group(args[2])
	return f.deleteEach(&s, g, g != nil, args[3:], w)
}

// deleteEach deletes entries, first acknowledging them in g unless it is nil,
// and replies for each.
func (f *family) deleteEach(s *keyspace.Stream, g *stream.Group, exists bool, args [][]byte, w *resp.Writer) error {
	var d deleteRequest
	if err := d.parse(args); err != nil {
		return err
	}
	if w.Array(len(d.ids)); !exists {
		for range d.ids {
			w.Int(replyAbsent)
		}
		return nil
	}
	ids, err := f.parseIDs(d.ids)
	if err == nil {
		err = s.Pin(ids) // so that nothing below fails
	}
	if err != nil {
		return err
	}
	kept := func(id stream.ID) bool { return d.refs == stream.OnlyAcked && s.View().Needed(id) }
	f.moreIDs = append(reuse(f.moreIDs), ids...)
	doomed := f.moreIDs
	if g != nil {
		doomed, _ = s.Ack(g, doomed)
		writeOutcomes(w, ids, doomed, func(id stream.ID, acked bool) bool { return acked && kept(id) })
	}
	var unwanted []stream.ID
	if d.refs == stream.DeleteRefs {
		unwanted = slices.Clone(doomed)
	}
	deleted, _ := s.Delete(slices.DeleteFunc(doomed, kept))
	if unwanted != nil {
		for _, other := range s.View().Groups() {
			_, _ = s.Ack(other, slices.Clone(unwanted))
		}
	}
	if g == nil {
		writeOutcomes(w, ids, deleted, func(id stream.ID, _ bool) bool { return kept(id) })
	}
	return nil
}

// writeOutcomes replies for each of ids, of which done is a subsequence.
func writeOutcomes(w *resp.Writer, ids, done []stream.ID, kept func(id stream.ID, done bool) bool) {
	for _, id := range ids {
		isDone := len(done) > 0 && done[0] == id
		if isDone {
			done = done[1:]
		}
		switch {
		case kept(id, isDone):
			w.Int(replyKept)
		case isDone:
			w.Int(replyDeleted)
		default:
			w.Int(replyAbsent)
		}
	}
}
