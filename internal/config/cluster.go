package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
)

// Cluster says which Raft cluster the server is a node of, if any.
type Cluster struct {
	// RaftID is 0 on a single node.
	RaftID int64
	// RaftPeers is in order of ID.
	RaftPeers      []Peer
	RaftJoin       bool
	RaftAnnounce   string
	RaftElectionMs int
	RaftSecret     string
	RaftCertFile   string
	RaftKeyFile    string
	RaftCACertFile string
	MasterName     string
}

// Peer is a node and the address where it listens for the others.
type Peer struct {
	ID      uint64
	Address string
}

func (p Peer) String() string { return fmt.Sprintf("%d=%s", p.ID, p.Address) }

func (c *Cluster) settings() []Setting {
	return []Setting{
		{Name: "raft-id", Default: "0", Fixed: true, Value: integer(&c.RaftID, 0, math.MaxInt64),
			Doc: "This node's number in a cluster, never to be used again for another folder; 0 for a single node."},
		{Name: "raft-peers", Fixed: true, Words: true, Value: peers(&c.RaftPeers),
			Doc: "The nodes, this one included, as id=host:port with commas between. Each listens there for the others."},
		{Name: "raft-join", Default: "no", Fixed: true, Value: yesNo(&c.RaftJoin),
			Doc: "Have an empty folder wait for RAFT ADD, rather than found a cluster."},
		{Name: "raft-announce", Fixed: true, Value: text(&c.RaftAnnounce),
			Doc: "The host:port that clients are given for this node; if empty, its host in raft-peers and its client port."},
		{Name: "raft-election-timeout", Default: "500", Fixed: true, Value: integer(&c.RaftElectionMs, 20, 60_000),
			Doc: "Milliseconds without a word from the leader before a node stands for election, at the earliest; twice that at the latest."},
		{Name: "raft-secret", Fixed: true, Secret: true, Value: text(&c.RaftSecret),
			Doc: "Secret of at least 16 characters by which the nodes know each other and encrypt their traffic."},
		{Name: "raft-tls-cert-file", Fixed: true, Value: text(&c.RaftCertFile),
			Doc: "This node's certificate chain for mutual TLS between nodes, in PEM."},
		{Name: "raft-tls-key-file", Fixed: true, Value: text(&c.RaftKeyFile),
			Doc: "Its private key, in PEM."},
		{Name: "raft-tls-ca-cert-file", Fixed: true, Value: text(&c.RaftCACertFile),
			Doc: "The authorities that sign the nodes' certificates and no others, in PEM."},
		{Name: "sentinel-master-name", Default: "mymaster", Fixed: true, Value: text(&c.MasterName),
			Doc: "The name under which Sentinel clients ask for the leader."},
	}
}

func peers(p *[]Peer) Value {
	return Value{
		Get: func() string {
			var items []string
			for _, peer := range *p {
				items = append(items, peer.String())
			}
			return strings.Join(items, ",")
		},
		Set: func(s string) error {
			*p = nil
			for item := range strings.FieldsSeq(strings.ReplaceAll(s, ",", " ")) {
				id, address, _ := strings.Cut(item, "=")
				peer, err := ParsePeer(id, address)
				if err != nil {
					return fmt.Errorf("%+q is not id=host:port: %w", item, err)
				}
				if slices.ContainsFunc(*p, func(other Peer) bool { return other.ID == peer.ID || other.Address == peer.Address }) {
					return fmt.Errorf("%+q repeats an ID or an address", item)
				}
				*p = append(*p, peer)
			}
			slices.SortFunc(*p, func(a, b Peer) int { return cmp.Compare(a.ID, b.ID) })
			return nil
		},
	}
}

// ParseNodeID reads a node's ID.
func ParseNodeID(text string) (uint64, error) {
	id, err := strconv.ParseUint(text, 10, 63)
	if err != nil || id == 0 {
		return 0, errors.New("a node's ID is a positive integer")
	}
	return id, nil
}

// ParsePeer reads a node's ID and address.
func ParsePeer(id, address string) (Peer, error) {
	number, err := ParseNodeID(id)
	return Peer{number, address}, cmp.Or(err, CheckAddress(address))
}

// CheckAddress returns an error unless others could dial address.
func CheckAddress(address string) error {
	const maxHostBytes = 255
	host, port, _ := net.SplitHostPort(address)
	odd := strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || r > '~' || r == ',' || r == '=' })
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || odd || host == "" || len(host) > maxHostBytes ||
		net.ParseIP(host).IsUnspecified() {
		return errors.New("an address is a host and a port that others can reach, such as 10.0.0.1:7101")
	}
	return nil
}

// Clustered reports whether the server is a node of a cluster.
func (c *Cluster) Clustered() bool { return c.RaftID != 0 }

// Self returns this node's entry in RaftPeers, which Check has found there.
func (c *Cluster) Self() Peer { return c.RaftPeers[c.selfAt()] }

func (c *Cluster) selfAt() int {
	return slices.IndexFunc(c.RaftPeers, func(p Peer) bool { return p.ID == uint64(c.RaftID) })
}

// Check returns an error if the settings contradict each other.
func (c *Config) Check() error {
	switch {
	case !c.Clustered() && (len(c.RaftPeers) > 0 || c.RaftJoin):
		return errors.New("raft-peers and raft-join need raft-id, this node's number")
	case !c.Clustered():
		return nil
	case c.selfAt() < 0:
		return fmt.Errorf("raft-peers must list this node, as %d=host:port", c.RaftID)
	case !c.AppendOnly:
		return errors.New("a node of a cluster needs appendonly yes: the log is what it replicates")
	case c.AppendFsync != FsyncAlways:
		return errors.New("a node of a cluster needs appendfsync always: Raft is safe only on a synced log")
	case c.RaftAnnounce != "" && CheckAddress(c.RaftAnnounce) != nil:
		return fmt.Errorf("raft-announce: %w", CheckAddress(c.RaftAnnounce))
	}
	return nil
}
