package cluster

import (
	"crypto/sha256"
	"fmt"
	"net"
	"slices"

	"github.com/millrace-mq/millrace/internal/replica"
)

// A view is the cluster in Redis's terms: one master, its replicas, and a Sentinel
// on each of them. It leaves out the members whose client address is not known.
type view struct {
	replica.Status
	// master is the leader, or else the last one, or else this node: Sentinel
	// describes a master even while it is down.
	master   replica.Member
	neverLed bool
	quorum   int
}

func (c *Cluster) view() view {
	v := view{Status: c.replica.Status()}
	voters := slices.DeleteFunc(slices.Clone(v.Members), func(m replica.Member) bool { return m.Role == replica.Learner })
	v.quorum = len(voters)/2 + 1
	v.Members = slices.DeleteFunc(v.Members, func(m replica.Member) bool { return m.ClientAddress == "" })
	switch last := c.lastLeader.Load(); {
	case v.led():
		v.master = v.Leader
	case last != nil:
		v.master = *last
	default:
		v.master, v.neverLed = v.Self, true
	}
	return v
}

func (v view) led() bool   { return v.Leader.ID != 0 }
func (v view) leads() bool { return v.Leader.ID == v.Self.ID }

func (v view) replicas() []replica.Member  { return v.without(v.master.ID) }
func (v view) sentinels() []replica.Member { return v.without(v.Self.ID) }

func (v view) without(id uint64) []replica.Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m replica.Member) bool { return m.ID == id })
}

// runID names a member in the 40 digits that Redis's IDs have.
func (v view) runID(id uint64) string {
	return fmt.Sprintf("%.20x", sha256.Sum256(fmt.Append(nil, v.Cluster, "/", id)))
}

// readable reports whether clients should be sent to m to read.
func readable(m replica.Member) bool { return m.Connected && m.Role != replica.Learner }

func hostAndPort(m replica.Member) (host, port string) {
	host, port, _ = net.SplitHostPort(m.ClientAddress) // checked when the two met
	return host, port
}

func either(which bool, yes, no string) string {
	if which {
		return yes
	}
	return no
}
