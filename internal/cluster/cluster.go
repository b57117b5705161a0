// Package cluster is what clients and operators see of a cluster: RAFT, and the
// commands by which Redis's clients find a master.
package cluster

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/replica"
)

// Cluster is one node's place in its cluster, if it has one.
type Cluster struct {
	engine  *engine.Engine
	replica *replica.Replica // nil on a single node

	lastLeader atomic.Pointer[replica.Member]
	// news wakes watch, and left ends it.
	news, left chan struct{}
}

// New returns that of a single node, until Open.
func New(e *engine.Engine) *Cluster { return &Cluster{engine: e} }

// Commands returns the cluster family.
func (c *Cluster) Commands() []command.Spec {
	return slices.Concat(c.raftCommands(), c.sentinelCommands(), c.roleCommands())
}

// Open makes the node, whose clients come to listening, one of a cluster. It
// returns the log for the engine to start with.
func (c *Cluster) Open(o replica.Options, listening []net.Addr) (_ engine.Log, err error) {
	if o.ClientAddress, err = clientAddress(c.engine.Config(), listening); err != nil {
		return nil, err
	}
	o.LeaderChanged, c.news, c.left = c.leaderChanged, make(chan struct{}, 1), make(chan struct{})
	c.replica, err = replica.Open(o)
	return c.replica, err
}

// Join has a node of a cluster meet the others, once the engine has started.
func (c *Cluster) Join() error {
	if c.replica == nil {
		return nil
	}
	if err := c.replica.Start(); err != nil {
		return err
	}
	v := c.view()
	if len(v.Members) == 0 {
		c.engine.Logger.Info(fmt.Sprintf("waiting to be added; run on the leader: RAFT ADD %d %s", v.Self.ID, v.Self.Address))
	}
	go c.watch(v)
	return nil
}

// Leave comes before the engine stops. A leader hands over if clean is set.
func (c *Cluster) Leave(clean bool) error {
	if c.replica == nil {
		return nil
	}
	defer close(c.left)
	return c.replica.Close(clean)
}

// Ready returns why the node cannot serve data, to any goroutine.
func (c *Cluster) Ready() error {
	if c.replica == nil {
		return nil
	}
	switch s := c.replica.Status(); {
	case s.Leader.ID == 0:
		return errors.New("the node has no leader")
	case !s.Ready:
		return errors.New("the node is catching up")
	}
	return nil
}

// Holders is [replica.Replica.Holders].
func (c *Cluster) Holders(index uint64) (sure, known, connected int) { return c.replica.Holders(index) }
