package rdb

import "slices"

// run describes the entries of a stream that have been read so far.
type run struct {
	length      uint64
	first, last ID
}

func (d *decoder) stream(enc byte) {
	var entries run
	for range d.repeat {
		d.streamNode(&entries)
	}
	length := d.length()
	s := &Stream{LastID: d.id(), EntriesAdded: length}
	if enc >= encStreamCounted {
		d.id() // the first entry's
		s.MaxDeletedID, s.EntriesAdded = d.id(), d.length()
	}
	switch {
	case length != entries.length:
		d.corrupt("the stream states %d entries and has %d", length, entries.length)
	case s.LastID.Compare(entries.last) < 0:
		d.corrupt("the stream has an entry past its last ID")
	case s.EntriesAdded < length:
		d.corrupt("the stream has more entries than were ever added")
	}
	names := map[string]bool{}
	for range d.repeat {
		g := Group{Name: d.uniqueName(names, "group"), LastID: d.id()}
		if enc >= encStreamCounted {
			g.EntriesRead = int64(d.length())
		} else {
			g.EntriesRead = entries.readUpTo(g.LastID, s.LastID)
		}
		if g.EntriesRead < -1 {
			d.corrupt("group %q has read %d entries", g.Name, g.EntriesRead)
		}
		d.groupMembers(enc, &g)
		s.Groups = append(s.Groups, g)
	}
	if enc >= encStreamIDMP {
		s.IDMP = d.idmp()
	}
	if d.ok() {
		d.fail(d.sink.Stream(s))
	}
}

// readUpTo is what Redis takes a group at id to have read, when a file from
// before Redis 7 does not say.
func (r run) readUpTo(id, lastID ID) int64 {
	switch {
	case r.length == 0, id.Compare(r.first) < 0:
		return 0
	case id == lastID:
		return int64(r.length)
	case id == r.first:
		return 1
	}
	return -1
}

// streamNode reads a base ID and a listpack of entries:
//
//	live deleted n name*n 0
//	(flags msDelta seqDelta (value*n | m (name value)*m) items)*
//
// Entries flagged entrySameFields take their names from the first line.
func (d *decoder) streamNode(r *run) {
	if d.a = d.bytes(d.a); len(d.a) != idBytes {
		d.corrupt("a stream node's ID is %d bytes long", len(d.a))
		return
	}
	base := parseID(d.a)
	d.openPack(false)
	live, deleted := d.number(), d.number()
	d.fields = d.fields[:0]
	for n := d.number(); n > 0 && d.ok(); n-- {
		d.fields = append(d.fields, d.text())
	}
	shared := len(d.fields)
	if d.number() != 0 {
		d.corrupt("a stream node's header does not end")
	}
	for d.more() {
		start := d.pack.count
		flags := d.number()
		id := ID{base.Ms + uint64(d.number()), base.Seq + uint64(d.number())}
		d.fields = d.fields[:shared]
		if flags&entrySameFields != 0 {
			for i := range shared {
				d.fields = append(d.fields, d.fields[i], d.text())
				d.repeatName(d.fields[i])
			}
		} else {
			for n := d.number(); n > 0 && d.ok(); n-- {
				d.fields = append(d.fields, d.text(), d.text())
			}
		}
		fields, items := d.fields[shared:], int64(d.pack.count-start)
		switch {
		case d.number() != items || len(fields) == 0:
			d.corrupt("entry %v does not have its stated fields", id)
		case flags&entryDeleted != 0:
			deleted--
		case id.Compare(r.last) <= 0:
			d.corrupt("entry %v is out of order", id)
		case d.ok():
			if r.length == 0 {
				r.first = id
			}
			live, r.length, r.last = live-1, r.length+1, id
			d.fail(d.sink.Entry(id, fields))
		}
	}
	if live != 0 || deleted != 0 {
		d.corrupt("a stream node does not have its stated entries")
	}
}

// repeatName keeps a small payload from standing for gigabytes, as one long name
// over many entries would. A node usually holds about 100 entries.
func (d *decoder) repeatName(name []byte) {
	const freeBytes, ratio = 64 << 20, 128
	if d.repeated += int64(len(name)); d.src == nil && d.repeated > freeBytes+ratio*int64(len(d.buf)) {
		d.unsupported("a stream whose field names add up to over 128 times its payload")
	}
}

// groupMembers reads a group's pending entries, and who holds them.
func (d *decoder) groupMembers(enc byte, g *Group) {
	var pending []Pending
	for range d.repeat {
		p := Pending{ID: d.rawID(), DeliveredMs: d.timeMs(), Deliveries: d.length()}
		if len(pending) > 0 && p.ID.Compare(pending[len(pending)-1].ID) <= 0 {
			d.corrupt("pending entry %v is out of order", p.ID)
		}
		pending = append(pending, p)
	}
	held := make([]bool, len(pending))
	holdings := func() Seq[ID] {
		var ids []ID
		for range d.repeat {
			id := d.rawID()
			i, found := slices.BinarySearchFunc(pending, id, func(p Pending, id ID) int { return p.ID.Compare(id) })
			if !found || held[i] {
				d.corrupt("entry %v is held twice in group %q, or is not pending", id, g.Name)
				break
			}
			held[i], ids = true, append(ids, id)
		}
		return SeqOf(ids)
	}
	names := map[string]bool{}
	for range d.repeat {
		c := Consumer{Name: d.uniqueName(names, "consumer"), SeenMs: d.timeMs()}
		if c.ActiveMs = c.SeenMs; enc >= encStreamActive {
			c.ActiveMs = d.timeMs()
		}
		c.Pending = holdings()
		g.Consumers = append(g.Consumers, c)
	}
	g.Pending, g.Released = SeqOf(pending), SeqOf[ID](nil)
	if enc >= encStreamReleased {
		g.Released = holdings()
	}
	if i := slices.Index(held, false); i >= 0 {
		d.corrupt("nobody in group %q holds pending entry %v", g.Name, pending[i].ID)
	}
}

func (d *decoder) idmp() *IDMP {
	const maxDurationSeconds, maxSize = 86400, 10000
	m := &IDMP{DurationSeconds: d.length(), MaxSize: d.length()}
	if m.DurationSeconds < 1 || m.DurationSeconds > maxDurationSeconds || m.MaxSize < 1 || m.MaxSize > maxSize {
		d.corrupt("the IDMP settings are out of range")
	}
	producers := map[string]bool{}
	for range d.repeat {
		p := Producer{Name: d.uniqueName(producers, "producer")}
		messages := map[string]bool{}
		for range d.repeat {
			p.Messages = append(p.Messages, Message{d.uniqueName(messages, "message"), d.id()})
		}
		m.Producers = append(m.Producers, p)
	}
	m.Added, m.Duplicates = d.length(), d.length()
	return m
}

func (d *decoder) uniqueName(seen map[string]bool, of string) string {
	name := d.string()
	if seen[name] {
		d.corrupt("%s %.200q appears twice", of, name)
	}
	seen[name] = true
	return name
}
