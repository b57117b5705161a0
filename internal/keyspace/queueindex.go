package keyspace

import "slices"

// A queue is a stream or a list.
type queue interface {
	value
	listing() *listed
}

// listed is what monitoring keeps in a queue. None of it is logged or undone.
type listed struct {
	key  string
	out  int64 // messages delivered or popped
	slot int
}

func (l *listed) listing() *listed { return l }

// queueIndex finds a database's queues without walking its other keys. A queue
// keeps its slot, so a walk in steps meets each that lasts throughout it once.
type queueIndex struct {
	slots []queue // nil where free
	free  []int32
}

func asQueue(v value) queue {
	switch v := v.(type) {
	case *listValue:
		return v
	case *streamValue:
		return v
	}
	return nil
}

// replace notes that v takes the place of old under key. Either may be nil.
func (x *queueIndex) replace(key []byte, old, v value) {
	if q := asQueue(old); q != nil {
		slot := q.listing().slot
		x.slots[slot], x.free = nil, append(x.free, int32(slot))
		if x.len() == 0 {
			x.slots, x.free = emptied(x.slots[:0]), emptied(x.free[:0])
		}
	}
	q := asQueue(v)
	if q == nil {
		return
	}
	l := q.listing()
	// A list that is emptied and filled again still has its name.
	if l.key != string(key) {
		l.key = string(key)
	}
	if last := len(x.free) - 1; last >= 0 {
		l.slot, x.free = int(x.free[last]), x.free[:last]
		x.slots[l.slot] = q
	} else {
		l.slot, x.slots = len(x.slots), append(x.slots, q)
	}
}

func (x *queueIndex) len() int { return len(x.slots) - len(x.free) }

// Queues returns the number of streams and lists in the selected database.
func (tx *Tx) Queues() int { return tx.db.queues.len() }

// The server's totals leave replayed messages out, so that a cluster's add up.
func (tx *Tx) countIn(n int) {
	if tx.nowMs != 0 {
		tx.Stats.MessagesIn += int64(n)
	}
}

func (tx *Tx) countOut(q *listed, n int) {
	if q.out += int64(n); tx.nowMs != 0 {
		tx.Stats.MessagesOut += int64(n)
	}
}

// arrivals dates a list's elements, which carry no time, by noting how many had
// been pushed by the end of some seconds. It takes the list for first in, first
// out, and so never makes the oldest element older than it is.
type arrivals struct {
	marks      []arrival // oldest first
	lastSecond uint32    // of the latest push
}

// An arrival's count wraps around, so only differences mean anything.
type arrival struct{ pushed, second uint32 }

func (a *arrivals) clone() arrivals { return arrivals{slices.Clone(a.marks), a.lastSecond} }

// notePush is called before n elements are pushed.
func (v *listValue) notePush(tx *Tx, n int) {
	if tx.countIn(n); v.arrivals.lastSecond != tx.nowSeconds {
		v.arrivals.begin(tx.nowSeconds, uint32(v.out), v.Len())
	}
}

// begin starts a new second.
func (a *arrivals) begin(second, popped uint32, length int) {
	a.dropPopped(popped)
	if length > 0 {
		a.marks = append(a.marks, arrival{popped + uint32(length), a.lastSecond})
	}
	a.lastSecond = second
	// Marks cost little beside the elements, and are kept evenly spread.
	if n := len(a.marks); n > min(32, 2+length/8) {
		gap := func(i int) uint32 { return a.marks[i+1].second - a.marks[i-1].second }
		closest := 1
		for i := 2; i < n-1; i++ {
			if gap(i) < gap(closest) {
				closest = i
			}
		}
		a.marks = slices.Delete(a.marks, closest, closest+1)
	}
}

func (a *arrivals) dropPopped(popped uint32) {
	a.marks = slices.DeleteFunc(a.marks, func(m arrival) bool { return int32(m.pushed-popped) <= 0 })
}

// oldestSecond returns when the oldest element came, at the latest.
func (a *arrivals) oldestSecond(popped uint32) uint32 {
	if a.dropPopped(popped); len(a.marks) > 0 {
		return a.marks[0].second
	}
	return a.lastSecond
}
