package stream

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (f *family) xschedule(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	var dueMs int64
	switch {
	case len(args)%2 == 0:
		err = command.ErrArity("xschedule")
	case command.Is(args[2], "delay"):
		dueMs, err = parseOption("DELAY", args[3], 0, stream.MaxMs)
		dueMs = tx.AfterMs(dueMs)
	case command.Is(args[2], "at"):
		dueMs, err = parseOption("AT", args[3], 0, stream.MaxMs)
	default:
		err = resp.Errorf("ERR syntax error, expected DELAY or AT, not '%s'", command.Quotable(args[2]))
	}
	if err != nil {
		return err
	}
	s, err := tx.Stream(args[1])
	if err != nil {
		return err
	}
	if _, err := s.NextID(); err != nil {
		return err
	}
	s.Create()
	name := args[4]
	if string(name) == "*" {
		name = f.name[:]
		for taken := true; taken; taken = s.View().IsScheduled(name) {
			hex.Encode(name, binary.BigEndian.AppendUint64(make([]byte, 0, 8), tx.Rand.Uint64()))
		}
	}
	s.Schedule(name, dueMs, args[5:])
	w.Bulk(name)
	return nil
}

func xunschedule(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Stream(args[1])
	cancelled := 0
	for _, name := range args[2:] {
		if s.Exists() && s.Unschedule(name) {
			cancelled++
		}
	}
	w.Count(cancelled)
	return err
}

func xscheduled(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	left, err := parseCountOption(args[2:])
	if err != nil {
		return err
	}
	s, err := tx.Stream(args[1])
	if !s.Exists() {
		w.Array(0)
		return err
	}
	left = min(left, s.View().ScheduledLen())
	w.Array(left)
	for e := range s.View().Scheduled() {
		w.Array(3)
		w.Bulk(e.Name)
		w.Int(e.DueMs)
		writeFields(w, e.Fields)
		if left--; left == 0 {
			break
		}
	}
	return nil
}
