// Package admin implements the commands that inspect and manage the server.
package admin

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"math"
	"net"
	"slices"
	"time"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/version"
)

// Options holds what the commands need from outside the engine.
type Options struct {
	// Addr is where the server listens.
	Addr net.Addr
	// Info adds to what INFO shows.
	Info []InfoLines
	// Sync makes what is committed survive power loss. It is nil without a log.
	Sync func() error
	// Configured, if set, is called with the settings after each CONFIG SET.
	Configured func(*config.Config)
}

type admin struct {
	*engine.Engine
	options Options
	runID   string
	started time.Duration
	trends  trends
}

// manages marks what only an operator does, and no rollback takes back.
const manages = command.Admin | command.NoScript | command.NoUndo

// Commands returns the server family.
func Commands(e *engine.Engine, o Options) []command.Spec {
	a := &admin{Engine: e, options: o, runID: randomHex(40), started: e.Clock.Elapsed()}
	e.EachSecond = a.sampleTrends
	return slices.Concat([]command.Spec{
		{Name: "info", Arity: -1, ACL: command.CatDangerous, Handler: a.info,
			Syntax: "[section ...]", Summary: "Report the server's state and figures."},
		{Name: "time", Arity: 1, Flags: command.Fast, Handler: a.time,
			Summary: "Return the Unix time in seconds and microseconds."},
		{Name: "role", Arity: 1, Flags: command.NoScript | command.Fast, ACL: command.CatAdmin | command.CatDangerous, Handler: role,
			Summary: "Return the role in replication, which is master."},
		{Name: "wait", Arity: 3, Flags: command.Blocking, ACL: command.CatConnection, Handler: wait,
			Syntax: "replicas milliseconds", Summary: "Wait for replicas to have earlier writes. There are none, so the count is 0."},
		{Name: "waitaof", Arity: 4, Flags: command.Blocking, ACL: command.CatConnection, Handler: a.waitAOF,
			Syntax: "local replicas milliseconds", Summary: "Wait until earlier writes are synced."},
		{Name: "lolwut", Arity: -1, Flags: command.ReadOnly | command.Fast, Handler: lolwut,
			Syntax: "[VERSION version]", Summary: "Show the version."},
	}, a.aclCommands(), a.configCommands(), a.commandCommands(), a.slownessCommands(), a.memoryCommands(), a.queueCommands())
}

func randomHex(digits int) string {
	b := make([]byte, (digits+1)/2)
	rand.Read(b)
	return hex.EncodeToString(b)[:digits]
}

func (a *admin) time(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	micros := a.NowMicros()
	w.Array(2)
	w.BulkInt(micros / 1e6)
	w.BulkInt(micros % 1e6)
	return nil
}

func role(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Array(3)
	w.BulkString("master")
	w.Int(0)
	w.Array(0)
	return nil
}

func lolwut(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Verbatim("txt", "millrace "+version.Own()+", speaking as Redis ver. "+version.Redis+"\n")
	return nil
}

// awaitReplicas replies at once if no replica is asked for, and otherwise at the timeout.
func awaitReplicas(tx *keyspace.Tx, replicas, timeoutMs int64, w *resp.Writer, reply func(w *resp.Writer)) error {
	if replicas > 0 && tx.Mode.CanWait {
		return tx.Block(keyspace.Wait{TimeoutMs: timeoutMs, TimedOut: reply})
	}
	reply(w)
	return nil
}

func wait(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	replicas, err := command.Int(args[1])
	if err != nil {
		return err
	}
	timeoutMs, err := command.TimeoutMillis(args[2], tx.NowMs())
	if err != nil {
		return err
	}
	return awaitReplicas(tx, replicas, timeoutMs, w, func(w *resp.Writer) { w.Int(0) })
}

func (a *admin) waitAOF(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	local, err := command.IntIn(args[1], 0, 1, nil)
	if err != nil {
		return err
	}
	replicas, err := command.IntIn(args[2], 0, math.MaxInt64, command.ErrNotPositive)
	if err != nil {
		return err
	}
	timeoutMs, err := command.TimeoutMillis(args[3], tx.NowMs())
	if err != nil {
		return err
	}
	if local == 1 && a.options.Sync == nil {
		return resp.Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")
	}
	// Under appendfsync always no reply leaves before the sync, this one included.
	synced := a.options.Sync != nil && tx.Config.AppendFsync == config.FsyncAlways
	reply := func(w *resp.Writer) {
		w.Array(2)
		w.Flag(synced)
		w.Int(0)
	}
	if synced || local == 0 || replicas > 0 || !tx.Mode.CanWait {
		return awaitReplicas(tx, replicas, timeoutMs, w, reply)
	}
	return engine.Offload(func(send func([]byte) error) error {
		// An empty transaction returns once everything before it is committed.
		if err := cmp.Or(a.Do(func(*keyspace.Tx) error { return nil }), a.options.Sync()); err != nil {
			return err
		}
		var w resp.Writer
		synced = true
		reply(&w)
		return send(w.Bytes())
	})
}

// fields writes a map whose names are fixed.
type fields struct {
	w       *resp.Writer
	pending resp.Pending
	n       int
}

func beginFields(w *resp.Writer) *fields { return &fields{w: w, pending: w.Begin()} }

// add writes a name, and returns where its value goes.
func (f *fields) add(name string) *resp.Writer {
	f.n++
	f.w.BulkString(name)
	return f.w
}

func (f *fields) end() { f.w.End(f.pending, resp.TypeMap, f.n) }

func strs(args [][]byte) []string {
	all := make([]string, len(args))
	for i, arg := range args {
		all[i] = string(arg)
	}
	return all
}
