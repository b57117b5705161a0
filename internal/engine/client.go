package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/resp"
)

// Client is the state of one connection, whatever carries it.
type Client struct {
	ID int64
	Peer
	Name, LibName, LibVersion string
	User                      *acl.User
	NoTouch, NoEvict          bool

	// buffered is the memory that holds input which is not yet a whole request.
	buffered atomic.Int64
	// namesBytes is about what its subscriptions and watches hold.
	namesBytes int64
	// crowdedOut is set if a message for it had no room.
	crowdedOut bool
	// since is when it last became a stranger, or when it was closed.
	since          time.Duration
	amongStrangers bool
	amongLeaving   bool

	db int
	// restricted is set while the client has yet to sign in.
	restricted  atomic.Bool
	state       state
	hungUp      bool // no more input will come
	awaitsDrain bool // the outbox will unstall it
	// held[heldAt:] came while the client was not running. If it is blocked, the
	// first is the command that waits.
	held   resp.Requests
	heldAt int
	waiter *waiter
	parks  int // how often the first held command has been parked
	// On a follower, so many of the held requests came before it last tried to
	// catch up, and behind is why that failed.
	fresh  int
	behind error
	// refusal, once the cluster has refused a command, is for the writes sent with it.
	refusal error
	// position is for [Engine.Position], while a command waits.
	position *atomic.Uint64
	// spared keeps the client open when the leader steps down at its request.
	spared bool

	w      resp.Writer
	parcel *parcel // what w writes into during this turn, if anything
	out    outbox
	// overSoftLimit is since when the output has been over its soft limit, or 0.
	overSoftLimit time.Duration
	silent        bool // CLIENT REPLY OFF
	skips         int  // commands, this one included, whose replies are dropped

	multi         multi
	watches       []watch
	spoiled       bool // a watched key has changed
	subscriptions int
	monitor       bool
	tracking      clientTracking

	created, active time.Duration
	lastCommand     *command.Spec
	commands        int64
	bytesIn         int64
	bytesOut        int64
}

// Peer describes the two ends of a connection.
type Peer struct {
	Addr, LocalAddr string
	FD              int
	// Local is set for loopback and Unix sockets.
	Local, Unix bool
}

type state byte

const (
	running state = iota
	blocked       // on keys
	paused        // by CLIENT PAUSE
	stalled       // until its output has left, or others have had a turn
	parked        // on work outside the executor
	closed
)

const errProtected = resp.Error("DENIED millrace is in protected mode: the default user has no password, so only " +
	"loopback and Unix socket clients are served. Set one with --requirepass, or with CONFIG SET requirepass from this " +
	"machine. If the network is private, --protected-mode no lifts the rule.")

// Connect admits a client, or returns the reply that refuses it. At most
// fileLimit are admitted. It is called from outside the executor.
func (e *Engine) Connect(conn Conn, peer Peer, fileLimit int) (*Client, error) {
	e.enter()
	defer e.leave()
	cfg := e.Config()
	switch {
	case e.Stopping():
		return nil, ErrStopping
	case cfg.ProtectedMode && !peer.Local && e.Users.Default().NoPassword:
		e.Counters.Rejected++
		return nil, errProtected
	case !e.makePlace(min(cfg.MaxClients, fileLimit), fileLimit):
		e.Counters.Rejected++
		return nil, resp.Error("ERR max number of clients reached")
	}
	e.lastClientID++
	e.Counters.Connections++
	c := &Client{ID: e.lastClientID, Peer: peer, created: e.elapsed, active: e.elapsed}
	c.out.conn, c.out.gate = conn, e.gate
	e.signOut(c)
	e.clients[c.ID] = c
	return c, nil
}

func (e *Engine) signOut(c *Client) {
	c.User = e.Users.Default()
	if !c.restricted.Swap(true) {
		c.since = e.elapsed
	}
	if e.mustSignIn(c) && !c.amongStrangers {
		c.amongStrangers, e.strangers = true, append(e.strangers, c)
	}
}

// mustSignIn reports whether c has yet to sign in. While the default user needs
// no password, that is done for it.
func (e *Engine) mustSignIn(c *Client) bool {
	if c.restricted.Load() && c.User.Enabled && c.User.NoPassword {
		c.restricted.Store(false)
	}
	return c.restricted.Load()
}

// Limits returns the bounds on c's next requests, to any goroutine.
func (e *Engine) Limits(c *Client) resp.Limits {
	cfg := e.Config()
	limits := resp.Limits{BulkBytes: cfg.BulkBytes, InlineBytes: cfg.InlineBytes, RequestBytes: c.inputLimit(cfg)}
	if c.restricted.Load() {
		limits.LoginArgs, limits.LoginBulkBytes = cfg.LoginArgs, cfg.LoginBulkBytes
	}
	return limits
}

func (c *Client) inputLimit(cfg *config.Config) int {
	if c.restricted.Load() {
		return cfg.LoginInputBytes
	}
	return int(cfg.Fit(int64(cfg.QueryBufferBytes)))
}

// HangUp says that no more input will come from c. It is closed once it has had
// the replies that it is owed, and then lastWords if that is not nil. HangUp is
// called from outside the executor.
func (e *Engine) HangUp(c *Client, lastWords error) {
	e.enter()
	defer e.leave()
	c.hungUp = true
	if errors.Is(lastWords, resp.ErrRequestTooLarge) {
		e.Counters.InputCutoffs++
	}
	if lastWords != nil && c.state == running {
		e.Counters.CountError(lastWords.Error())
		e.writer(c).Error(lastWords)
	}
	if lastWords != nil || !c.owed() {
		e.Close(c)
	}
}

// owed reports whether c, although it has hung up, has requests that will finish
// by themselves and may still get their replies.
func (c *Client) owed() bool {
	return (c.state == stalled || c.state == parked) && c.waiter == nil && !c.out.isShut()
}

func (c *Client) muted() bool { return c.silent || c.skips > 0 }

// Close forgets c, and closes its connection once its output has left.
func (e *Engine) Close(c *Client) {
	if c.state == closed {
		return
	}
	c.state = closed
	e.release(c)
	delete(e.clients, c.ID)
	e.writer(c) // so that the turn's end reaches its outbox
}

// Kill closes c at once, and drops its output. The running client gets its reply first.
func (e *Engine) Kill(c *Client) {
	if c != e.current {
		c.out.close(true)
	}
	e.Close(c)
}

// cutOff kills c for passing a limit.
func (e *Engine) cutOff(c *Client, setting string, counter *int64) {
	*counter++
	e.Logger.Warn("closed a client that passed a limit", "limit", setting, "id", c.ID, "addr", c.Addr)
	c.out.close(true)
	e.Close(c)
}

// release takes c out of everything that refers to it.
func (e *Engine) release(c *Client) {
	e.stopWaiting(c)
	e.unwatch(c)
	e.unsubscribeAll(c)
	e.stopTracking(c)
	if c.monitor {
		c.monitor = false
		e.monitors = slices.DeleteFunc(e.monitors, func(m *Client) bool { return m == c })
	}
}

// Current returns the client whose command is running.
func (e *Engine) Current() *Client { return e.current }

// Clients returns all clients, oldest first.
func (e *Engine) Clients() []*Client {
	return slices.SortedFunc(maps.Values(e.clients), func(a, b *Client) int { return cmp.Compare(a.ID, b.ID) })
}

// writer returns where c's output goes during this turn.
func (e *Engine) writer(c *Client) *resp.Writer {
	if c.parcel == nil {
		c.parcel = e.gate.parcels.Get().(*parcel)
		c.w.Reset(c.parcel.data)
		c.w.MaxBytes = int(min(e.bufferBytes, cmp.Or(c.outputLimit(e.tx.Config).HardBytes, e.bufferBytes)))
		e.touched = append(e.touched, c)
	}
	return &c.w
}

func (c *Client) outputLimit(cfg *config.Config) config.OutputLimit {
	if c.subscriptions > 0 || c.monitor {
		return cfg.Output.PubSub
	}
	return cfg.Output.Normal
}

// pauseBytes is the unsent output at which c's commands wait.
func (e *Engine) pauseBytes(c *Client) int64 {
	if c.restricted.Load() {
		return int64(e.tx.Config.LoginOutputBytes)
	}
	return min(int64(e.tx.Config.OutputPauseBytes), e.bufferBytes>>2)
}

func (c *Client) unsentBytes() int64 { return c.out.unsent.Load() + int64(c.w.Len()) }

func (c *Client) inputBytes() int { return c.held.Bytes() + c.multi.queue.Bytes() }

// overOutputLimit reports whether c has to be closed for not reading.
func (e *Engine) overOutputLimit(c *Client) bool {
	limit, unsent := c.outputLimit(e.tx.Config), c.unsentBytes()
	if limit.SoftBytes == 0 || unsent < limit.SoftBytes {
		c.overSoftLimit = 0
	} else if c.overSoftLimit == 0 {
		c.overSoftLimit = max(e.elapsed, 1)
	}
	return c.w.Overflowed() || limit.HardBytes > 0 && unsent > limit.HardBytes ||
		c.overSoftLimit > 0 && e.elapsed-c.overSoftLimit > time.Duration(limit.SoftSeconds)*time.Second
}

// seal moves what this turn wrote for c to its outbox.
func (e *Engine) seal(c *Client, index uint64) {
	if c.crowdedOut || c.w.Overflowed() && int64(c.w.MaxBytes) == e.bufferBytes {
		e.cutOff(c, "maxmemory-clients", &e.Counters.EvictedClients)
	} else if e.overOutputLimit(c) {
		e.cutOff(c, "client-output-buffer-limit", &e.Counters.OutputCutoffs)
	}
	p := c.parcel
	p.data, p.index, c.parcel = c.w.Bytes(), index, nil
	c.w.Reset(nil)
	c.bytesOut, c.active = c.bytesOut+int64(len(p.data)), e.elapsed
	e.Counters.OutputBytes += int64(len(p.data))
	if len(p.data) > notableBytes {
		e.untilWeighing.Add(-int64(len(p.data)))
	}
	c.out.add(p)
	switch c.state {
	case stalled:
		if !c.awaitsDrain {
			c.awaitsDrain = true
			c.out.whenDrained(func() { e.unstall(c) })
		}
	case closed:
		if c.out.close(false); !c.amongLeaving && !c.out.isShut() {
			c.since, c.amongLeaving, e.leaving = e.elapsed, true, append(e.leaving, c)
		}
	}
}
