package stream

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/ds/chunk"
)

var errCold = errors.New("cold chunk")

// flakyLoader fails one load in five, when it has a source of randomness.
type flakyLoader struct{ rand *rand.Rand }

func (l flakyLoader) Load(c *chunk.Chunk) ([]byte, error) {
	if l.rand != nil && l.rand.IntN(5) == 0 {
		return nil, errCold
	}
	return chunk.Memory{}.Load(c)
}

type undoLog []func()

func (u *undoLog) Push(inverse func()) { *u = append(*u, inverse) }

func memoryOp() *Op { return &Op{Loader: chunk.Memory{}} }

type modelEntry struct {
	id      ID
	text    string
	size    int64
	deleted bool
}

// entryModel keeps entries as Redis does: in nodes, with deleted ones marked.
type entryModel struct {
	nodes [][]modelEntry
	step  int
}

func (m *entryModel) clone() *entryModel {
	c := &entryModel{step: m.step}
	for _, n := range m.nodes {
		c.nodes = append(c.nodes, slices.Clone(n))
	}
	return c
}

func (m *entryModel) add(id ID, fields [][]byte) {
	if len(m.nodes) == 0 || len(m.nodes[len(m.nodes)-1]) == m.step {
		m.nodes = append(m.nodes, nil)
	}
	last := &m.nodes[len(m.nodes)-1]
	*last = append(*last, modelEntry{id: id, text: fmt.Sprintf("%v %q", id, fields), size: int64(fieldsSize(fields))})
}

func liveOf(nodes ...[]modelEntry) []modelEntry {
	return slices.DeleteFunc(slices.Concat(nodes...), func(e modelEntry) bool { return e.deleted })
}

func (m *entryModel) remove(doomed func(ID) bool) (n int) {
	for _, node := range m.nodes {
		for i := range node {
			if !node[i].deleted && doomed(node[i].id) {
				node[i].deleted = true
				n++
			}
		}
	}
	m.nodes = slices.DeleteFunc(m.nodes, func(n []modelEntry) bool { return len(liveOf(n)) == 0 })
	return n
}

func (m *entryModel) trim(t *Trim, needed func(ID) bool) int {
	length, doomed := len(liveOf(m.nodes...)), map[ID]bool{}
	for _, node := range m.nodes {
		live := liveOf(node)
		whole := length-len(live) >= t.MaxLen
		if t.ByID {
			whole = node[len(node)-1].id.Less(t.MinID)
		}
		if t.Limit > 0 && len(doomed)+len(live) > t.Limit || !whole && t.Approximate && t.Refs == KeepRefs {
			break
		}
		for _, e := range live {
			if !t.satisfied(length, e.id) && (t.Refs != OnlyAcked || !needed(e.id)) {
				doomed[e.id] = true
				length--
			}
		}
		if !whole {
			break
		}
	}
	return m.remove(func(id ID) bool { return doomed[id] })
}

func texts(entries []Entry) (out []string) {
	for _, e := range entries {
		out = append(out, fmt.Sprintf("%v %q", e.ID, e.AppendTo(nil)))
	}
	return out
}

func (m *entryModel) check(t *testing.T, s *Stream, from, to ID, limit int) {
	t.Helper()
	for step := range WarmSteps {
		s.Warm(step) // it indexes the tail, in whatever state that is
	}
	var want []string
	var bytes int64
	live := liveOf(m.nodes...)
	for _, e := range live {
		if bytes += e.size; !e.id.Less(from) && !to.Less(e.id) {
			want = append(want, e.text)
		}
	}
	if s.Len() != len(live) || s.Bytes() != bytes || len(live) > 0 && (s.FirstID() != live[0].id || s.TopID() != live[len(live)-1].id) {
		t.Fatalf("%d entries of %d bytes from %v to %v, want %v", s.Len(), s.Bytes(), s.FirstID(), s.TopID(), live)
	}
	sealed := s.SealedBytes()
	for c := range s.Chunks() {
		sealed -= int64(c.Len())
	}
	if sealed != 0 {
		t.Fatalf("SealedBytes is off by %d", sealed)
	}
	for _, read := range []func(*Op, []Entry, ID, ID, int) ([]Entry, error){s.Range, s.ReverseRange} {
		got, err := read(memoryOp(), nil, from, to, limit)
		if err != nil || !slices.Equal(texts(got), want[:min(limit, len(want))]) {
			t.Fatalf("%d from %v to %v: got %q, %v; want %q", limit, from, to, texts(got), err, want)
		}
		slices.Reverse(want)
	}
}

func randomFields(r *rand.Rand) (fields [][]byte) {
	for i := range 1 + r.IntN(2) {
		size := r.IntN(8)
		if r.IntN(40) == 0 {
			size = 300
		}
		fields = append(fields, fmt.Appendf(nil, "f%d", i*r.IntN(7)), []byte(strings.Repeat("v", size)))
	}
	return fields
}

// entryRun changes a stream and its model alike.
type entryRun struct {
	*testing.T
	r     *rand.Rand
	s     *Stream
	model *entryModel
	op    Op
	nowMs int64
}

func (x *entryRun) someID() ID {
	lo := x.s.FirstID().Ms
	return ID{lo + x.r.Uint64N(x.s.counters.LastID.Ms+2-lo), x.r.Uint64N(2)}
}

func (x *entryRun) someTrim() *Trim {
	t := &Trim{ByID: x.r.IntN(2) == 0, MinID: x.someID(), MaxLen: max(x.s.Len()-x.r.IntN(12), 0), Refs: Refs(x.r.IntN(3))}
	// Whether a deleted ID holds up a node cannot be told once its chunk is gone.
	if (x.op.ChunkBytes == 0 || !t.ByID) && x.r.IntN(2) == 0 {
		t.Approximate, t.Limit = true, x.r.IntN(3)*7
	}
	return t
}

func (x *entryRun) remove(r Removal, want int) {
	if got, err := x.s.Remove(&x.op, &r); got != want || err != nil {
		x.Fatalf("removed %d, %v; want %d", got, err, want)
	}
}

func (x *entryRun) step() {
	s, op, r, g := x.s, &x.op, x.r, x.s.groups[0]
	defer op.Release()
	id, _ := s.counters.LastID.Next()
	if r.IntN(2) == 0 {
		id = ID{Ms: id.Ms + 1}
	}
	switch n := r.IntN(100); {
	case n < 50:
		fields := randomFields(r)
		s.Append(op, id, fields)
		x.model.add(id, fields)
	case n < 53:
		fields, trim := randomFields(r), x.someTrim()
		if removal, err := s.AppendForTrim(op, id, fields, trim); err == nil {
			x.model.add(id, fields)
			x.remove(removal, x.model.trim(trim, s.Needed))
		}
	case n < 56:
		trim := x.someTrim()
		if removal, err := s.PlanTrim(op, trim); err == nil {
			x.remove(removal, x.model.trim(trim, s.Needed))
		}
	case n < 78:
		if id = x.someID(); n < 64 {
			id = s.TopID()
		}
		if ok, err := s.Delete(op, id); err == nil && ok != (x.model.remove(func(e ID) bool { return e == id }) == 1) {
			x.Fatalf("Delete(%v) = %v", id, ok)
		}
	case n < 86:
		from, _ := g.lastID.Next()
		if entries, err := s.Range(op, nil, from, MaxID(), 1+r.IntN(6)); err == nil && len(entries) > 0 {
			var ids []ID
			for _, e := range entries {
				ids = append(ids, e.ID)
			}
			g.Deliver(op, g.numbered[0], ids, 1)
		}
	case n < 87:
		g.SetPosition(op, x.someID(), UnknownRead)
	default:
		x.ack(g)
	}
}

func (x *entryRun) ack(g *Group) {
	var ids []ID
	for p := range g.Pending(Query{From: x.someID()}) {
		ids = append(ids, p.ID)
	}
	if ids = ids[:min(len(ids), 4)]; x.s.Pin(&x.op, ids) != nil {
		return
	}
	for _, id := range ids {
		g.Ack(&x.op, id)
	}
	if !x.s.settings.Retains() {
		return
	}
	x.nowMs = int64(x.s.counters.LastID.Ms)
	x.op.Loader = chunk.Memory{}
	defer func() { x.op.Loader = flakyLoader{x.r} }()
	bytes := x.s.Bytes()
	released, _ := x.s.PlanRelease(&x.op, ids, x.nowMs)
	_, _ = x.s.Remove(&x.op, &released)
	swept, _, _ := x.s.PlanSweep(&x.op, x.nowMs)
	_, _ = x.s.Remove(&x.op, &swept)
	doomed := map[ID]bool{}
	for _, e := range liveOf(x.model.nodes...) {
		if !x.s.Needed(e.id) && x.s.expiry(e.id, bytes) <= x.nowMs {
			doomed[e.id], bytes = true, bytes-e.size
		}
	}
	x.model.remove(func(id ID) bool { return doomed[id] })
}

func (x *entryRun) checkBacklog() {
	g := x.s.groups[0]
	backlog := int64(g.PendingLen())
	for _, e := range liveOf(x.model.nodes...) {
		if g.lastID.Less(e.id) {
			backlog++
		}
	}
	if full, _ := x.s.Full(memoryOp()); full != (backlog >= x.s.settings.MaxBacklog) {
		x.Fatalf("Full = %v with a backlog of %d", full, backlog)
	}
}

func TestEntriesMatchModel(t *testing.T) {
	for seed := range uint64(48) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			settings := []Settings{{}, {RetainUnacked: true}, {MaxAgeMs: 20}, {MaxBytes: 400}}[seed/3%4]
			settings.MaxBacklog = 12
			x := &entryRun{T: t, r: r, s: New(settings), model: &entryModel{step: 5}}
			x.op = Op{Loader: flakyLoader{r}, ChunkBytes: []int{0, 60, 200}[seed%3], NodeEntries: 5}
			x.s.CreateGroup(&x.op, []byte("g"), ID{}, 0).CreateConsumer(&x.op, []byte("c"), 0)
			other, otherModel := x.s.Clone(), x.model.clone()
			for range 600 {
				switch n := r.IntN(30); n {
				case 0:
					otherModel.check(t, other, ID{}, MaxID(), All)
					other, otherModel = x.s.Clone(), x.model.clone()
				case 1:
					x.s, x.model, other, otherModel = other, otherModel, x.s, x.model
				case 2, 3:
					var undo undoLog
					saved, counters := x.model.clone(), x.s.counters
					x.op.Undo = &undo
					for range 8 {
						if x.step(); r.IntN(20) == 0 {
							other, otherModel = x.s.Clone(), x.model.clone()
						}
					}
					for _, f := range slices.Backward(undo) {
						f()
					}
					if x.op.Undo, x.model = nil, saved; x.s.counters != counters {
						t.Fatalf("undo left %v, want %v", x.s.counters, counters)
					}
				default:
					x.step()
				}
				x.model.check(t, x.s, x.someID(), x.someID(), 1+r.IntN(20))
				x.checkBacklog()
			}
			restored := New(settings)
			for image := range x.s.SegmentImages() {
				if err := restored.RestoreSegment(image); err != nil {
					t.Fatal(err)
				}
			}
			x.model.check(t, restored, ID{}, MaxID(), All)
		})
	}
}

func TestAppendBelowADeletedEntry(t *testing.T) {
	s, op, model := New(Settings{}), memoryOp(), &entryModel{step: 100}
	fields := [][]byte{[]byte("f"), []byte("v")}
	for _, ms := range []uint64{1, 9, 3, 4} {
		s.Append(op, ID{Ms: ms}, fields)
		if ms == 9 {
			_, _ = s.Delete(op, ID{Ms: ms})
			s.SetCounters(op, Counters{LastID: ID{Ms: 1}, Added: 2})
		} else {
			model.add(ID{Ms: ms}, fields)
		}
	}
	model.check(t, s, ID{Ms: 3}, ID{Ms: 3}, All)
	model.check(t, s, ID{}, MaxID(), All)
}
