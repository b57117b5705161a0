package keyspace

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	errDeadLetterSelf = resp.Error("ERR DEADLETTER must not be the stream itself")
	errNoDeadLetter   = resp.Error("ERR the group has no DEADLETTER stream")
)

// The fields that a dead letter has after those of its entry.
const (
	fieldStream     = "_stream"
	fieldGroup      = "_group"
	fieldID         = "_id"
	fieldDeliveries = "_deliveries"
	envelopeArgs    = 8
)

// checkDeadLetter says whether the running user may have the stream at key
// write to deadLetter.
func (tx *Tx) checkDeadLetter(key []byte, deadLetter string) error {
	switch {
	case deadLetter == "":
		return nil
	case deadLetter == string(key):
		return errDeadLetterSelf
	case tx.Mode.Rights == nil:
		return nil
	}
	return tx.Mode.Rights.CheckKey([]byte(deadLetter), true, true)
}

func (v *streamValue) checkMove(tx *Tx, key []byte) error {
	for _, g := range v.data.Groups() {
		if err := tx.checkDeadLetter(key, g.Policy().DeadLetter); err != nil {
			return err
		}
	}
	return tx.CheckCapture(v.data.Settings().Capture)
}

func (s *Stream) armDeadLetters(g *stream.Group) { s.arm(g.Earliest(stream.ByDeadLetter)) }

// BuryDue moves the entries that g has given up on to its dead-letter stream.
// Those that it cannot move stay pending, and are tried again.
func (s *Stream) BuryDue(g *stream.Group) {
	var due []stream.Pending
	for p := range g.Oldest(stream.ByDeadLetter, s.tx.nowMs) {
		if due = append(due, p); len(due) == ringEntries {
			break
		}
	}
	var err error
	if len(due) > 0 {
		s.tx.withoutParking(func() { err = s.bury(g, due) })
	}
	if err != nil {
		s.arm(s.tx.nowMs + retryMs)
	} else {
		s.armDeadLetters(g)
	}
}

func (s *Stream) bury(g *stream.Group, due []stream.Pending) error {
	letters, err := s.tx.ownStream([]byte(g.Policy().DeadLetter))
	if err != nil {
		return err
	}
	var buried, lost []stream.ID
	var fields [][]byte
	for _, p := range due {
		e, bodyErr := s.Body(g, p.ID)
		id, idErr := letters.NextID()
		switch {
		case errors.Is(bodyErr, stream.ErrLaden): // it is still due, so the next ring takes it
		case bodyErr != nil:
			err = bodyErr
		case e.Pairs() == 0:
			lost = append(lost, p.ID)
		case idErr != nil:
			err = idErr
		default:
			fields = append(e.AppendTo(fields[:0]),
				[]byte(fieldStream), s.key, []byte(fieldGroup), []byte(g.Name()),
				[]byte(fieldID), p.ID.Append(nil), []byte(fieldDeliveries), strconv.AppendInt(nil, p.Deliveries, 10))
			letters.Create()
			letters.Append(id, fields)
			letters.added()
			buried = append(buried, p.ID)
		}
	}
	if len(buried) > 0 {
		s.AddOrigin(g, string(s.key))
	}
	s.DropLost(g, lost)
	g.Tally.DeadLettered += int64(len(buried))
	s.tx.countStream(&s.tx.streamState().stats.DeadLettered, len(buried))
	if _, ackErr := s.Ack(g, buried); ackErr != nil {
		s.ack(g, buried) // only retention failed
	}
	return err
}

// AddOrigin notes that g has written dead letters that name key.
func (s *Stream) AddOrigin(g *stream.Group, key string) {
	if !slices.Contains(g.Origins(), key) {
		g.AddOrigin(&s.op, key)
		s.tx.log(opGroupOrigin, s.key).String(g.Name()).String(key)
	}
}

// origins returns the keys that g's dead letters may name: the stream's own,
// and those that it had before, unless a group there would redrive the same
// letters, as the original of a copy would.
func (s *Stream) origins(g *stream.Group) []string {
	keys := []string{string(s.key)}
	for _, key := range g.Origins() {
		var heir *stream.Group
		if v, ok := s.tx.peek([]byte(key)).Ref.(*streamValue); ok {
			heir = v.data.Group([]byte(g.Name()))
		}
		if heir == nil || heir.Policy().DeadLetter != g.Policy().DeadLetter {
			keys = append(keys, key)
		}
	}
	return keys
}

// Redrive takes up to limit of g's dead letters out of their stream, and makes
// them pending and due in g alone. It returns how many.
func (s *Stream) Redrive(g *stream.Group, limit int) (int, error) {
	key := g.Policy().DeadLetter
	if key == "" {
		return 0, errNoDeadLetter
	}
	if err := s.tx.checkDeadLetter(s.key, key); err != nil {
		return 0, err
	}
	letters, err := s.tx.ownStream([]byte(key))
	if err != nil || !letters.Exists() {
		return 0, err
	}
	var (
		taken     []stream.ID
		originals []stream.Pending
		bodies    = map[stream.ID][][]byte{}
		fields    [][]byte
		origins   = s.origins(g)
		// Groups may share a dead-letter stream, so each goes on from where it was.
		search  = fmt.Sprintf("%q%q", g.Name(), origins)
		from    = letters.data.Bookmark(search)
		waiting bool
	)
	err = letters.Each(from, stream.MaxID(), false, stream.All, func(e *stream.Entry) bool {
		fields = e.AppendTo(fields[:0])
		id, ours := openEnvelope(fields, origins, g.Name())
		if !waiting {
			from = e.ID
		}
		// A letter whose ID is in use waits for a later redrive.
		if _, pending := g.GetPending(id); ours && !pending && bodies[id] == nil {
			if errors.Is(letters.Pin([]stream.ID{e.ID}), stream.ErrLaden) {
				return false // the next redrive goes on from here
			}
			bodies[id] = slices.Clone(fields[:len(fields)-envelopeArgs])
			taken, originals = append(taken, e.ID), append(originals, stream.Pending{ID: id, State: stream.Redriven})
		} else if ours {
			waiting = true
		}
		return len(taken) < limit
	})
	if err == nil {
		_, err = letters.Delete(taken)
	}
	if err != nil {
		return 0, err
	}
	letters.data.SetBookmark(&letters.op, search, from)
	s.SetPending(g, originals...)
	for _, p := range originals {
		s.KeepBody(g, p.ID, bodies[p.ID])
	}
	return len(originals), nil
}

// openEnvelope returns the original ID of a dead letter, if it is from that
// group of one of those streams.
func openEnvelope(fields [][]byte, origins []string, group string) (stream.ID, bool) {
	if len(fields) <= envelopeArgs {
		return stream.ID{}, false
	}
	e := fields[len(fields)-envelopeArgs:]
	id, ok := stream.ParseID(e[5], 0)
	return id, ok && id != stream.ID{} &&
		string(e[0]) == fieldStream && slices.Contains(origins, string(e[1])) &&
		string(e[2]) == fieldGroup && string(e[3]) == group &&
		string(e[4]) == fieldID && string(e[6]) == fieldDeliveries
}
