package keyspace

import "github.com/millrace-mq/millrace/internal/ds/stream"

func (v *streamValue) dump(d *dumper) error {
	s := v.data
	putSettings(d.effect(opStreamSettings), s.Settings())
	for image := range s.SegmentImages() {
		w := d.effect(opStreamSegment).Bytes(image.Index).Bool(image.Chunk != nil)
		if d.err != nil {
			return d.err
		}
		if image.Chunk != nil {
			if err := d.chunk(w, image.Chunk); err != nil {
				return err
			}
		}
	}
	putCounters(d.effect(opStreamCounters), s.Counters())
	for _, g := range s.Groups() {
		dumpGroup(d, g)
	}
	for producer, messages := range s.Producers() {
		for _, m := range messages {
			putID(d.effect(opStreamRemember).Bytes(producer).String(m.Name), m.ID)
		}
	}
	if stats := s.IDMPStats(); stats != (stream.IDMPStats{}) {
		d.effect(opStreamIDMPTotals).Int(stats.Added).Int(stats.Duplicates)
	}
	var fields [][]byte
	for e := range s.Scheduled() {
		fields = e.AppendTo(fields[:0])
		d.effect(opStreamSchedule).Bytes(e.Name).Int(e.DueMs).List(fields)
	}
	return d.err
}

func dumpGroup(d *dumper, g *stream.Group) {
	const pendingPerEffect = 1024
	putGroup(d.effect(opGroupPlace), g)
	if *g.Policy() != (stream.Policy{}) {
		putPolicy(d.effect(opGroupPolicy), g)
	}
	for _, key := range g.Origins() {
		d.effect(opGroupOrigin).String(g.Name()).String(key)
	}
	for _, c := range g.SortedConsumers() {
		putConsumer(d.effect(opConsumerPut), g, c)
	}
	left := g.PendingLen()
	page := make([]stream.Pending, 0, min(left, pendingPerEffect))
	for p := range g.Pending(stream.Query{}) {
		left--
		if page = append(page, p); len(page) == pendingPerEffect || left == 0 {
			putPending(d.effect(opGroupPending), g, page)
			page = page[:0]
		}
	}
	for e := range g.Bodies() {
		putID(d.effect(opGroupBody).String(g.Name()), e.ID).List(e.AppendTo(nil))
	}
}
