package stream

import "math"

// An Order ranks pending entries by a time.
type Order int

// The orders. An entry that has no place in one ranks at Never.
const (
	ByDelivery   Order = iota // when it was last delivered, released entries first
	ByRedelivery              // when the group's policy hands it out again
	ByDeadLetter              // when the group's policy gives up on it
	byClaim                   // ByDelivery, without the entries that are known to be gone
	orders
)

// keys returns r's time in each order.
func (p *Policy) keys(r *record) [orders]int64 {
	keys := [orders]int64{r.stamp, Never, Never, r.stamp}
	if r.holder == uint32(Redriven) {
		keys[ByRedelivery] = r.stamp
		return keys
	}
	if r.holder == uint32(Fatal) && p.DeadLetter != "" {
		keys[ByDeadLetter] = r.stamp
		return keys
	}
	if p.RedeliverMs == 0 {
		return keys
	}
	due := r.stamp
	if r.holder >= firstConsumer {
		due += p.wait(r.deliveries)
	}
	fatal := r.holder == uint32(Fatal) || r.deliveries == fatalDeliveries
	if p.MaxDeliveries > 0 && (fatal || int64(r.deliveries) >= p.MaxDeliveries) {
		keys[ByDeadLetter] = due
	} else if !fatal {
		keys[ByRedelivery] = due
	}
	return keys
}

// wait returns how long an entry stays with its consumer after a delivery.
func (p *Policy) wait(deliveries uint32) int64 {
	if p.BackoffMs == 0 {
		return p.RedeliverMs
	}
	doublings := max(deliveries, 1) - 1
	if p.RedeliverMs > p.BackoffMs>>doublings {
		return p.BackoffMs
	}
	return p.RedeliverMs << doublings
}

func (l *pendingList) setPolicy(p Policy) {
	l.policy = p
	l.root.loosen(ByRedelivery)
	l.root.loosen(ByDeadLetter)
}

// loosen forgets the bounds of an order in which keys may have fallen.
func (n *pendingNode) loosen(o Order) {
	if n == nil {
		return
	}
	n.earliest[o] = math.MinInt64
	for _, child := range n.children {
		child.loosen(o)
	}
}

// earliest bounds from below the least key in an order.
func (l *pendingList) earliest(o Order) int64 {
	if l.count == 0 {
		return Never
	}
	return l.root.earliest[o]
}

// A filter selects records in a walk by ID.
type filter struct {
	from     ID
	byHolder bool
	holder   uint32
	maxStamp int64
}

func (n *pendingNode) ascend(f *filter, yield func(*record) bool) bool {
	if f.maxStamp != Never && n.earliest[ByDelivery] > f.maxStamp || f.byHolder && !n.mayHold(f.holder) {
		return true
	}
	if n.children != nil {
		for _, child := range n.children[n.childFor(f.from):] {
			if !child.ascend(f, yield) {
				return false
			}
		}
		return true
	}
	records := n.records()
	i, _ := searchRecords(records, f.from)
	for ; i < len(records); i++ {
		if r := &records[i]; r.stamp <= f.maxStamp && (!f.byHolder || r.holder == f.holder) && !yield(r) {
			return false
		}
	}
	return true
}

func (n *pendingNode) mayHold(holder uint32) bool {
	if n.children == nil {
		return n.holders&(1<<(holder%64)) != 0
	}
	bucket := int(holder % heldBuckets)
	return bucket < len(n.held) && n.held[bucket] > 0
}

// A candidate is a record, or a node whose records all rank at or after it.
type candidate struct {
	key    int64
	id     ID
	node   *pendingNode
	record *record
}

func (a *candidate) less(b *candidate) bool {
	return a.key < b.key || a.key == b.key && a.id.Less(b.id)
}

// oldest yields the records from an ID on whose key is at most cutoff, by key
// and then ID. It searches best first, and tightens the bounds of the leaves
// that it opens.
func (l *pendingList) oldest(o Order, from ID, cutoff int64, yield func(r *record, key int64) bool) {
	if l.earliest(o) > cutoff {
		return
	}
	l.queue = append(l.queue[:0], candidate{key: l.root.earliest[o], node: l.root})
	defer func() { clear(l.queue) }()
	for len(l.queue) > 0 {
		c := l.pop()
		if c.record != nil {
			if !yield(c.record, c.key) {
				return
			}
			continue
		}
		least, first := int64(Never), c.node.childFor(from)
		for i, child := range c.node.children {
			if i > 0 {
				c.id = child.low
			}
			key := child.earliest[o]
			if least = min(least, key); key <= cutoff && i >= first {
				l.push(candidate{key: key, id: c.id, node: child})
			}
		}
		records := c.node.records()
		for i := range records {
			key := l.policy.keys(&records[i])[o]
			if o == byClaim && l.gone[records[i].id] {
				continue
			}
			if least = min(least, key); key <= cutoff && !records[i].id.Less(from) {
				l.push(candidate{key: key, id: records[i].id, record: &records[i]})
			}
		}
		c.node.tighten(o, least)
	}
}

func (n *pendingNode) tighten(o Order, least int64) {
	for n != nil && n.earliest[o] != least {
		n.earliest[o] = least
		if n = n.parent; n != nil {
			for _, child := range n.children {
				least = min(least, child.earliest[o])
			}
		}
	}
}

// push and pop keep l.queue a binary heap; container/heap would allocate for each item.
func (l *pendingList) push(c candidate) {
	q := append(l.queue, c)
	for i := len(q) - 1; i > 0 && q[i].less(&q[(i-1)/2]); i = (i - 1) / 2 {
		q[i], q[(i-1)/2] = q[(i-1)/2], q[i]
	}
	l.queue = q
}

func (l *pendingList) pop() candidate {
	q, last := l.queue, len(l.queue)-1
	top := q[0]
	q[0], q[last] = q[last], candidate{}
	q = q[:last]
	for i, child := 0, 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].less(&q[child]) {
			child++
		}
		if !q[child].less(&q[i]) {
			break
		}
		q[i], q[child] = q[child], q[i]
	}
	l.queue = q
	return top
}
