package stream

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// heldEntry is a Pending that does not point into one copy of a stream.
type heldEntry struct {
	id                ID
	consumer          string
	state             State
	stamp, deliveries int64
}

func held(p Pending) heldEntry {
	h := heldEntry{id: p.ID, state: p.State, stamp: p.Stamp, deliveries: p.Deliveries}
	if p.Consumer != nil {
		h.consumer = p.Consumer.name
	}
	return h
}

// rank is the entry's time in an order under the policy of the test.
func (h heldEntry) rank(o Order) int64 {
	due := h.stamp
	if h.state == Held {
		due += min(int64(100)<<min(max(h.deliveries, 1)-1, 10), 300)
	}
	dead := h.state != Redriven && (h.state == Fatal || h.deliveries >= 4)
	switch {
	case o == ByDelivery || o == byClaim:
		return h.stamp
	case dead == (o == ByDeadLetter):
		return due
	}
	return Never
}

func checkPending(t *testing.T, r *rand.Rand, g *Group, model map[ID]heldEntry, nowMs int64) {
	t.Helper()
	all := slices.SortedFunc(maps.Values(model), func(a, b heldEntry) int { return a.id.Compare(b.id) })
	if g.PendingLen() != len(all) {
		t.Fatalf("%d pending, want %d", g.PendingLen(), len(all))
	}
	from, cutoff := ID{Ms: r.Uint64N(uint64(nowMs))}, r.Int64N(nowMs)
	for _, q := range []Query{{}, {From: from, Consumer: g.SortedConsumers()[r.IntN(70)]}, {From: from, Idle: true, CutoffMs: cutoff}} {
		var got []heldEntry
		for p := range g.Pending(q) {
			got = append(got, held(p))
		}
		want := slices.DeleteFunc(slices.Clone(all), func(h heldEntry) bool {
			return h.id.Less(q.From) || q.Consumer != nil && h.consumer != q.Consumer.name || q.Idle && h.stamp > cutoff
		})
		if !slices.Equal(got, want) {
			t.Fatalf("%+v: got %d entries, want %d", q, len(got), len(want))
		}
	}
	o := Order(r.IntN(int(orders)))
	want := slices.DeleteFunc(all, func(h heldEntry) bool { return h.rank(o) > cutoff })
	slices.SortStableFunc(want, func(a, b heldEntry) int { return cmp.Compare(a.rank(o), b.rank(o)) })
	var got []heldEntry
	for p := range g.oldest(o, from, cutoff) {
		got = append(got, held(p))
	}
	if !slices.Equal(got, slices.DeleteFunc(slices.Clone(want), func(h heldEntry) bool { return h.id.Less(from) })) {
		t.Fatalf("order %d up to %d from %v: got the wrong %d entries", o, cutoff, from, len(got))
	}
	got = nil
	for p := range g.Oldest(o, cutoff) {
		got = append(got, held(p))
	}
	if !slices.Equal(got, want) || len(got) == 0 && g.Earliest(o) <= cutoff {
		t.Fatalf("order %d up to %d: got %d entries and bound %d, want %d", o, cutoff, len(got), g.Earliest(o), len(want))
	}
}

func TestPendingMatchesModel(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			r, op, s := rand.New(rand.NewPCG(seed, 1)), memoryOp(), New(Settings{})
			g := s.CreateGroup(op, []byte("g"), ID{}, 0)
			g.SetPolicy(op, Policy{RedeliverMs: 100, BackoffMs: 300, MaxDeliveries: 4})
			for i := range 70 {
				g.CreateConsumer(op, fmt.Append(nil, i), 0)
			}
			model, nowMs := map[ID]heldEntry{}, int64(1)
			put := func(id ID) {
				p := Pending{ID: id, Stamp: nowMs - r.Int64N(min(nowMs, 3)), Deliveries: []int64{0, 1, 1, 2, 3, 4, 1 << 40, MaxDeliveries}[r.IntN(8)]}
				if r.IntN(50) == 0 {
					p.State, p.Stamp = State(1+r.IntN(3)), g.NextRelease()
				} else {
					p.Consumer = g.Consumer(fmt.Append(nil, (nowMs/100+r.Int64N(2))%70))
				}
				g.SetPending(op, p)
				model[id] = held(p)
			}
			step := func(growth int) {
				from, n, keep := r.Uint64N(uint64(nowMs)), r.Uint64N(400), 1+r.IntN(200)
				for i := range n {
					switch id := (ID{Ms: from + i, Seq: n % 2}); {
					case int(from%10) < growth:
						nowMs++
						put(ID{Ms: uint64(nowMs)})
					case n%5 == 0:
						put(id)
					case r.IntN(keep) > 0:
						if _, want := model[id]; g.Ack(op, id) != want {
							t.Fatalf("Ack(%v) is not %v", id, want)
						}
						delete(model, id)
					}
				}
			}
			other, otherModel := s.Clone(), maps.Clone(model)
			for round := range 24 {
				var undo undoLog
				saved := maps.Clone(model)
				if op.Undo = nil; round%4 == 3 {
					op.Undo = &undo
				}
				for range 10 + round*3 {
					step(max(8-2*(round%12), 0))
				}
				for _, f := range slices.Backward(undo) {
					f()
					model = saved
				}
				checkPending(t, r, g, model, nowMs)
				if round%5 == 0 {
					checkPending(t, r, other.groups[0], otherModel, nowMs)
					s, other, otherModel = s.Clone(), s, maps.Clone(model)
					g = s.groups[0]
				}
			}
			for id := range model {
				g.Ack(op, id)
			}
			checkPending(t, r, g, nil, nowMs)
			checkPending(t, r, other.groups[0], otherModel, nowMs)
		})
	}
}
