package admin

import (
	"errors"
	"slices"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (a *admin) aclCommands() []command.Spec {
	const inspects = manages &^ command.NoUndo
	afterName := func(_ [][]byte, i int) bool { return i > 1 }
	return []command.Spec{{Name: "acl", Arity: -2, Summary: "Manage users and their rights.", Subcommands: []command.Spec{
		{Name: "cat", Arity: -2, Flags: command.NoScript, Handler: a.aclCat,
			Syntax: "[category]", Summary: "List the categories, or the commands in one."},
		{Name: "deluser", Arity: -3, Flags: manages, Handler: a.aclDelUser, Secret: afterName,
			Syntax: "username [username ...]", Summary: "Delete users and close their connections."},
		{Name: "dryrun", Arity: -4, Flags: inspects, Handler: a.aclDryRun, Secret: afterName,
			Syntax: "username command [arg ...]", Summary: "Say whether a user could run a command."},
		{Name: "genpass", Arity: -2, Flags: command.NoScript, Handler: aclGenPass,
			Syntax: "[bits]", Summary: "Make up a password."},
		{Name: "getuser", Arity: 3, Flags: inspects, Handler: a.aclGetUser, Secret: afterName,
			Syntax: "username", Summary: "Describe a user."},
		{Name: "list", Arity: 2, Flags: inspects, Handler: a.aclList, Summary: "List the users with their rules."},
		{Name: "load", Arity: 2, Flags: manages, Handler: a.aclLoad, Summary: "Replace the users with those in aclfile."},
		{Name: "log", Arity: -2, Flags: manages, Handler: a.aclLog,
			Syntax: "[count|RESET]", Summary: "Show or clear the latest refusals."},
		{Name: "save", Arity: 2, Flags: manages, Handler: a.aclSave, Summary: "Write the users to aclfile."},
		{Name: "setuser", Arity: -3, Flags: manages, Handler: a.aclSetUser, Secret: afterName,
			Syntax: "username [rule ...]", Summary: "Create or change a user."},
		{Name: "users", Arity: 2, Flags: inspects, Handler: a.aclUsers, Summary: "List the users' names."},
		{Name: "whoami", Arity: 2, Flags: command.NoScript, Handler: a.aclWhoAmI, Summary: "Return the connection's user."},
	}}}
}

func (a *admin) commandNames(keep func(spec *command.Spec) bool) (names []string) {
	for _, spec := range a.Table.All() {
		if spec.Family != LeftOutFamily && keep(spec) {
			names = append(names, spec.Name)
		}
	}
	return names
}

func (a *admin) aclCat(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	switch len(args) {
	case 2:
		w.BulkStrings(command.CatAll.Names()...)
	case 3:
		category := acl.Category(string(args[2]))
		if category == 0 {
			return resp.Errorf("ERR Unknown category '%s'", command.Quotable(args[2]))
		}
		w.BulkStrings(a.commandNames(func(spec *command.Spec) bool { return spec.ACL&category != 0 })...)
	default:
		return command.ErrSubcommandArgs(args)
	}
	return nil
}

func (a *admin) aclDelUser(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	names, deleted := strs(args[2:]), 0
	if slices.Contains(names, acl.DefaultUser) {
		return resp.Error("ERR The 'default' user cannot be removed")
	}
	return a.ChangeUsers(func() error {
		for _, name := range names {
			if a.Users.Delete(name) {
				deleted++
			}
		}
		w.Count(deleted)
		return nil
	})
}

func (a *admin) aclDryRun(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	u := a.Users.Get(string(args[2]))
	if u == nil {
		return resp.Errorf("ERR User '%s' not found", command.Quotable(args[2]))
	}
	spec, err := a.Table.Find(args[3:])
	if spec == nil {
		return resp.Errorf("ERR Command '%s' not found", command.Quotable(args[3]))
	}
	if err != nil {
		return err
	}
	if d := u.Check(spec, args[3:]); d != nil {
		w.BulkString(d.Error())
	} else {
		w.OK()
	}
	return nil
}

func aclGenPass(_ *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	bits := int64(256)
	if len(args) > 3 {
		return command.ErrSubcommandArgs(args)
	}
	if len(args) == 3 {
		if bits, err = command.Int(args[2]); err != nil {
			return err
		}
	}
	if bits < 1 || bits > 4096 {
		return resp.Error("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to 4096")
	}
	w.BulkString(randomHex(int(bits+3) / 4))
	return nil
}

func (a *admin) aclGetUser(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	u := a.Users.Get(string(args[2]))
	if u == nil {
		w.Null()
		return nil
	}
	addRules := func(f *fields, s acl.Selector) {
		f.add("commands").BulkString(s.Commands())
		f.add("keys").BulkString(s.Keys())
		f.add("channels").BulkString(s.Channels())
	}
	f := beginFields(w)
	f.add("flags").Set(len(u.Flags()))
	for _, flag := range u.Flags() {
		w.BulkString(flag)
	}
	f.add("passwords").BulkStrings(u.Hashes...)
	addRules(f, u.Selectors[0])
	f.add("selectors").Array(len(u.Selectors) - 1)
	for _, s := range u.Selectors[1:] {
		selector := beginFields(w)
		addRules(selector, s)
		selector.end()
	}
	f.end()
	return nil
}

func (a *admin) aclList(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.BulkStrings(a.Users.Lines()...)
	return nil
}

func (a *admin) aclUsers(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.BulkStrings(a.Users.Names()...)
	return nil
}

func (a *admin) aclWhoAmI(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.BulkString(a.Current().User.Name)
	return nil
}

func (a *admin) aclSetUser(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	w.OK()
	return a.ChangeUsers(func() error { return a.Users.Set(string(args[2]), strs(args[3:])) })
}

var errNoACLFile = errors.New("This Redis instance is not configured to use an ACL file. You may want to specify users via " +
	"the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file set) in order " +
	"to store users in the Redis configuration.")

func (a *admin) aclLoad(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	if tx.Config.ACLFile == "" {
		return errNoACLFile
	}
	w.OK()
	return a.ChangeUsers(func() error { return a.Users.Load(tx.Config.ACLFile, tx.Config.Password) })
}

func (a *admin) aclSave(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	if tx.Config.ACLFile == "" {
		return errNoACLFile
	}
	w.OK()
	return config.WriteLines(tx.Config.ACLFile, a.Users.Lines())
}

func (a *admin) aclLog(tx *keyspace.Tx, args [][]byte, w *resp.Writer) (err error) {
	count := int64(10)
	switch {
	case len(args) > 3:
		return command.ErrSubcommandArgs(args)
	case len(args) == 3 && command.Is(args[2], "reset"):
		a.Denials.Entries = nil
		w.OK()
		return nil
	case len(args) == 3:
		if count, err = command.Int(args[2]); err != nil {
			return err
		}
	}
	entries := a.Denials.Entries[:max(0, min(int(count), len(a.Denials.Entries)))]
	w.Array(len(entries))
	for _, entry := range entries {
		f := beginFields(w)
		f.add("count").Int(entry.Count)
		f.add("reason").BulkString(string(entry.Reason))
		f.add("context").BulkString(entry.Context)
		f.add("object").BulkString(entry.Object)
		f.add("username").BulkString(entry.User)
		f.add("age-seconds").Double(float64(tx.NowMs()-entry.UpdatedMs) / 1000)
		f.add("client-info").BulkString(entry.ClientInfo)
		f.add("entry-id").Int(entry.ID)
		f.add("timestamp-created").Int(entry.CreatedMs)
		f.add("timestamp-last-updated").Int(entry.UpdatedMs)
		f.end()
	}
	return nil
}
