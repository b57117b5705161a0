package script

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/glob"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	// loadTimeout bounds a library's top level, during which nothing is served.
	loadTimeout    = 500 * time.Millisecond
	errLoadTimeout = resp.Error("ERR FUNCTION LOAD timeout")
)

func (s *Scripts) functionMachine(tx *keyspace.Tx) *functionMachine {
	if s.functions == nil {
		s.functions = newFunctionMachine(tx, &s.run)
	}
	return s.functions
}

// compileNew compiles a library that a client has sent.
func (s *Scripts) compileNew(tx *keyspace.Tx, source []byte) (*library, error) {
	clock := s.engine.Clock
	deadline := clock.Elapsed() + loadTimeout
	return s.functionMachine(tx).compile(tx, source, func() error {
		if clock.Elapsed() > deadline {
			return errLoadTimeout
		}
		return nil
	})
}

// compileStored compiles a stored library, which has met the time limit once.
func (s *Scripts) compileStored(tx *keyspace.Tx, name string) (*library, error) {
	m := s.functionMachine(tx)
	_, source, _ := storedLibrary(tx, name)
	if l := m.compiled[name]; l != nil && l.source == string(source) {
		return l, nil
	}
	l, err := m.compile(tx, source, nil)
	if err == nil {
		m.compiled[name] = l
	}
	return l, err
}

func (s *Scripts) findFunction(tx *keyspace.Tx, args [][]byte) (*program, int, error) {
	name := strings.ToLower(string(args[1]))
	owner := tx.Meta(functionPrefix + name)
	if len(owner) == 0 {
		return nil, 0, resp.Error("ERR Function not found")
	}
	l := s.functionMachine(tx).compiled[string(owner[digestLength:])]
	if l == nil || l.digest != string(owner[:digestLength]) {
		var err error
		if l, err = s.compileStored(tx, string(owner[digestLength:])); err != nil {
			return nil, 0, err
		}
	}
	keys, err := keyCount(args, resp.Error("ERR Bad number of keys provided"))
	return &l.byName[name].program, keys, err
}

// replaceLibraries is storeLibraries, with the compiled forms kept in step.
func (s *Scripts) replaceLibraries(tx *keyspace.Tx, remove []string, add ...*library) error {
	if err := storeLibraries(tx, remove, add...); err != nil {
		return err
	}
	compiled := s.functionMachine(tx).compiled
	for _, name := range remove {
		delete(compiled, name)
	}
	for _, l := range add {
		compiled[l.name] = l
	}
	return nil
}

func (s *Scripts) functionLoad(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	options, source := args[2:len(args)-1], args[len(args)-1]
	for _, option := range options {
		if !command.Is(option, "replace") {
			return resp.Errorf("ERR Unknown option given: %s", option)
		}
	}
	if name, _, err := parseLibrary(string(source)); err == nil && len(options) == 0 && hasLibrary(tx, name) {
		return resp.Errorf("ERR Library '%s' already exists", name)
	}
	l, err := s.compileNew(tx, source)
	if err != nil {
		return err
	}
	w.BulkString(l.name)
	return s.replaceLibraries(tx, nil, l)
}

func (s *Scripts) functionDelete(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	name := string(args[2])
	if !hasLibrary(tx, name) {
		return resp.Error("ERR Library not found")
	}
	w.OK()
	return s.replaceLibraries(tx, []string{name})
}

func (s *Scripts) functionFlush(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if len(args) > 3 {
		return command.ErrSubcommandArgs(args)
	}
	if !isFlushMode(args[2:]) {
		return resp.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	w.OK()
	return s.replaceLibraries(tx, libraryNames(tx))
}

func functionDump(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Bulk(rdb.DumpFunctions(Libraries(tx)))
	return nil
}

func (s *Scripts) functionRestore(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var remove []string
	appending := false
	switch {
	case len(args) > 4:
		return command.ErrSubcommandArgs(args)
	case len(args) == 3 || command.Is(args[3], "append"):
		appending = true
	case command.Is(args[3], "flush"):
		remove = libraryNames(tx)
	case !command.Is(args[3], "replace"):
		return resp.Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	}
	sources, err := rdb.ParseFunctions(args[2])
	if errors.Is(err, rdb.ErrFooter) {
		return resp.Error("ERR DUMP payload version or checksum are wrong")
	} else if err != nil {
		return err
	}
	m := s.functionMachine(tx)
	defer func() { m.staged = nil }()
	seen := map[string]bool{}
	for _, source := range sources {
		l, err := s.compileNew(tx, source)
		if err != nil {
			return err
		}
		if seen[l.name] || appending && hasLibrary(tx, l.name) {
			return resp.Errorf("ERR Library %s already exists", l.name)
		}
		m.staged, seen[l.name] = append(m.staged, l), true
	}
	w.OK()
	return s.replaceLibraries(tx, remove, m.staged...)
}

func (s *Scripts) functionList(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	names, withCode, filtered := libraryNames(tx), false, false
	for i := 2; i < len(args); i++ {
		switch {
		case !withCode && command.Is(args[i], "withcode"):
			withCode = true
		case filtered || !command.Is(args[i], "libraryname"):
			return resp.Errorf("ERR Unknown argument %s", args[i])
		case i == len(args)-1:
			return resp.Error("ERR library name argument was not given")
		default:
			filtered, i = true, i+1
			names = slices.DeleteFunc(names, func(name string) bool { return !glob.MatchFold(args[i], []byte(name)) })
		}
	}
	w.Array(len(names))
	for _, name := range names {
		l, err := s.compileStored(tx, name)
		if err != nil {
			return err
		}
		l.describe(w, withCode)
	}
	return nil
}

func (l *library) describe(w *resp.Writer, withCode bool) {
	if withCode {
		w.Map(4)
	} else {
		w.Map(3)
	}
	for _, text := range []string{"library_name", l.name, "engine", "LUA", "functions"} {
		w.BulkString(text)
	}
	w.Array(len(l.functions))
	for _, f := range l.functions {
		w.Map(3)
		w.BulkString("name")
		w.BulkString(f.name)
		if w.BulkString("description"); f.description.IsNil() {
			w.Null()
		} else {
			w.BulkString(f.description.Str())
		}
		w.BulkString("flags")
		names := f.flags.names()
		w.Set(len(names))
		for _, name := range names {
			w.Status(name)
		}
	}
	if withCode {
		w.BulkString("library_code")
		w.BulkString(l.source)
	}
}

func (s *Scripts) functionStats(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	r := &s.run
	if r.busy && r.machine.kind != functionKind {
		return s.engine.Busy()
	}
	w.Map(2)
	if w.BulkString("running_script"); r.busy {
		w.Map(3)
		w.BulkString("name")
		w.BulkString(r.name)
		w.BulkString("command")
		w.Array(len(r.args))
		for _, arg := range r.args {
			w.Bulk(arg)
		}
		w.BulkString("duration_ms")
		w.Int(r.tookMs())
	} else {
		w.Null()
	}
	libraries, functions := countLibraries(s.engine.Tx()) // safe while busy: no function can change the metadata
	w.BulkString("engines")
	w.Map(1)
	w.BulkString("LUA")
	w.Map(2)
	w.BulkString("libraries_count")
	w.Count(libraries)
	w.BulkString("functions_count")
	w.Count(functions)
	return nil
}
