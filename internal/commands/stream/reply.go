package stream

import (
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/resp"
)

// entryWriter writes entries. Neighbours mostly share their milliseconds, so
// it keeps those digits.
type entryWriter struct {
	ms     uint64
	prefix int // the length of "ms-" in text
	text   [41]byte
}

func (o *entryWriter) id(w *resp.Writer, id stream.ID) {
	if id.Ms != o.ms || o.prefix == 0 {
		o.ms, o.prefix = id.Ms, len(append(resp.AppendUint(o.text[:0], id.Ms), '-'))
	}
	w.Bulk(resp.AppendUint(o.text[:o.prefix], id.Seq))
}

// entry writes an entry, leaving room for extra elements after its fields.
func (o *entryWriter) entry(w *resp.Writer, e *stream.Entry, extra int) {
	w.Array(2 + extra)
	o.id(w, e.ID)
	writeFields(w, e.Fields)
}

func writeFields(w *resp.Writer, fields stream.Fields) {
	if fields.Pairs() == 0 {
		w.NullArray()
		return
	}
	w.Array(2 * fields.Pairs())
	for fields.Pairs() > 0 {
		name, value := fields.Next()
		w.Bulk(name)
		w.Bulk(value)
	}
}

func writeID(w *resp.Writer, id stream.ID) { new(entryWriter).id(w, id) }

// A record writes the pairs of a map.
type record struct{ *resp.Writer }

func beginRecord(w *resp.Writer, pairs int) record {
	w.Map(pairs)
	return record{w}
}

func (r record) name(name string) *resp.Writer {
	r.BulkString(name)
	return r.Writer
}

func (r record) id(name string, id stream.ID) { writeID(r.name(name), id) }

func (r record) optional(name string, n int64, known bool) {
	if known {
		r.name(name).Int(n)
	} else {
		r.name(name).Null()
	}
}
