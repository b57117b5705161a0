package admin

import (
	"slices"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/ds/glob"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (a *admin) commandCommands() []command.Spec {
	const category = command.CatConnection
	return []command.Spec{{
		Name: "command", Arity: -1, ACL: category, Handler: a.commandInfo, Summary: "Describe every command.",
		Subcommands: []command.Spec{
			{Name: "count", Arity: 2, ACL: category, Handler: a.commandCount, Summary: "Count the commands."},
			{Name: "docs", Arity: -2, ACL: category, Handler: a.commandDocs,
				Syntax: "[name ...]", Summary: "Return the summaries of some commands, or of all."},
			{Name: "getkeys", Arity: -3, ACL: category, Handler: a.commandGetKeys,
				Syntax: "command [arg ...]", Summary: "Return the keys of a call."},
			{Name: "getkeysandflags", Arity: -3, ACL: category, Handler: a.commandGetKeys,
				Syntax: "command [arg ...]", Summary: "Return the keys of a call, and what it does with each."},
			{Name: "info", Arity: -2, ACL: category, Handler: a.commandInfo,
				Syntax: "[name ...]", Summary: "Describe some commands, or all."},
			{Name: "list", Arity: -2, ACL: category, Handler: a.commandList,
				Syntax: "[FILTERBY MODULE name | ACLCAT category | PATTERN pattern]", Summary: "List the commands' names."},
		},
	}}
}

// named returns the commands that args name, nil for each unknown one, or all.
func (a *admin) named(args [][]byte) (specs []*command.Spec) {
	names := strs(args[min(2, len(args)):])
	if len(names) == 0 {
		names = a.commandNames(func(spec *command.Spec) bool { return spec.Parent == nil })
	}
	for _, name := range names {
		specs = append(specs, a.Table.Named(name))
	}
	return specs
}

func (a *admin) commandCount(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Count(len(a.named(nil)))
	return nil
}

func (a *admin) commandInfo(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	specs := a.named(args)
	w.Array(len(specs))
	for _, spec := range specs {
		if spec == nil {
			w.Null()
		} else {
			describeCommand(w, spec)
		}
	}
	return nil
}

func statusSet(w *resp.Writer, prefix string, names []string) {
	w.Set(len(names))
	for _, name := range names {
		w.Status(prefix + name)
	}
}

func describeCommand(w *resp.Writer, spec *command.Spec) {
	// Old clients know only one range of keys.
	var span command.Keys
	flags := spec.Flags.Names()
	for _, k := range spec.Keys {
		switch {
		case k.Step > 0 && span.Step == 0:
			span = k
		case k.Step == 1 && span.Step == 1 && k.First == span.Last+1:
			span.Last = k.Last
		case !slices.Contains(flags, "movablekeys"):
			flags = append(flags, "movablekeys")
		}
	}
	w.Array(10)
	w.BulkString(spec.Name)
	w.Count(spec.Arity)
	statusSet(w, "", flags)
	w.Count(span.First)
	w.Count(span.Last)
	w.Count(span.Step)
	statusSet(w, "@", spec.ACL.Names())
	w.Set(0) // tips for cluster proxies
	w.Set(len(spec.Keys))
	for _, k := range spec.Keys {
		describeKeys(w, k)
	}
	w.Set(len(spec.Subcommands))
	for i := range spec.Subcommands {
		describeCommand(w, &spec.Subcommands[i])
	}
}

func describeKeys(w *resp.Writer, k command.Keys) {
	f := beginFields(w)
	method := func(step, kind string, names []string, values ...int) {
		f.add(step).Map(2)
		w.BulkString("type")
		w.BulkString(kind)
		w.BulkString("spec")
		w.Map(len(names))
		for i, name := range names {
			w.BulkString(name)
			w.Count(values[i])
		}
	}
	statusSet(f.add("flags"), "", k.Access.Names())
	switch {
	case k.Find != nil:
		method("begin_search", "unknown", nil)
		method("find_keys", "unknown", nil)
	case k.CountAt > 0:
		method("begin_search", "index", []string{"index"}, k.CountAt)
		method("find_keys", "keynum", []string{"keynumidx", "firstkey", "keystep"}, 0, 1, 1)
	default:
		if k.Last > 0 {
			k.Last -= k.First
		}
		method("begin_search", "index", []string{"index"}, k.First)
		method("find_keys", "range", []string{"lastkey", "keystep", "limit"}, k.Last, k.Step, 0)
	}
	f.end()
}

func (a *admin) commandDocs(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	f := beginFields(w)
	for _, spec := range a.named(args) {
		if spec != nil {
			documentCommand(f.add(spec.Name), spec)
		}
	}
	f.end()
	return nil
}

func documentCommand(w *resp.Writer, spec *command.Spec) {
	f := beginFields(w)
	f.add("summary").BulkString(spec.Summary)
	f.add("group").BulkString(spec.Family)
	if spec.Syntax != "" {
		// One argument that displays the whole syntax gives redis-cli its hint.
		f.add("arguments").Array(1)
		argument := beginFields(w)
		argument.add("name").BulkString("arguments")
		argument.add("type").BulkString("string")
		argument.add("display_text").BulkString(spec.Syntax)
		argument.end()
	}
	if spec.Subcommands != nil {
		f.add("subcommands").Map(len(spec.Subcommands))
		for i := range spec.Subcommands {
			w.BulkString(spec.Subcommands[i].Name)
			documentCommand(w, &spec.Subcommands[i])
		}
	}
	f.end()
}

func (a *admin) commandList(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	keep := func(*command.Spec) bool { return len(args) == 2 }
	switch {
	case len(args) == 2:
	case len(args) != 5 || !command.Is(args[2], "filterby"):
		return command.ErrSyntax
	case command.Is(args[3], "aclcat"):
		keep = func(spec *command.Spec) bool { return spec.ACL&acl.Category(string(args[4])) != 0 }
	case command.Is(args[3], "pattern"):
		keep = func(spec *command.Spec) bool { return glob.MatchFold(args[4], []byte(spec.Name)) }
	case !command.Is(args[3], "module"):
		return command.ErrSyntax
	}
	w.BulkStrings(a.commandNames(keep)...)
	return nil
}

func (a *admin) commandGetKeys(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	spec, err := a.Table.Find(args[2:])
	switch {
	case spec == nil:
		return resp.Error("ERR Invalid command specified")
	case spec.Keys == nil:
		return resp.Error("ERR The command has no key arguments")
	case err != nil:
		return resp.Error("ERR Invalid number of arguments specified for command")
	}
	keys, n := w.Begin(), 0
	for key, access := range spec.KeysOf(args[2:]) {
		if n++; command.Is(args[1], "getkeys") {
			w.Bulk(key)
			continue
		}
		w.Array(2)
		w.Bulk(key)
		statusSet(w, "", access.Names())
	}
	if (n == 0 || spec.Miscounted(args[2:])) && !spec.IsScripting() {
		return resp.Error("ERR Invalid arguments specified for command")
	}
	w.End(keys, resp.TypeArray, n)
	return nil
}
