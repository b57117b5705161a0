package transfer

import (
	"fmt"

	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/effect"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/rdb"
)

// A stream's queue state is a run of records, one to an aux field. They are not
// the log's effects: backups outlive versions of the log, and a client can send
// any bytes to RESTORE.
const (
	recordSettings  effect.Op = iota + 1 // retain, age, bytes, backlog, capture
	recordPolicy                         // group, redeliver, backoff, deliveries, dead letter, consumer TTL
	recordState                          // group, ID, the state of a released entry
	recordBody                           // group, ID, fields
	recordScheduled                      // name, due, fields
	recordOrigin                         // group, key
)

func (w *writer) queue(s *stream.Stream) {
	var e effect.Writer
	put := func(*effect.Writer) {
		w.Aux(auxQueue, e.Buf)
		e.Buf = e.Buf[:0]
	}
	var fields [][]byte
	for _, g := range s.Groups() {
		for _, p := range released(g) {
			if p.State != releasedState(p.Deliveries) {
				put(e.Op(recordState).String(g.Name()).Uint(p.ID.Ms).Uint(p.ID.Seq).Uint(uint64(p.State)))
			}
		}
		for body := range g.Bodies() {
			fields = body.AppendTo(fields[:0])
			put(e.Op(recordBody).String(g.Name()).Uint(body.ID.Ms).Uint(body.ID.Seq).List(fields))
		}
		for _, key := range g.Origins() {
			put(e.Op(recordOrigin).String(g.Name()).String(key))
		}
		if p := g.Policy(); *p != (stream.Policy{}) {
			put(e.Op(recordPolicy).String(g.Name()).
				Int(p.RedeliverMs).Int(p.BackoffMs).Int(p.MaxDeliveries).String(p.DeadLetter).Int(p.ConsumerTTLMs))
		}
	}
	for entry := range s.Scheduled() {
		fields = entry.AppendTo(fields[:0])
		put(e.Op(recordScheduled).Bytes(entry.Name).Int(entry.DueMs).List(fields))
	}
	if c := s.Settings(); hasQueueSettings(c) {
		put(e.Op(recordSettings).Bool(c.RetainUnacked).Int(c.MaxAgeMs).Int(c.MaxBytes).Int(c.MaxBacklog).String(c.Capture))
	}
}

func hasQueueSettings(c *stream.Settings) bool {
	return *c != stream.Settings{IDMPSeconds: c.IDMPSeconds, IDMPMaxSize: c.IDMPMaxSize}
}

// Aux applies a record to the stream that was read last, under the rights of
// the running user.
func (b *builder) Aux(name, value []byte) error {
	if string(name) != auxQueue {
		return nil
	}
	if b.kind != rdb.TypeStream || len(value) == 0 {
		return errRecord()
	}
	r := recordReader{s: &b.stream}
	r.Reset(value)
	apply, err := r.read()
	if err != nil {
		return err
	}
	if r.bad || r.Err() != nil || r.More() {
		return errRecord()
	}
	return apply()
}

func errRecord() error { return fmt.Errorf("%w: a stream's queue state is malformed", rdb.ErrCorrupt) }

type recordReader struct {
	effect.Reader
	s   *keyspace.Stream
	bad bool
}

// read returns the change that a record asks for, to be made if it is sound.
func (r *recordReader) read() (func() error, error) {
	s := r.s
	switch op := r.Op(); op {
	case recordSettings:
		c := *s.View().Settings()
		c.RetainUnacked, c.MaxAgeMs, c.MaxBytes, c.MaxBacklog, c.Capture = r.Bool(), r.ms(), r.size(), r.size(), string(r.Bytes())
		return func() error { return s.Configure(c) }, nil
	case recordPolicy:
		g := r.group()
		p := stream.Policy{RedeliverMs: r.ms(), BackoffMs: r.ms(), MaxDeliveries: r.size(), DeadLetter: string(r.Bytes()), ConsumerTTLMs: r.ms()}
		r.require(p.MaxDeliveries <= stream.MaxPolicyDeliveries)
		return func() error { return s.SetPolicy(g, p) }, nil
	case recordState:
		g, p := r.pending()
		state := r.Uint()
		r.require(p.Consumer == nil && state > uint64(stream.Held) && state <= uint64(stream.Redriven))
		p.State = stream.State(state)
		return func() error { s.SetPending(g, p); return nil }, nil
	case recordBody:
		g, p := r.pending()
		fields := r.fields()
		return func() error { s.KeepBody(g, p.ID, fields); return nil }, nil
	case recordOrigin:
		g, key := r.group(), string(r.Bytes())
		return func() error { s.AddOrigin(g, key); return nil }, nil
	case recordScheduled:
		name, dueMs, fields := r.Bytes(), r.size(), r.fields()
		return func() error { s.Schedule(name, dueMs, fields); return nil }, nil
	default:
		return nil, fmt.Errorf("queue state of kind %d, from a later millrace: %w", op, rdb.ErrUnsupported)
	}
}

func (r *recordReader) require(ok bool) { r.bad = r.bad || !ok }

func (r *recordReader) size() int64 {
	n := r.Int()
	r.require(n >= 0)
	return n
}

func (r *recordReader) ms() int64 {
	n := r.size()
	r.require(n <= stream.MaxMs)
	return n
}

func (r *recordReader) fields() [][]byte {
	fields := r.List()
	r.require(len(fields) > 0 && len(fields)%2 == 0)
	return fields
}

func (r *recordReader) group() *stream.Group {
	g := r.s.Group(r.Bytes())
	r.require(g != nil)
	return g
}

func (r *recordReader) pending() (g *stream.Group, p stream.Pending) {
	found := false
	if g = r.group(); g != nil {
		p, found = g.GetPending(stream.ID{Ms: r.Uint(), Seq: r.Uint()})
	}
	r.require(found)
	return g, p
}
