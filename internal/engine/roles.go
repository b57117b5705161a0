package engine

import "github.com/millrace-mq/millrace/internal/keyspace"

// These methods are for the [Cluster], and are called from outside the executor.
// An engine starts as a follower.

// enterToChange is enterIdle that ends a busy script rather than wait for it.
func (e *Engine) enterToChange() {
	e.member.changing.Store(true)
	e.enterIdle()
	e.member.changing.Store(false)
}

func (e *Engine) setRole(r role) {
	m := &e.member
	m.role, e.tx.Interest.Relay = r, r.leads()
	for _, c := range m.waiting {
		e.resume(c)
	}
	m.waiting = nil
}

func (e *Engine) closeClients(which func(*Client) bool) {
	for _, c := range e.clients {
		if which(c) {
			e.Close(c)
		}
	}
}

// Apply has a follower replay the committed entry at position. Subscribers hear
// its messages only if live is set. A script that has made the node busy is ended,
// or it would hold up the cluster's writes, and this node's turn to lead.
func (e *Engine) Apply(position uint64, effects []byte, live bool) error {
	e.enterToChange()
	defer e.leave()
	e.tx.Interest.Relayed = live
	if err := e.tx.Replay(effects); err != nil {
		e.member.broken = err
		return err
	}
	e.commit()
	e.gate.position.Store(position)
	return e.adoptUsers()
}

// Lead has a follower, which has applied the whole log, take writes. It first
// calls prepare inside the executor.
func (e *Engine) Lead(prepare func()) {
	e.enterToChange()
	defer e.leave()
	prepare()
	e.setRole(leading)
	// Users from the first leader's settings become the cluster's.
	if u := e.Users.Default(); e.member.users == nil && (len(e.Users.Names()) > 1 || !u.NoPassword || !u.Unrestricted) {
		e.shareUsers()
	}
}

// Drain has a leader hold back all commands on data, and returns once those
// before are committed. They go on at resume, unless it has stepped down by then.
func (e *Engine) Drain() (resume func(), err error) {
	e.enterToChange()
	if e.member.role == leading {
		e.setRole(handingOver)
	}
	return func() {
		e.enterIdle()
		defer e.leave()
		if e.member.role == handingOver {
			e.setRole(leading)
		}
	}, e.gate.await(e.leave())
}

// Follow ends the engine's leadership, and closes its clients: none is told that
// a write failed, since it may yet be committed. Commit must be failing already.
// If the keyspace holds such writes, Follow reports that it has begun loading.
func (e *Engine) Follow() (loading bool) {
	e.enterToChange()
	defer e.leave()
	loading = e.gate.abandon()
	e.closeClients(func(c *Client) bool { return !c.spared })
	if e.setRole(following); loading {
		e.beginLoading()
	} else {
		e.tx.RestartTimers()
	}
	return loading
}

// Interrupt ends any script and any loading, ahead of Stop, since the cluster's
// workers may be waiting for them. From then on clients are closed, never refused.
// It may be called from any goroutine.
func (e *Engine) Interrupt() { e.stopping.Store(true) }

// FallBehind closes the clients that would go on waiting for news which a node
// cut off from its cluster does not get.
func (e *Engine) FallBehind() {
	e.enterIdle()
	defer e.leave()
	e.closeClients(func(c *Client) bool { return c.waiter != nil || c.subscriptions > 0 || c.tracking.on })
}

// BeginLoading closes a follower's clients and empties its keyspace, for Load to
// fill. Until EndLoading, commands are refused as while a script is busy.
func (e *Engine) BeginLoading() {
	e.enterToChange()
	defer e.leave()
	e.closeClients(func(*Client) bool { return true })
	e.beginLoading()
}

func (e *Engine) beginLoading() {
	e.tx.Clear()
	e.tx.Interest.Relayed = false
	e.busy, e.member.broken, e.yielded = ErrLoading, ErrLoading, true
}

// Load runs one step of loading.
func (e *Engine) Load(step func(tx *keyspace.Tx) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.Stopping() {
		return ErrStopping
	}
	return step(e.tx)
}

// EndLoading says that the keyspace holds the log up to position, unless loading
// has failed, which is final.
func (e *Engine) EndLoading(position uint64, failure error) error {
	e.enter()
	defer e.leave()
	e.gate.position.Store(position)
	if failure == nil {
		failure = e.adoptUsers()
	}
	e.busy, e.member.broken, e.yielded = nil, failure, true
	return failure
}
