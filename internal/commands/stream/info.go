package stream

import (
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/stream"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (f *family) xinfoStream(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := existing(tx, args[2])
	if err != nil {
		return err
	}
	options, count := args[3:], int64(10)
	switch {
	case len(options) == 0:
		return f.writeStream(w, &s)
	case !command.Is(options[0], "full") || len(options) != 1 && (len(options) != 3 || !command.Is(options[1], "count")):
		return errSubcommandSyntax("XINFO", args)
	case len(options) == 3:
		n, err := command.Int(options[2])
		if err != nil {
			return err
		}
		if n == 0 {
			count = stream.All
		} else if n > 0 {
			count = n
		}
	}
	return f.writeFullStream(w, &s, int(count))
}

// beginStream writes the fields that both forms of XINFO STREAM start with.
func beginStream(w *resp.Writer, s *stream.Stream, nodes, more int) record {
	counters, idmp := s.Counters(), s.IDMPStats()
	r := beginRecord(w, 13+more)
	r.name("length").Count(s.Len())
	r.name("radix-tree-keys").Count(nodes)
	r.name("radix-tree-nodes").Count(nodes + 1)
	r.id("last-generated-id", counters.LastID)
	r.id("max-deleted-entry-id", counters.MaxDeletedID)
	r.name("entries-added").Int(counters.Added)
	r.id("recorded-first-entry-id", s.FirstID())
	r.name("idmp-duration").Int(s.Settings().IDMPSeconds)
	r.name("idmp-maxsize").Int(s.Settings().IDMPMaxSize)
	r.name("pids-tracked").Int(idmp.Producers)
	r.name("iids-tracked").Int(idmp.Messages)
	r.name("iids-added").Int(idmp.Added)
	r.name("iids-duplicates").Int(idmp.Duplicates)
	return r
}

func (f *family) writeStream(w *resp.Writer, s *keyspace.Stream) error {
	r := beginStream(w, s.View(), s.Nodes(), 3)
	r.name("groups").Count(len(s.View().Groups()))
	if err := f.writeEdge(r.name("first-entry"), s, s.View().FirstID()); err != nil {
		return err
	}
	return f.writeEdge(r.name("last-entry"), s, s.View().TopID())
}

func (f *family) writeEdge(w *resp.Writer, s *keyspace.Stream, id stream.ID) error {
	e, err := s.Get(id)
	if e.Pairs() == 0 {
		w.Null()
	} else {
		f.out.entry(w, &e, 0)
	}
	return err
}

func (f *family) writeFullStream(w *resp.Writer, s *keyspace.Stream, count int) error {
	r := beginStream(w, s.View(), s.Nodes(), 2)
	if err := f.writeRange(r.name("entries"), s, stream.ID{}, stream.MaxID(), false, count); err != nil {
		return err
	}
	r.name("groups").Array(len(s.View().Groups()))
	for _, g := range s.View().Groups() {
		r := beginRecord(w, 8)
		r.name("name").BulkString(g.Name())
		writePosition(r, g)
		r.name("pel-count").Count(g.PendingLen())
		r.name("nacked-count").Count(g.ReleasedLen())
		f.writeFullPending(r.name("pending"), g, nil, min(count, g.PendingLen()))
		r.name("consumers").Array(g.ConsumerCount())
		for _, c := range g.SortedConsumers() {
			r := beginRecord(w, 5)
			r.name("name").BulkString(c.Name())
			r.name("seen-time").Int(c.SeenMs())
			r.name("active-time").Int(c.ActiveMs())
			r.name("pel-count").Count(c.PendingLen())
			f.writeFullPending(r.name("pending"), g, c, min(count, c.PendingLen()))
		}
	}
	return nil
}

// writeFullPending writes the first n pending entries of c, or of g if c is nil.
func (f *family) writeFullPending(w *resp.Writer, g *stream.Group, c *stream.Consumer, n int) {
	w.Array(n)
	for p := range g.Pending(stream.Query{Consumer: c}) {
		if c == nil {
			w.Array(4)
			f.out.id(w, p.ID)
			w.BulkString(holderName(p))
		} else {
			w.Array(3)
			f.out.id(w, p.ID)
		}
		w.Int(p.DeliveredMs())
		w.Int(p.Deliveries)
		if n--; n == 0 {
			return
		}
	}
}

func writePosition(r record, g *stream.Group) {
	r.id("last-delivered-id", g.LastID())
	r.optional("entries-read", g.EntriesRead(), g.EntriesRead() != stream.UnknownRead)
	lag, known := g.Lag()
	r.optional("lag", lag, known)
}

func xinfoGroups(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := existing(tx, args[2])
	if err != nil {
		return err
	}
	w.Array(len(s.View().Groups()))
	for _, g := range s.View().Groups() {
		r := beginRecord(w, 6)
		r.name("name").BulkString(g.Name())
		r.name("consumers").Count(g.ConsumerCount())
		r.name("pending").Count(g.PendingLen())
		writePosition(r, g)
	}
	return nil
}

func xinfoConsumers(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	s, err := existing(tx, args[2])
	if err != nil {
		return err
	}
	g := s.Group(args[3])
	if g == nil {
		return errNoGroup(args[2], args[3])
	}
	w.Array(g.ConsumerCount())
	for _, c := range g.SortedConsumers() {
		inactiveMs := int64(-1)
		if c.ActiveMs() != stream.NeverActive {
			inactiveMs = max(tx.NowMs()-c.ActiveMs(), 0)
		}
		r := beginRecord(w, 4)
		r.name("name").BulkString(c.Name())
		r.name("pending").Count(c.PendingLen())
		r.name("idle").Int(max(tx.NowMs()-c.SeenMs(), 0))
		r.name("inactive").Int(inactiveMs)
	}
	return nil
}
