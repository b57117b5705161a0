// Package engine runs clients' commands, one at a time, and holds back every
// byte of output until the writes that it could reveal are durable.
//
// The executor is a lock, not a goroutine: a connection takes it once for a
// whole pipeline. That is a turn. At the end of a turn its effects join the
// open log batch, and the output of every client that it touched is sealed
// under that batch's index.
//
// Invariants:
//   - No reply, wake-up or message leaves before the index it saw is durable.
//   - A client's output leaves in the order it was written.
//   - A batch holds whole transactions.
//   - The executor never waits for a socket or the log.
//
// Lock order: Engine.mu, gate.mu, outbox.mu. Unless a method says otherwise, it
// is for handlers, which run inside the executor.
package engine

import (
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/stats"
)

// Engine is the executor and everything that it guards.
type Engine struct {
	Clock  clock.Clock
	Logger *slog.Logger
	Table  *command.Table
	Users  *acl.Registry
	// WhileBusy, if set, is called outside the executor whenever a script yields.
	WhileBusy func()
	// EachSecond, if set, is called inside the executor.
	EachSecond func()
	// Refuse, if set, returns the reply for all writes while they cannot be kept.
	Refuse func() error

	Counters stats.Counters
	Slowlog  stats.Slowlog
	Latency  stats.Latency
	Denials  acl.Log

	config   atomic.Pointer[config.Config]
	gate     *gate
	stopping atomic.Bool

	mu sync.Mutex
	tx *keyspace.Tx
	turn
	// busy is the reply that clients get while a script has lent out the
	// executor. Whoever enters then leaves tx alone, or waits for notBusy.
	busy    error
	notBusy sync.Cond

	// The wall clock is read once a turn, and the cheaper monotonic one after
	// each command, or each few in a run of one fast command.
	elapsed, wallOffset time.Duration

	clients      map[int64]*Client
	lastClientID int64
	crowd
	monitors []*Client
	blocking blocking
	watchers keyMap[[]*Client]
	topics   topics
	tracking tracking
	pause    pause
	timers   timers
	member   member
	warming  [][]byte // scratch
	// full is why commands that add data are refused, if they are.
	full error
	// measureAt is the count of input bytes at which outgrown looks again.
	measureAt int64
}

// A turn is one stay in the executor.
type turn struct {
	current *Client
	context context
	// touched holds the clients that have output to seal.
	touched []*Client
	// resumed holds the clients that can go on with the commands they sent.
	resumed []*Client
	// monitored holds MONITOR's lines until the transaction ends.
	monitored []string
	yielded   bool
	// repeats is set while the running command's next has the same name, and
	// sharing counts the commands of such a run whose time is yet to be taken.
	repeats bool
	sharing int64
	// pushedBytes is how much has been copied to subscribers.
	pushedBytes int64
	// sawData is set if a leader's output must wait for proof that it still leads.
	sawData bool
}

// New returns an engine on tx, which it owns once it has started.
func New(tx *keyspace.Tx, clk clock.Clock, logger *slog.Logger) *Engine {
	e := &Engine{Clock: clk, Logger: logger, Latency: stats.Latency{}, tx: tx, clients: map[int64]*Client{}}
	e.notBusy.L = &e.mu
	e.topics[patterns].Patterns = true
	e.SetConfig(tx.Config)
	e.readClock()
	return e
}

// Start makes the engine ready for clients. log is nil if nothing is to be
// kept. If the log fails, no more output leaves and fail is called.
func (e *Engine) Start(table *command.Table, log Log, fail func(error)) (err error) {
	e.Table, e.Counters = table, stats.NewCounters(len(table.All()))
	if e.Users, err = acl.NewRegistry(table, e.Config()); err != nil {
		return err
	}
	for _, r := range e.Config().Renames {
		if err := table.Rename(r.From, r.To); err != nil {
			return err
		}
	}
	e.gate = newGate(log, fail)
	if cluster, ok := log.(Cluster); ok {
		e.member.Cluster, e.member.role, e.member.ownUsers = cluster, following, e.userLines()
		if err := e.adoptUsers(); err != nil {
			e.gate.close()
			return err
		}
	}
	e.enter()
	e.leave() // sets the timers
	return nil
}

// Stop ends any script, closes each client once its output has left, and waits
// for the log. It is called from outside the executor. Do and Snapshot still
// work afterwards, as long as they change nothing.
func (e *Engine) Stop() {
	e.stopping.Store(true)
	e.enterIdle()
	for _, c := range e.clients {
		e.Close(c)
	}
	e.timers.stop()
	e.leave()
	e.gate.close()
}

// Config returns the current settings, which are read-only, to any goroutine.
func (e *Engine) Config() *config.Config { return e.config.Load() }

// SetConfig replaces the settings.
func (e *Engine) SetConfig(cfg *config.Config) {
	e.config.Store(cfg)
	e.bufferBytes = cfg.BufferBudget()
	e.tx.Config, e.tx.Interest.Events = cfg, 0
	if cfg.Events&config.EventChannels != 0 {
		e.tx.Interest.Events = cfg.Events
	}
}

// Do runs f as a transaction on database 0 and waits until what it saw is
// durable. It is called from outside the executor.
func (e *Engine) Do(f func(tx *keyspace.Tx) error) error {
	e.enterIdle()
	e.tx.Select(0)
	e.tx.Mode = keyspace.Mode{Write: true, Paused: e.member.role.passive()}
	err := f(e.tx)
	e.commit()
	err = errors.Join(err, e.member.broken)
	return errors.Join(err, e.gate.await(e.leave()))
}

// Snapshot freezes the keyspace, and returns it with its position in the log,
// once all that it holds is committed. It is called from outside the executor.
func (e *Engine) Snapshot() (*keyspace.Snapshot, uint64, error) {
	e.mu.Lock()
	for e.busy != nil && e.member.broken == nil {
		e.notBusy.Wait()
	}
	if err := e.member.broken; err != nil {
		e.mu.Unlock()
		return nil, 0, err
	}
	snapshot := e.tx.Snapshot()
	index, position := e.gate.cut(nil, e.member.role.leads())
	e.readClock()
	e.leave()
	if err := e.gate.await(index); err != nil {
		snapshot.Release()
		return nil, 0, err
	}
	return snapshot, position.Load(), nil
}

func (e *Engine) enter() {
	e.mu.Lock()
	e.readClock()
}

// enterIdle is enter for those who need the keyspace.
func (e *Engine) enterIdle() {
	e.mu.Lock()
	for e.busy != nil {
		e.notBusy.Wait()
	}
	e.readClock()
}

func (e *Engine) readClock() {
	if e.elapsed = e.Clock.Elapsed(); e.busy == nil {
		e.wallOffset = time.Duration(e.Clock.Now().UnixNano()) - e.elapsed
		e.tx.SetNowMicros(e.NowMicros())
	}
}

func (e *Engine) nowMs() int64 { return (e.wallOffset + e.elapsed).Milliseconds() }

// NowMicros returns the Unix time at which the running command began.
func (e *Engine) NowMicros() int64 { return (e.wallOffset + e.elapsed).Microseconds() }

// leave ends the turn, and returns the log index that it saw.
func (e *Engine) leave() uint64 {
	defer e.gate.flush(false)
	return e.leaveSending(nil)
}

// leaveSending ends a turn for the transport of own, which sends own's output
// itself if that need not wait, and calls Flush later.
func (e *Engine) leaveSending(own *Client) uint64 {
	var effects []byte
	if e.busy == nil {
		e.runResumed()
		e.flushBroadcasts()
		e.scheduleTimers()
		effects = e.tx.TakeEffects()
	}
	e.gate.mu.Lock()
	index := e.gate.submit(effects, e.sawData)
	sendOwn := false
	for _, c := range e.touched {
		e.seal(c, index)
		if !e.gate.hold(&c.out, index) {
			if c == own {
				sendOwn = true
			} else {
				e.gate.courier.deliver(&c.out)
			}
		}
	}
	e.gate.mu.Unlock()
	clear(e.touched)
	e.touched, e.current, e.sawData = e.touched[:0], nil, false
	e.pushedBytes = 0
	if e.yielded {
		e.yielded = false
		e.notBusy.Broadcast()
	}
	e.mu.Unlock()
	if sendOwn {
		own.out.send()
	}
	return index
}

// ErrStopping is what Yield returns once the server is stopping.
const ErrStopping = resp.Error("ERR the server is shutting down")

// Yield lends the executor, in the middle of a long script, to other clients.
// They get refusal unless their command is marked AllowBusy. If Yield returns
// an error, the script must stop and be undone.
func (e *Engine) Yield(refusal error) error {
	own, elapsed := e.turn, e.elapsed
	e.turn, e.busy = turn{}, refusal
	e.mu.Unlock()
	if e.gate.flush(false); e.WhileBusy != nil {
		e.WhileBusy()
	}
	runtime.Gosched()
	e.mu.Lock()
	own.resumed, own.yielded = append(own.resumed, e.resumed...), true
	e.turn, e.busy, e.elapsed = own, nil, elapsed
	if e.Stopping() {
		return ErrStopping
	} else if e.member.changing.Load() {
		return resp.Error("TRYAGAIN the script was too slow for the cluster to wait, and has changed nothing")
	}
	return nil
}

// Stopping reports, to any goroutine, that Stop has been called.
func (e *Engine) Stopping() bool { return e.stopping.Load() }

// Tx returns the keyspace, for what runs inside the executor but is no handler.
func (e *Engine) Tx() *keyspace.Tx { return e.tx }

// Busy returns the refusal that clients get while a script yields, or nil.
func (e *Engine) Busy() error { return e.busy }
