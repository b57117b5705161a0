// Package admin implements the commands that inspect and manage the server.
package admin

import (
	"crypto/rand"
	"encoding/hex"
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
	// Holders is nil on a single node. It counts the other nodes: those that have
	// any committed entry for sure, those known to have one, and those connected.
	Holders func(index uint64) (sure, known, connected int)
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
		{Name: "info", Arity: -1, Flags: command.AllowBusy, ACL: command.CatDangerous, Handler: a.info,
			Syntax: "[section ...]", Summary: "Report the server's state and figures."},
		{Name: "time", Arity: 1, Flags: command.Fast, Handler: a.time,
			Summary: "Return the Unix time in seconds and microseconds."},
		{Name: "wait", Arity: 3, Flags: command.Blocking, ACL: command.CatConnection, Handler: a.wait,
			Syntax: "replicas milliseconds", Summary: "Wait until so many other nodes have earlier writes on disk, and count them."},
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

func lolwut(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Verbatim("txt", "millrace "+version.Own()+", speaking as Redis ver. "+version.Redis+"\n")
	return nil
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
