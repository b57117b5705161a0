package script

import (
	"bytes"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/lua"
	"github.com/millrace-mq/millrace/internal/resp"
)

// kind tells scripts from functions, by the word that their KILL starts with.
type kind string

const (
	evalKind     kind = "SCRIPT"
	functionKind kind = "FUNCTION"
)

// program is a script or a function, ready to run.
type program struct {
	name    string // a script's digest, or a function's name
	flags   flags
	machine *machine
	body    lua.Value
}

// flags are what a shebang or redis.register_function declares.
type flags uint8

const (
	noWrites flags = 1 << iota
	allowOOM
	_ // the three flags that mean something only to Redis's replicas and clusters
	_
	_
	atomic
	// undeclared marks a script with no shebang, which is judged by the
	// commands that it runs.
	undeclared
)

var flagNames = [...]string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys", "atomic"}

func (f flags) has(mask flags) bool { return f&mask != 0 }

// add sets a flag by its name, and reports whether there is one.
func (f *flags) add(name string) bool {
	i := slices.Index(flagNames[:], name)
	if i >= 0 {
		*f |= 1 << i
	}
	return i >= 0
}

func (f flags) names() (names []string) {
	for i, name := range flagNames {
		if f.has(1 << i) {
			names = append(names, name)
		}
	}
	return names
}

// splitShebang returns the words of a source's first line, if that is well
// formed, and the rest. The line break stays, so that lines keep their numbers.
func splitShebang(source string) (words [][]byte, body string) {
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return nil, ""
	}
	words, ok := resp.SplitWords([]byte(source[:end]))
	if !ok {
		words = nil
	}
	return words, source[end:]
}

// parseScript returns a script's flags and its Lua.
func parseScript(source string) (f flags, body string, err error) {
	if !strings.HasPrefix(source, "#!") {
		return undeclared, source, nil
	}
	words, body := splitShebang(source)
	switch {
	case body == "":
		return 0, "", resp.Error("ERR Invalid script shebang")
	case words == nil:
		return 0, "", resp.Error("ERR Invalid engine in script shebang")
	case string(words[0]) != "#!lua":
		return 0, "", resp.Errorf("ERR Unexpected engine in script shebang: %s", words[0])
	}
	for _, word := range words[1:] {
		list, ok := bytes.CutPrefix(word, []byte("flags="))
		if !ok {
			return 0, "", resp.Errorf("ERR Unknown lua shebang option: %s", word)
		}
		for name := range bytes.SplitSeq(list, []byte(",")) {
			if len(list) > 0 && !f.add(string(name)) {
				return 0, "", resp.Errorf("ERR Unexpected flag in script shebang: %s", name)
			}
		}
	}
	return f, body, nil
}

// finder returns the program that a call names, and how many keys it is given.
type finder func(tx *keyspace.Tx, args [][]byte) (p *program, keys int, err error)

// caller declares EVAL or one of its kin.
func (s *Scripts) caller(name, subject string, find finder, summary string) command.Spec {
	readOnly := strings.HasSuffix(name, "_ro")
	spec := command.Spec{
		Name: name, Arity: -3, Flags: command.NoScript | command.SkipMonitor, ACL: command.CatScripting,
		Syntax: subject + " numkeys [key ...] [arg ...]", Summary: summary,
		Handler: func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
			p, keys, err := find(tx, args)
			if err != nil {
				return err
			}
			return s.run.execute(tx, call{program: p, args: args, keys: keys, readOnly: readOnly}, w)
		},
	}
	if readOnly {
		spec.Flags |= command.ReadOnly
		spec.Keys = []command.Keys{command.Counted(2, command.RO|command.Reads)}
		return spec
	}
	reading := spec.Flags
	spec.Flags |= command.MayWrite
	spec.Keys = []command.Keys{command.Counted(2, command.RW|command.Reads|command.Updates)}
	spec.Refine = func(tx *keyspace.Tx, args [][]byte) command.Flags {
		if p, _, err := find(tx, args); err == nil && p.flags.has(noWrites) {
			return reading
		}
		return reading | command.MayWrite
	}
	return spec
}

// keyCount parses a call's numkeys.
func keyCount(args [][]byte, notInteger error) (int, error) {
	switch n, ok := resp.ParseInt(args[2]); {
	case !ok:
		return 0, notInteger
	case n > int64(len(args)-3):
		return 0, resp.Error("ERR Number of keys can't be greater than number of args")
	case n < 0:
		return 0, resp.Error("ERR Number of keys can't be negative")
	default:
		return int(n), nil
	}
}
