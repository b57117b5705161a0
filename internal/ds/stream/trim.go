package stream

// Refs says what removing an entry does about groups that still need it.
type Refs uint8

// The choices of Redis's KEEPREF, DELREF and ACKED.
const (
	KeepRefs   Refs = iota // leave pending lists alone
	DeleteRefs             // clear the entry from them
	OnlyAcked              // keep the entry
)

// Trim is the trimming clause of XADD or XTRIM.
type Trim struct {
	ByID        bool // MINID, not MAXLEN
	MinID       ID
	MaxLen      int
	Approximate bool
	Limit       int // on the entries removed; 0: none
	Refs        Refs
	From        ID // the Rest of the last step's Removal
}

// PlanTrim returns what t removes, and pins what Remove needs for that.
func (s *Stream) PlanTrim(op *Op, t *Trim) (r Removal, err error) {
	if s.length == 0 || t.satisfied(s.length, s.FirstID()) {
		return r, nil
	}
	maxHeldBytes := op.MaxHeldBytes
	op.MaxHeldBytes = 0 // a trim is never refused: it goes in steps
	switch {
	case t.Approximate || t.Refs == OnlyAcked:
		r, err = s.planByNode(op, t, maxHeldBytes)
	case t.ByID:
		r.Through, _ = t.MinID.Prev()
	default:
		r.Through, err = s.nthID(op, s.length-t.MaxLen)
	}
	if err == nil {
		_, _, err = s.cutAbove(op, r.Through)
	}
	op.MaxHeldBytes = maxHeldBytes
	return r, err
}

func (t *Trim) satisfied(length int, first ID) bool {
	if t.ByID {
		return !first.Less(t.MinID)
	}
	return length <= t.MaxLen
}

// nthID returns the ID of the nth entry, counting from one.
func (s *Stream) nthID(op *Op, n int) (ID, error) {
	i := 0
	for ; n > int(s.segments[i].live); i++ {
		n -= int(s.segments[i].live)
	}
	g := s.segments[i]
	slot := int(g.lo)
	for range n - 1 {
		slot = g.liveFrom(slot + 1)
	}
	return s.idAt(op, position{i, slot})
}

func (s *Stream) idAt(op *Op, at position) (ID, error) {
	g := s.segments[at.segment]
	switch at.slot {
	case int(g.lo):
		return g.first, nil
	case int(g.hi) - 1:
		return g.last, nil
	}
	b, err := s.block(op, g)
	if err != nil {
		return ID{}, err
	}
	return b.id(at.slot), nil
}

// A node is the live entries that Redis would keep in one of its nodes, which
// some of its trimming goes by. Slots have ordinals, and each run of
// Op.NodeEntries ordinals is a node.
type node struct {
	first, last position
	next        position // the first entry after the node
	live        int
	end         int64 // the ordinal after the node
}

// Nodes returns about how many nodes Redis would keep the entries in.
func (s *Stream) Nodes(op *Op) int {
	step := int(op.nodeEntries())
	return s.length/step + min(s.length%step, 1)
}

func nodeEnd(ordinal, step int64) int64 { return ordinal - ordinal%step + step }

func (s *Stream) nodeAt(at position, step int64) node {
	n := node{first: at, end: nodeEnd(s.segments[at.segment].ordinal+int64(at.slot), step)}
	for at.segment < len(s.segments) {
		g := s.segments[at.segment]
		stop := int(min(int64(g.hi), n.end-g.ordinal))
		if stop <= at.slot {
			break
		}
		n.live += g.countLive(at.slot, stop)
		n.last = position{at.segment, g.liveBefore(stop)}
		at = s.after(n.last)
	}
	n.next = at
	return n
}

// after returns the position of the next live entry, or one past the segments.
func (s *Stream) after(at position) position {
	if g := s.segments[at.segment]; at.slot+1 < int(g.hi) {
		return position{at.segment, g.liveFrom(at.slot + 1)}
	}
	if at.segment+1 == len(s.segments) {
		return position{segment: at.segment + 1}
	}
	return position{at.segment + 1, int(s.segments[at.segment+1].lo)}
}

// nodeIsBelow reports whether all of n, deleted entries included, is below id.
func (s *Stream) nodeIsBelow(op *Op, n *node, id ID) (bool, error) {
	if i := n.last.segment + 1; i < len(s.segments) && !id.Less(s.segments[i].first) {
		return true, nil
	}
	g := s.segments[n.last.segment]
	top, err := s.idAt(op, position{n.last.segment, int(min(int64(g.slots), n.end-g.ordinal)) - 1})
	return top.Less(id), err
}

// A step of a trim ends once it holds these parts of Op.MaxHeldBytes.
const (
	shareBetweenNodes = 64
	shareWithinNode   = 2
)

// planByNode follows Redis: it takes nodes while all of a node could go, and
// looks inside the next one unless a plain ~ allows it not to. Behind an entry
// that it keeps it has to read every chunk, so it leaves the rest to a next step.
func (s *Stream) planByNode(op *Op, t *Trim, maxHeldBytes int) (r Removal, err error) {
	floor := MaxID()
	if t.Refs == OnlyAcked {
		floor = s.settledThrough()
	}
	var (
		at      = position{0, int(s.segments[0].lo)}
		prefix  position // the last entry of the unbroken run removed
		removed int
		broken  = s.FirstID().Less(t.From) // an entry was kept
	)
	if broken {
		if at, _, err = s.find(op, t.From, new(block)); err != nil {
			return r, err
		}
	}
	start, paused := at, false
	pause := func(share int) bool {
		paused = maxHeldBytes > 0 && op.heldBytes > maxHeldBytes/share && at != start
		return paused
	}
	for whole := true; whole && !paused && at.segment < len(s.segments); {
		n := s.nodeAt(at, op.nodeEntries())
		if t.Limit > 0 && removed+n.live > t.Limit || pause(shareBetweenNodes) {
			break
		}
		if whole = s.length-removed-n.live >= t.MaxLen; t.ByID {
			if whole, err = s.nodeIsBelow(op, &n, t.MinID); err != nil {
				return r, err
			}
		}
		if whole && !broken && !floor.Less(s.segments[n.last.segment].last) {
			prefix, removed, at = n.last, removed+n.live, n.next
			continue
		}
		if t.Refs == KeepRefs {
			break
		}
		for ; at != n.next && !pause(shareWithinNode); at = s.after(at) {
			id, err := s.idAt(op, at)
			if err != nil {
				return r, err
			}
			if t.satisfied(s.length-removed, id) || t.Refs == OnlyAcked && s.unread(id) {
				whole = false
				break
			}
			switch {
			case t.Refs == OnlyAcked && s.Needed(id):
				broken = true
				continue
			case broken:
				if _, err := s.block(op, s.segments[at.segment]); err != nil {
					return r, err
				}
				r.IDs = append(r.IDs, id)
			default:
				prefix = at
			}
			removed++
		}
	}
	if paused {
		r.Rest, err = s.idAt(op, at)
	}
	if err == nil && removed > len(r.IDs) {
		r.Through, err = s.idAt(op, prefix)
	}
	return r, err
}
