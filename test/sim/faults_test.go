package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// A fault strikes at a machine.
type fault struct {
	name   string
	strike func(w *world, d *dice, m *machine)
}

func faults() []fault {
	return []fault{
		{"isolate", (*world).isolate},
		{"isolate a leader with a slow clock", (*world).strand},
		{"deafen", func(w *world, _ *dice, m *machine) { w.sever(func(r route) bool { return r.to == m.id }) }},
		{"mute", func(w *world, _ *dice, m *machine) { w.sever(func(r route) bool { return r.from == m.id }) }},
		{"cut routes at random", func(w *world, d *dice, _ *machine) { w.sever(func(route) bool { return d.chance(0.3) }) }},
		{"reset connections", func(w *world, _ *dice, m *machine) { w.hangUp(func(p *pipe) bool { return p.owner == m.process }) }},
		{"storm", func(w *world, d *dice, _ *machine) {
			w.change(func() {
				w.weather = weather{lost: pick(d, 0, 0.05, 0.3), late: pick(d, 0, 0.05, 0.3), doubled: pick(d, 0, 0.2)}
			})
		}},
		{"pause", func(w *world, _ *dice, m *machine) { w.change(func() { m.paused = true }) }},
		{"hang the disk", func(w *world, _ *dice, m *machine) { w.change(func() { m.hung = "*" }) }},
		{"kill", func(_ *world, _ *dice, m *machine) { m.crash((*memfs.FS).Kill) }},
		{"cut the power", func(_ *world, _ *dice, m *machine) { m.crash((*memfs.FS).PowerLoss) }},
		{"cut all power", func(w *world, _ *dice, _ *machine) { w.blackout() }},
		{"cut the power at a later write", func(_ *world, d *dice, m *machine) { m.sabotaged = true; m.disk.CutPowerAt(1 + d.below(60)) }},
		{"fail a later write", func(_ *world, d *dice, m *machine) { m.sabotaged = true; m.disk.FailAt(1 + d.below(60)) }},
		{"fill the disk", func(_ *world, d *dice, m *machine) {
			m.sabotaged = true
			m.disk.SetCapacity(m.disk.UsedBytes() + int64(d.below(512<<10)))
		}},
		{"stop", (*world).stopCleanly},
		{"transfer to", func(w *world, _ *dice, m *machine) { w.manage("TRANSFER", fmt.Sprint(m.id)) }},
		{"ask for the lead", func(w *world, _ *dice, m *machine) { w.note("%s", w.ask(m.id, "SENTINEL", "FAILOVER", "mymaster")) }},
		{"change members", (*world).changeMembers},
	}
}

// wreak strikes again and again, at the leader half of the time. Faults overlap,
// since not every one is mended before the next.
func (w *world) wreak(strikes int) {
	plan := newDice(w.seed, 1)
	for i := range strikes {
		f, atLeader, lasts, mended := pick(plan, faults()...), plan.chance(0.5), plan.upTo(2*time.Second), plan.chance(0.6)
		d := newDice(w.seed, uint64(1000+i))
		m := pick(d, slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool { return m.retired })...)
		if leader, _ := w.leader(); leader != nil && atLeader {
			m = leader
		}
		w.revive(m)
		w.note("%s: node %d", f.name, m.id)
		f.strike(w, d, m)
		if time.Sleep(lasts); mended {
			w.note("mend")
			w.mend()
			time.Sleep(d.upTo(time.Second))
		}
	}
	w.note("the faults end")
}

func (w *world) sever(which func(route) bool) {
	w.change(func() {
		for _, from := range w.machines {
			for _, to := range w.machines {
				if r := (route{from.id, to.id}); which(r) {
					w.cut[r] = true
				}
			}
		}
	})
}

func (w *world) isolate(_ *dice, m *machine) {
	w.sever(func(r route) bool { return r.from == m.id || r.to == m.id })
}

// strand leaves m thinking that it leads for seconds after the others have replaced it.
func (w *world) strand(d *dice, m *machine) {
	w.mend()
	usual := m.settings
	m.settings = append(slices.Clip(usual), "raft-election-timeout", "2000")
	m.crash((*memfs.FS).Kill)
	w.revive(m)
	m.settings = usual
	time.Sleep(2 * time.Second)
	w.manage("TRANSFER", fmt.Sprint(m.id))
	time.Sleep(time.Second)
	// One write that cannot commit would hold up every read behind it.
	w.ask(m.id, "CLIENT", "PAUSE", "3000", "WRITE")
	time.Sleep(100 * time.Millisecond)
	w.isolate(d, m)
	time.Sleep(2 * time.Second)
}

func (w *world) blackout() {
	for _, m := range w.machines {
		w.checkExit(m)
		m.disk = m.disk.PowerLoss() // all at one moment
	}
	for _, m := range w.machines {
		m.crash((*memfs.FS).Kill)
	}
}

func (w *world) stopCleanly(_ *dice, m *machine) {
	_, status := w.leader()
	if ended, _ := m.ended(); ended || m.sabotaged || m.paused || m.hung != "" || !slices.Contains(w.membersIn(status), m) {
		return
	}
	if err := m.node.Close(); err != nil {
		w.t.Errorf("node %d did not stop cleanly: %v", m.id, err)
	}
}

func (w *world) manage(args ...string) {
	if leader, _ := w.leader(); leader != nil {
		w.note("RAFT %s on node %d: %s", args, leader.id, w.ask(leader.id, append([]string{"RAFT"}, args...)...))
	}
}

// changeMembers removes m, or adds a node.
func (w *world) changeMembers(d *dice, m *machine) {
	if _, status := w.leader(); len(w.membersIn(status)) > 2+d.below(3) {
		w.manage("REMOVE", fmt.Sprint(m.id))
	} else {
		w.join()
	}
}

func (w *world) join() {
	m := w.addJoiner()
	w.start(m)
	w.manage("ADD", fmt.Sprint(m.id), peerAddress(m.id))
}

func (w *world) addJoiner() *machine {
	id := w.lastID.Load() + 1
	return w.addMachine("raft-join", "yes", "raft-peers", fmt.Sprintf("%d=%s", id, peerAddress(id)))
}

// mend undoes all faults.
func (w *world) mend() {
	w.change(func() {
		clear(w.cut)
		w.weather = weather{}
		for _, m := range w.machines {
			m.paused, m.hung = false, ""
		}
	})
	for _, m := range w.machines {
		if m.disk.SetCapacity(w.diskBytes); m.sabotaged {
			w.checkExit(m)
			m.crash(pick(w.dice, (*memfs.FS).Kill, (*memfs.FS).PowerLoss))
		}
		w.revive(m)
	}
}

// revive starts m again if it has stopped.
func (w *world) revive(m *machine) {
	if w.checkExit(m) && !m.retired {
		m.crash(pick(w.dice, (*memfs.FS).Kill, (*memfs.FS).PowerLoss))
		m.disk.SetCapacity(w.diskBytes)
		w.start(m)
	}
}

// checkExit reports whether m has stopped, which it may only for a reason it was given.
func (w *world) checkExit(m *machine) bool {
	ended, err := m.ended()
	switch {
	case err == nil, m.crashed, errors.Is(err, memfs.ErrDead):
	case strings.Contains(err.Error(), "has been removed"):
		m.retired = true
	case !m.sabotaged || !errors.Is(err, syscall.EIO) && !errors.Is(err, syscall.ENOSPC):
		w.t.Fatalf("node %d has exited: %v", m.id, err)
	}
	return ended
}
