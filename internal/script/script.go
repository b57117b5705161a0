// Package script runs EVAL and FCALL on the machine of package lua.
//
// Invariants:
//   - A script runs inside a savepoint. If it is killed or passes a limit, or
//     is atomic and fails, nothing of it remains.
//   - Loaded scripts and libraries live in the keyspace's metadata, so they are
//     logged and undone like data. Compiled forms are only a cache.
//   - Nothing that one EVAL makes or sets is visible to the next.
package script

import (
	"fmt"
	"io"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/engine"
)

// Scripts holds a server's scripts and functions. The executor guards it.
type Scripts struct {
	engine *engine.Engine
	run    run

	// The machines are made on first use.
	evals     *machine
	functions *functionMachine
	cache     cache
}

// New returns the scripts of e.
func New(e *engine.Engine) *Scripts {
	s := &Scripts{engine: e, cache: newCache()}
	s.run.engine, s.run.interrupt, s.run.tape.Tape = e, s.run.checkTime, true
	return s
}

// Commands returns the scripting family.
func (s *Scripts) Commands() []command.Spec {
	const (
		manages = command.NoScript
		changes = command.NoScript | command.Write
		stops   = command.NoScript | command.AllowBusy | command.NoUndo
	)
	specs := []command.Spec{
		s.caller("eval", "script", s.findSource, "Run a Lua script."),
		s.caller("evalsha", "sha1", s.findDigest, "Run a cached or loaded script by its digest."),
		s.caller("fcall", "function", s.findFunction, "Run a function of a loaded library."),
		s.caller("eval_ro", "script", s.findSource, "Run a Lua script that may not write."),
		s.caller("evalsha_ro", "sha1", s.findDigest, "Run a script that may not write, by its digest."),
		s.caller("fcall_ro", "function", s.findFunction, "Run a function that has the no-writes flag."),
		{Name: "script", Arity: -2, Summary: "Manage scripts.", Subcommands: []command.Spec{
			{Name: "load", Arity: 3, Flags: manages, Handler: s.scriptLoad,
				Syntax: "script", Summary: "Keep a script, across restarts too, and return its digest."},
			{Name: "exists", Arity: -3, Flags: manages, Handler: s.scriptExists,
				Syntax: "sha1 [sha1 ...]", Summary: "Say which of the digests EVALSHA knows."},
			{Name: "flush", Arity: -2, Flags: manages, Handler: s.scriptFlush,
				Syntax: "[ASYNC | SYNC]", Summary: "Forget all scripts."},
			{Name: "kill", Arity: 2, Flags: stops, Handler: s.run.killer(evalKind),
				Summary: "Stop the busy script and undo its writes."},
			{Name: "debug", Arity: 3, Flags: manages, Handler: scriptDebug,
				Syntax: "NO", Summary: "Confirm that debugging is off; there is no debugger."},
		}},
		{Name: "function", Arity: -2, Summary: "Manage libraries of functions.", Subcommands: []command.Spec{
			{Name: "load", Arity: -3, Flags: changes | command.DenyOOM, Handler: s.functionLoad,
				Syntax: "[REPLACE] code", Summary: "Add a library and return its name."},
			{Name: "delete", Arity: 3, Flags: changes, Handler: s.functionDelete,
				Syntax: "library", Summary: "Remove a library."},
			{Name: "flush", Arity: -2, Flags: changes, Handler: s.functionFlush,
				Syntax: "[ASYNC | SYNC]", Summary: "Remove all libraries."},
			{Name: "list", Arity: -2, Flags: manages, Handler: s.functionList,
				Syntax: "[LIBRARYNAME pattern] [WITHCODE]", Summary: "Describe the libraries and their functions."},
			{Name: "dump", Arity: 2, Flags: manages, Handler: functionDump,
				Summary: "Return all libraries as a payload for FUNCTION RESTORE."},
			{Name: "restore", Arity: -3, Flags: changes | command.DenyOOM, Handler: s.functionRestore,
				Syntax: "payload [FLUSH | APPEND | REPLACE]", Summary: "Load the libraries of a payload, all or none."},
			{Name: "stats", Arity: 2, Flags: manages | command.AllowBusy, Handler: s.functionStats,
				Summary: "Show the busy function, and count libraries and functions."},
			{Name: "kill", Arity: 2, Flags: stops, Handler: s.run.killer(functionKind),
				Summary: "Stop the busy function and undo its writes."},
		}},
	}
	for _, spec := range specs {
		for i := range spec.Subcommands {
			spec.Subcommands[i].ACL = command.CatScripting
		}
	}
	return specs
}

// Info writes the scripts' lines of INFO memory. The sizes are those of the
// sources that are held compiled.
func (s *Scripts) Info(w io.Writer) {
	tx := s.engine.Tx()
	scripts, libraryBytes := s.cache.evaluated.Len()+len(tx.MetaNames(scriptPrefix)), 0
	libraries, functions := countLibraries(tx)
	if s.functions != nil {
		for _, l := range s.functions.compiled {
			libraryBytes += len(l.source)
		}
	}
	scriptBytes := s.cache.evaluated.bytes + s.cache.loaded.bytes
	fmt.Fprintf(w, "used_memory_lua:%[1]d\nused_memory_vm_eval:%[1]d\nused_memory_vm_functions:%d\nused_memory_vm_total:%d\n"+
		"number_of_cached_scripts:%d\nnumber_of_functions:%d\nnumber_of_libraries:%d\n",
		scriptBytes, libraryBytes, scriptBytes+libraryBytes, scripts, functions, libraries)
}
