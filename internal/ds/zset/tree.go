package zset

import (
	"bytes"
	"slices"
)

const (
	maxEntries = 64
	// A leaf is larger only if it holds a single entry.
	maxLeafBytes = 8 << 10
	// Separators are rarely long. This only keeps their offsets within 32 bits.
	maxBranchBytes = 1 << 30
)

// A node is a subtree of a B+tree that counts its entries. In a leaf the page
// holds the entries. In a branch it holds separators: kids[i] sorts before
// separator i, and kids[i+1] does not. Only the root may be empty.
type node struct {
	page
	count int
	kids  []node
}

func (n *node) leaf() bool { return n.kids == nil }

// own makes n safe to change, by copying it if it is shared.
func (n *node) own() {
	if !n.shared {
		return
	}
	n.shared = false
	n.resize(len(n.buf))
	n.kids = slices.Clone(n.kids)
	for i := range n.kids {
		n.kids[i].shared = true
	}
}

// rank returns how many entries sort before the given one, and whether it is there.
func (n *node) rank(score float64, member []byte) (rank int, found bool) {
	for !n.leaf() {
		i := n.countThrough(score, member)
		for j := range n.kids[:i] {
			rank += n.kids[j].count
		}
		n = &n.kids[i]
	}
	i := n.countThrough(score, member)
	if i > 0 && n.score(i-1) == score && bytes.Equal(n.member(i-1), member) {
		return rank + i - 1, true
	}
	return rank + i, false
}

// kidAt returns the kid that holds a rank, and the rank within it.
func (n *node) kidAt(rank int) (i, within int) {
	if rank < n.count/2 {
		for ; rank >= n.kids[i].count; i++ {
			rank -= n.kids[i].count
		}
		return i, rank
	}
	for i, rank = len(n.kids), rank-n.count; rank < 0; rank += n.kids[i].count {
		i--
	}
	return i, rank
}

// leafAt returns the leaf that holds a rank, and the position in it.
func (n *node) leafAt(rank int) (*node, int) {
	for !n.leaf() {
		var i int
		i, rank = n.kidAt(rank)
		n = &n.kids[i]
	}
	return n, rank
}

// add puts a new entry in the tree whose root is n.
func (n *node) add(score float64, member []byte) {
	for !n.tryAdd(score, member, true) {
		*n = node{count: n.count, kids: []node{*n}}
	}
}

// tryAdd adds an entry below n, or reports that n must be split first. last
// tells whether n is at the tree's right edge.
func (n *node) tryAdd(score float64, member []byte, last bool) bool {
	if n.leaf() {
		n.warm()
		if n.n == maxEntries || n.n > 0 && n.used()+slotBytes+len(member) > maxLeafBytes {
			return false
		}
		n.own()
		n.insert(n.countThrough(score, member), score, member)
		n.count++
		return true
	}
	n.own()
	for {
		i := n.countThrough(score, member)
		lastKid := last && i == n.len()
		switch {
		case n.kids[i].tryAdd(score, member, lastKid):
			n.count++
			return true
		case n.n == maxEntries || n.n > 2 && n.used() > maxBranchBytes:
			return false
		case n.kids[i].leaf():
			n.splitLeaf(i, score, member, lastKid)
		default:
			n.splitBranch(i)
		}
	}
}

// splitLeaf divides kid i to make room for an entry. It may leave one side
// empty, and that side is where the entry belongs.
func (n *node) splitLeaf(i int, score float64, member []byte, last bool) {
	left := &n.kids[i]
	at := left.len() / 2
	// Rising scores leave full leaves behind, and a lone large entry is not copied.
	if place := left.countThrough(score, member); left.n == 1 || last && place == left.len() {
		at = place
	}
	lowScore, low, highScore, high := score, member, score, member
	if at > 0 {
		lowScore, low = left.score(at-1), left.member(at-1)
	}
	if at < left.len() {
		highScore, high = left.score(at), left.member(at)
	}
	if lowScore == highScore {
		n.insert(i, highScore, shortestAbove(low, high))
	} else {
		n.insert(i, highScore, nil)
	}

	var right node
	switch {
	case at == 0:
		*left, right = right, *left
	case at == left.len():
		right.resize(min(left.used(), maxLeafBytes))
	default:
		left.own()
		right.resize(left.used() * 3 / 4)
		right.appendFrom(&left.page, at)
		left.remove(at, left.len())
		left.count, right.count = left.len(), right.len()
	}
	n.kids = slices.Insert(n.kids, i+1, right)
}

// shortestAbove returns the shortest prefix of high that sorts after low.
func shortestAbove(low, high []byte) []byte {
	i := 0
	for i < len(low) && low[i] == high[i] {
		i++
	}
	return high[:i+1]
}

func (n *node) splitBranch(i int) {
	left := &n.kids[i]
	left.own()
	at := left.len() / 2
	n.insert(i, left.score(at), left.member(at))
	right := node{kids: slices.Clone(left.kids[at+1:])}
	right.resize(left.used())
	right.appendFrom(&left.page, at+1)
	for j := range right.kids {
		right.count += right.kids[j].count
	}
	left.remove(at, left.len())
	left.kids = slices.Delete(left.kids, at+1, len(left.kids))
	left.count -= right.count
	n.kids = slices.Insert(n.kids, i+1, right)
}

// delete removes an entry that is there.
func (n *node) delete(score float64, member []byte) {
	n.own()
	n.count--
	if n.leaf() {
		n.warm()
		i := n.countThrough(score, member)
		n.remove(i-1, i)
		return
	}
	i := n.countThrough(score, member)
	n.kids[i].delete(score, member)
	n.tidy(i)
}

// cut removes the entries from a rank to the end of its leaf, or limit of them
// if that is fewer, and returns how many.
func (n *node) cut(rank, limit int) (removed int) {
	n.own()
	if n.leaf() {
		removed = min(limit, n.len()-rank)
		n.remove(rank, rank+removed)
	} else {
		i, within := n.kidAt(rank)
		removed = n.kids[i].cut(within, limit)
		n.tidy(i)
	}
	n.count -= removed
	return removed
}

// tidy drops kid i if it is empty, or joins it to a neighbour if both are small.
func (n *node) tidy(i int) {
	switch kid := &n.kids[i]; {
	case n.n == 0 || kid.n >= maxEntries/4:
	case kid.count == 0:
		separator := max(i-1, 0)
		n.remove(separator, separator+1)
		n.kids = slices.Delete(n.kids, i, i+1)
	case i > 0 && n.joinable(i-1):
		n.join(i - 1)
	case i < n.len() && n.joinable(i):
		n.join(i)
	}
}

// joinable reports whether kids i and i+1 fit one node with room to spare.
func (n *node) joinable(i int) bool {
	left, right := &n.kids[i], &n.kids[i+1]
	return left.n+right.n <= maxEntries*3/4 && left.used()+right.used() <= maxLeafBytes*3/4
}

func (n *node) join(i int) {
	left, right := &n.kids[i], &n.kids[i+1]
	left.own()
	if !left.leaf() {
		right.own()
		left.insert(left.len(), n.score(i), n.member(i))
		left.kids = append(left.kids, right.kids...)
	}
	left.appendFrom(&right.page, 0)
	left.count += right.count
	n.remove(i, i+1)
	n.kids = slices.Delete(n.kids, i+1, i+2)
}

// shorten removes the levels at the top of the tree that have only one kid.
func (n *node) shorten() {
	for len(n.kids) == 1 {
		n.own()
		*n = n.kids[0]
	}
}
