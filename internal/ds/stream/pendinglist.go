package stream

import "slices"

// A pendingList is a B+ tree of records by ID. It has no second index:
// instead each node summarises what lies below it, so that a search by
// consumer or by time enters only the nodes that can answer it. Clones share
// the leaves' records, never nodes.
type pendingList struct {
	root   *pendingNode
	recent *pendingNode // the leaf last changed
	top    ID           // no record is above this
	count  int
	policy Policy
	gone   map[ID]bool // see Group.NoteGone; soft
	spare  []record    // the array of a leaf that emptied
	queue  []candidate // scratch for oldest
}

// A record is a pending entry in 32 bytes.
type record struct {
	id         ID
	stamp      int64  // see Pending.Stamp
	holder     uint32 // a State, or firstConsumer + a consumer's number
	deliveries uint32 // see Group.deliveries
}

type pendingNode struct {
	parent *pendingNode
	low    ID // the least ID that belongs here; unused in a first child
	// earliest bounds from below each order's keys. Removals leave it stale
	// and searches tighten it, so a queue that never claims does not pay.
	earliest [orders]int64

	children []*pendingNode
	held     []uint32 // records below, by holder modulo heldBuckets

	array   []record // the leaf's records are array[start:]
	start   int32
	shared  bool   // with a clone
	holders uint64 // a bit, modulo 64, for each holder that may be in the leaf
}

const (
	leafRecords = 128
	fanout      = 32
	heldBuckets = 4096
)

func newPendingNode(low ID) *pendingNode {
	return &pendingNode{low: low, earliest: [orders]int64{Never, Never, Never, Never}}
}

func (n *pendingNode) records() []record { return n.array[n.start:] }

func (n *pendingNode) width() int { return len(n.children) + len(n.records()) }

func (l *pendingList) clone() pendingList {
	c := pendingList{top: l.top, count: l.count, policy: l.policy}
	if l.root != nil {
		c.root = l.root.clone(nil)
	}
	return c
}

func (n *pendingNode) clone(parent *pendingNode) *pendingNode {
	n.shared = true
	c := *n
	c.parent, c.children, c.held = parent, slices.Clone(n.children), slices.Clone(n.held)
	for i, child := range c.children {
		c.children[i] = child.clone(&c)
	}
	return &c
}

// childFor returns the index of the child in which id belongs.
func (n *pendingNode) childFor(id ID) int {
	lo, hi := 1, len(n.children)
	for lo < hi {
		if mid := (lo + hi) / 2; id.Less(n.children[mid].low) {
			hi = mid
		} else {
			lo = mid + 1
		}
	}
	return lo - 1
}

func searchRecords(records []record, id ID) (int, bool) {
	if len(records) > 0 && records[0].id == id {
		return 0, true
	}
	lo, hi := 0, len(records)
	for lo < hi {
		if mid := (lo + hi) / 2; records[mid].id.Less(id) {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo, lo < len(records) && records[lo].id == id
}

// locate returns where id is or belongs. The list must have a root.
func (l *pendingList) locate(id ID) (leaf *pendingNode, i int, found bool) {
	if l.top.Less(id) {
		for leaf = l.root; leaf.children != nil; {
			leaf = leaf.children[len(leaf.children)-1]
		}
		return leaf, len(leaf.records()), false
	}
	if leaf = l.recent; leaf != nil {
		if i, found = searchRecords(leaf.records(), id); found {
			return leaf, i, true
		}
	}
	for leaf = l.root; leaf.children != nil; {
		leaf = leaf.children[leaf.childFor(id)]
	}
	i, found = searchRecords(leaf.records(), id)
	return leaf, i, found
}

// get returns id's record, valid until the next change, or nil.
func (l *pendingList) get(id ID) *record {
	if l.count == 0 {
		return nil
	}
	if leaf, i, found := l.locate(id); found {
		return &leaf.records()[i]
	}
	return nil
}

// first returns the least ID. The list must not be empty.
func (l *pendingList) first() ID {
	n := l.root
	for n.children != nil {
		n = n.children[0]
	}
	return n.records()[0].id
}

// last returns the greatest ID. The list must not be empty.
func (l *pendingList) last() ID {
	n := l.root
	for n.children != nil {
		n = n.children[len(n.children)-1]
	}
	return n.array[len(n.array)-1].id
}

// put inserts r, or replaces and returns the record with its ID.
func (l *pendingList) put(r record) (old record, replaced bool) {
	if l.root == nil {
		l.root = newPendingNode(ID{})
	}
	leaf, i, found := l.locate(r.id)
	if found {
		leaf.unshare()
		old, leaf.records()[i] = leaf.records()[i], r
		leaf.parent.hold(old.holder, -1)
	} else {
		if len(leaf.records()) == leafRecords {
			leaf, i = l.splitLeaf(leaf, i, r.id)
		}
		leaf.insert(i, r)
		l.count++
		if l.top.Less(r.id) {
			l.top = r.id
		}
	}
	leaf.holders |= 1 << (r.holder % 64)
	leaf.parent.hold(r.holder, 1)
	for o, key := range l.policy.keys(&r) {
		for n := leaf; n != nil && key < n.earliest[o]; n = n.parent {
			n.earliest[o] = key
		}
	}
	return old, found
}

// hold counts records of a holder in n, which may be nil, and its ancestors.
func (n *pendingNode) hold(holder uint32, delta int) {
	for ; n != nil; n = n.parent {
		n.add(int(holder%heldBuckets), uint32(delta))
	}
}

func (n *pendingNode) add(bucket int, delta uint32) {
	if bucket >= len(n.held) {
		n.held = append(n.held, make([]uint32, bucket+1-len(n.held))...)
	}
	n.held[bucket] += delta
}

func (n *pendingNode) unshare() {
	if n.shared {
		n.move(len(n.records()))
	}
}

// move gives the leaf an array of its own.
func (n *pendingNode) move(capacity int) {
	n.array, n.start, n.shared = append(make([]record, 0, capacity), n.records()...), 0, false
}

func (n *pendingNode) insert(i int, r record) {
	switch size := len(n.records()); {
	case n.shared || size == cap(n.array):
		n.move(min(2*size+1, leafRecords))
	case len(n.array) == cap(n.array):
		n.array, n.start = n.array[:copy(n.array, n.records())], 0
	}
	n.array = append(n.array, r)
	if records := n.records(); i < len(records)-1 {
		copy(records[i+1:], records[i:])
		records[i] = r
	}
}

// splitLeaf makes room for id at index i of a full leaf, and returns its place.
func (l *pendingList) splitLeaf(leaf *pendingNode, i int, id ID) (*pendingNode, int) {
	right := newPendingNode(id)
	if l.top.Less(id) { // IDs mostly rise, so leave the leaf full
		if right.array, l.spare = l.spare, nil; right.array == nil {
			right.array = make([]record, 0, leafRecords)
		}
		l.attach(leaf, right)
		return right, 0
	}
	const half = leafRecords / 2
	right.array = slices.Clone(leaf.records()[half:])
	right.low, right.earliest, right.holders = right.array[0].id, leaf.earliest, leaf.holders
	leaf.array = leaf.array[:leaf.start+half]
	leaf.move(half + 1)
	l.attach(leaf, right)
	if i > half {
		return right, i - half
	}
	return leaf, i
}

// attach puts right, just split from left, beside it.
func (l *pendingList) attach(left, right *pendingNode) {
	parent := left.parent
	if parent == nil {
		l.root = newPendingNode(ID{})
		l.root.adopt(left, right)
		return
	}
	right.parent = parent
	parent.children = slices.Insert(parent.children, slices.Index(parent.children, left)+1, right)
	if len(parent.children) <= fanout {
		return
	}
	children, at := parent.children, fanout/2
	if children[fanout] == right {
		at = fanout
	}
	uncle := newPendingNode(children[at].low)
	uncle.adopt(children[at:]...)
	for bucket, count := range uncle.held {
		parent.held[bucket] -= count
	}
	parent.children = slices.Delete(children, at, len(children))
	l.attach(parent, uncle)
}

// adopt appends children to n and to its summaries.
func (n *pendingNode) adopt(children ...*pendingNode) {
	n.children = append(n.children, children...)
	for _, child := range children {
		child.parent = n
		n.lower(child)
		for bucket, count := range child.held {
			n.add(bucket, count)
		}
		for _, r := range child.records() {
			n.add(int(r.holder%heldBuckets), 1)
		}
	}
}

func (n *pendingNode) lower(by *pendingNode) {
	for o, key := range by.earliest {
		n.earliest[o] = min(n.earliest[o], key)
	}
}

// delete removes and returns id's record.
func (l *pendingList) delete(id ID) (old record, found bool) {
	if l.count == 0 {
		return old, false
	}
	leaf, i, found := l.locate(id)
	if !found {
		return old, false
	}
	l.recent = leaf
	old = leaf.records()[i]
	if i > 0 {
		leaf.unshare()
	}
	if records := leaf.records(); i == 0 {
		leaf.start++
	} else if i < len(records)/2 {
		copy(records[1:], records[:i])
		leaf.start++
	} else {
		copy(records[i:], records[i+1:])
		leaf.array = leaf.array[:len(leaf.array)-1]
	}
	leaf.parent.hold(old.holder, -1)
	l.count--
	// A leaf that is drained in order is about to go. One that is thinned out
	// may stay for good, and should not keep a whole array.
	if size := len(leaf.records()); size == 0 || size < leafRecords/4 && (i > 0 || size&7 == 1) {
		l.shrink(leaf, i > 0)
	}
	return old, true
}

// shrink removes an empty node, or merges a sparse one into its left sibling.
func (l *pendingList) shrink(n *pendingNode, compact bool) {
	parent := n.parent
	if parent == nil {
		l.shrinkRoot()
		return
	}
	limit, i := leafRecords, slices.Index(parent.children, n)
	if n.children != nil {
		limit = fanout
	}
	if n.width() > 0 {
		if i == 0 || n.width() >= limit/4 || parent.children[i-1].width()+n.width() > limit/2 {
			if compact && 4*len(n.records()) < cap(n.array) {
				n.move(len(n.records()))
			}
			return
		}
		parent.children[i-1].absorb(n)
	}
	if !n.shared && cap(n.array) == leafRecords {
		l.spare = n.array[:0]
	}
	l.recent = nil
	parent.children = slices.Delete(parent.children, i, i+1)
	l.shrink(parent, false)
}

func (l *pendingList) shrinkRoot() {
	for len(l.root.children) == 1 {
		l.root = l.root.children[0]
		l.root.parent = nil
	}
	if l.count > 0 {
		return
	}
	array := l.root.array[:0]
	if l.root.shared {
		array = nil
	}
	*l.root = pendingNode{earliest: [orders]int64{Never, Never, Never, Never}, array: array}
	l.top, l.spare, l.queue = ID{}, nil, nil
}

// absorb takes over the contents of n's right sibling.
func (n *pendingNode) absorb(right *pendingNode) {
	if right.children != nil {
		right.children[0].low = right.low
		n.adopt(right.children...)
		return
	}
	n.array, n.start, n.shared = slices.Concat(n.records(), right.records()), 0, false
	n.holders |= right.holders
	n.lower(right)
}
