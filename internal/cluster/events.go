package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/replica"
	"github.com/millrace-mq/millrace/internal/resp"
)

// An event is a message on one of Sentinel's channels.
type event struct{ channel, message string }

// ReserveChannels has PUBLISH, in a cluster, refuse the channels on which clients
// expect Sentinel alone. They would take their passwords wherever a message said.
func ReserveChannels(cfg *config.Config, family []command.Spec) []command.Spec {
	if !cfg.Clustered() {
		return family
	}
	spec := &family[slices.IndexFunc(family, func(s command.Spec) bool { return s.Name == "publish" })]
	publish := spec.Handler
	spec.Handler = func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		switch string(args[1]) {
		case "+switch-master", "+sentinel", "+slave", "+sdown", "-sdown", "+odown", "-odown", "+reboot":
			return resp.Errorf("ERR the channel %s is for Sentinel's events alone", args[1])
		}
		return publish(tx, args, w)
	}
	return family
}

func (c *Cluster) leaderChanged() {
	select {
	case c.news <- struct{}{}:
	default:
	}
}

// watch tells this node's subscribers how its view changes, until Leave: of a new
// leader at once, and of the rest within an election timeout.
func (c *Cluster) watch(known view) {
	tick := time.NewTicker(time.Duration(c.engine.Config().RaftElectionMs) * time.Millisecond)
	defer tick.Stop()
	for {
		if known.led() {
			c.lastLeader.Store(new(known.Leader))
		}
		select {
		case <-c.left:
			return
		case <-c.news:
		case <-tick.C:
		}
		now := c.view()
		for _, e := range events(c.masterName(), known, now) {
			c.engine.Announce(e.channel, e.message)
		}
		known = now
	}
}

// events returns what Sentinel publishes when its view goes from was to now.
func events(name string, was, now view) (all []event) {
	place := func(m replica.Member) string {
		host, port := hostAndPort(m)
		return host + " " + port
	}
	master := name + " " + place(now.master)
	// A node that has had no leader may have subscribers who know of an earlier one.
	switched := now.led() && (was.master.ClientAddress != now.master.ClientAddress || was.neverLed)
	switch {
	case switched:
		all = append(all, event{"+switch-master", fmt.Sprint(name, " ", place(was.master), " ", place(now.master))})
	case was.led() != now.led():
		all = append(all, event{either(now.led(), "-sdown", "+sdown"), "master " + master})
	}
	for _, m := range now.Members {
		as := func(kind, id string) string { return fmt.Sprint(kind, " ", id, " ", place(m), " @ ", master) }
		i := slices.IndexFunc(was.Members, func(old replica.Member) bool { return old.ClientAddress == m.ClientAddress })
		if i < 0 && m.ID != now.Self.ID {
			all = append(all, event{"+sentinel", as("sentinel", now.runID(m.ID))})
		}
		switch {
		case m.ID == now.master.ID:
		case i < 0 || switched:
			all = append(all, event{"+slave", as("slave", m.ClientAddress)})
		case readable(m) != readable(was.Members[i]):
			all = append(all, event{either(readable(m), "-sdown", "+sdown"), as("slave", m.ClientAddress)})
		}
	}
	return all
}
