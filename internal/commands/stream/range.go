package stream

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func xlen(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := tx.Stream(args[1])
	if s.Exists() {
		w.Count(s.View().Len())
	} else {
		w.Count(0)
	}
	return err
}

func (f *family) xrange(reverse bool) command.Handler {
	return func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		start, end := args[2], args[3]
		if reverse {
			start, end = end, start
		}
		from, err := parseStart(start)
		if err != nil {
			return err
		}
		to, err := parseEnd(end)
		if err != nil {
			return err
		}
		count := int64(stream.All)
		for rest := args[4:]; len(rest) > 0; rest = rest[2:] {
			if len(rest) == 1 || !command.Is(rest[0], "count") {
				return command.ErrSyntax
			}
			if count, err = command.Int(rest[1]); err != nil {
				return err
			}
		}
		s, err := tx.Stream(args[1])
		switch {
		case !s.Exists():
			w.Array(0)
		case count <= 0:
			w.NullArray()
		default:
			err = f.writeRange(w, &s, from, to, reverse, int(count))
		}
		return err
	}
}

// writeRange writes an array of entries.
func (f *family) writeRange(w *resp.Writer, s *keyspace.Stream, from, to stream.ID, reverse bool, limit int) error {
	array, n := w.Begin(), 0
	err := s.Each(from, to, reverse, limit, func(e *stream.Entry) bool {
		f.out.entry(w, e, 0)
		n++
		return !w.Overflowed()
	})
	w.End(array, resp.TypeArray, n)
	return err
}
