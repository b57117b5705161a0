package test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
)

// event is something that a connection received. A subscriber's event lists
// all that it received since the one before.
type event struct {
	conn string
	servertest.Exchange
}

func (e event) String() string { return e.conn + "> " + e.Exchange.String() }

// driver runs generated steps on one server. After each it waits until every
// client is answered or blocked, so the outcome does not depend on timing.
type driver struct {
	connections
	t           *testing.T
	rules       gen.Rules
	waiters     map[string]chan []event
	subscribers map[string]bool
	dumped      string  // the latest DUMP payload
	peer        *driver // whose payloads to restore
	sent        []string
}

func newDriver(t *testing.T, server servertest.Server) *driver {
	d := &driver{
		connections: newConnections(server), t: t, rules: gen.AllRules(),
		waiters: map[string]chan []event{}, subscribers: map[string]bool{},
	}
	d.peer = d
	return d
}

// control is the connection for looking on.
func (d *driver) control() *servertest.Client { return d.get("control") }

// forgetClients follows a restart.
func (d *driver) forgetClients() {
	d.closeAll()
	clear(d.waiters)
	clear(d.subscribers)
}

// note adds a line to the transcript of the run.
func (d *driver) note(conn string, args ...string) {
	d.sent = append(d.sent, conn+"> "+servertest.FormatCommand(args))
}

// run returns what the step caused, in an order that is the same on any server.
func (d *driver) run(step gen.Step) []event {
	if d.waiters[step.Conn] != nil { // the blocked client gives up
		d.note(step.Conn, "CLOSE")
		d.close(step.Conn)
		delete(d.waiters, step.Conn)
		servertest.Eventually(d.t, "the server to see a client leave", d.allBlocked)
	}
	var commands [][]string
	for _, args := range step.Commands {
		args = slices.Clone(args)
		if i := slices.Index(args, gen.LatestDump); i >= 0 {
			args[i] = d.peer.dumped
		}
		commands = append(commands, args)
		if step.Role == gen.Waiter {
			args = append([]string{"&"}, args...)
		}
		d.note(step.Conn, args...)
	}
	var events []event
	switch c := d.get(step.Conn); step.Role {
	case gen.Worker:
		events = pair(step.Conn, commands, c.Pipeline(commands...))
	case gen.Waiter:
		done := make(chan []event, 1)
		d.waiters[step.Conn] = done
		go func() { done <- pair(step.Conn, commands, c.Pipeline(commands...)) }()
	case gen.Subscriber:
		d.subscribers[step.Conn] = true
		c.Send(commands...)
		events = []event{d.drain(step.Conn, commands[0])}
	}
	events = append(events, d.settle()...)
	for _, conn := range slices.Sorted(maps.Keys(d.subscribers)) {
		if e := d.drain(conn, []string{"<"}); len(e.Reply.Elems) > 0 {
			if conn != listener { // patterns match in no set order
				e.Reply.Sort(1)
			}
			events = append(events, e)
		}
	}
	return events
}

func pair(conn string, commands [][]string, replies []servertest.Reply) []event {
	events := make([]event, len(commands))
	for i, args := range commands {
		events[i] = event{conn, servertest.Exchange{Args: args, Reply: replies[i]}}
	}
	return events
}

// settle returns the replies of the waiters that are not blocked.
func (d *driver) settle() []event {
	var events []event
	servertest.Eventually(d.t, "clients to be answered or blocked", func() bool {
		before := len(d.waiters)
		for conn, done := range d.waiters {
			select {
			case answered := <-done:
				events = append(events, answered...)
				delete(d.waiters, conn)
			default:
			}
		}
		return before == 0 || d.allBlocked()
	})
	slices.SortStableFunc(events, func(a, b event) int { return strings.Compare(a.conn, b.conn) })
	return events
}

func (d *driver) allBlocked() bool {
	return d.control().Info("clients", "blocked_clients") == strconv.Itoa(len(d.waiters))
}

// drain reads all that a subscriber has been sent.
func (d *driver) drain(conn string, cause []string) event {
	const mark = "end of messages"
	c, all := d.get(conn), servertest.Reply{Kind: servertest.Array}
	for r := c.Do("PING", mark); r.Text != mark && !slices.Contains(r.Texts(), mark); r = c.Read() {
		if r.Kind == servertest.Broken {
			all = r
			break
		}
		all.Elems = append(all.Elems, r)
	}
	return event{conn, servertest.Exchange{Args: cause, Reply: all}}
}

// normalise takes out of the events what may differ between correct servers.
func (d *driver) normalise(events []event) {
	apply := func(args []string, r *servertest.Reply) {
		if slices.Contains(args[:min(2, len(args))], "DUMP") && r.Kind == servertest.Bulk && !r.Nil {
			d.dumped = r.Text
		}
		d.rules.Apply(args, r)
	}
	var queued [][]string
	for i := range events {
		switch e := &events[i]; {
		case e.Reply.Kind == servertest.Status && e.Reply.Text == "QUEUED":
			queued = append(queued, e.Args)
		case e.Args[0] == "EXEC":
			for j := range min(len(queued), len(e.Reply.Elems)) {
				apply(queued[j], &e.Reply.Elems[j])
			}
			queued = nil
		default:
			apply(e.Args, &e.Reply)
		}
	}
}

// do runs a step where there is no other server to compare with.
func (d *driver) do(step gen.Step) (problem string) {
	events := d.run(step)
	d.normalise(events)
	for _, e := range events {
		if e.Reply.Kind == servertest.Broken {
			return fmt.Sprint("no reply:\n", e)
		}
	}
	return ""
}

// listener is the subscriber that hears keyspace notifications.
const listener = "events"

func (d *driver) listenForEvents(classes string) {
	d.run(gen.Step{Conn: "a", Commands: [][]string{{"CONFIG", "SET", "notify-keyspace-events", classes}}})
	d.run(gen.Step{Conn: listener, Role: gen.Subscriber, Commands: [][]string{{"PSUBSCRIBE", "__key*"}}})
}
