package engine

import (
	"bytes"
	"math"

	"github.com/millrace-mq/millrace/internal/acl"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/version"
)

// ConnectionCommands returns the commands about connections.
func (e *Engine) ConnectionCommands() []command.Spec {
	const (
		handshake = command.NoScript | command.Fast | command.NoAuth | command.AllowBusy | command.NoUndo
		leaves    = handshake&^command.NoUndo | command.Unqueued | command.WhileSubscribed
		category  = command.CatConnection
	)
	return []command.Spec{
		{Name: "hello", Arity: -1, Flags: handshake, ACL: category, Handler: e.hello,
			Secret: func(args [][]byte, i int) bool {
				return i > 2 && (command.Is(args[i-1], "auth") || command.Is(args[i-2], "auth"))
			},
			Syntax: "[2|3 [AUTH username password] [SETNAME name]]", Summary: "Choose the protocol, sign in, and learn about the server."},
		{Name: "auth", Arity: -2, Flags: handshake, ACL: category, Handler: e.auth,
			Secret: func(_ [][]byte, i int) bool { return i > 0 },
			Syntax: "[username] password", Summary: "Sign in."},
		{Name: "ping", Arity: -1, Flags: command.Fast | command.WhileSubscribed, ACL: category, Handler: e.ping,
			Syntax: "[message]", Summary: "Reply PONG, or the message."},
		{Name: "echo", Arity: 2, Flags: command.Fast, ACL: category, Handler: echo,
			Syntax: "message", Summary: "Reply with the message."},
		{Name: "select", Arity: 2, Flags: command.Fast, ACL: category, Handler: selectDB,
			Syntax: "index", Summary: "Choose the database."},
		{Name: "quit", Arity: -1, Flags: leaves, ACL: category, Handler: e.quit,
			Summary: "Close the connection after the replies."},
		{Name: "reset", Arity: 1, Flags: leaves, ACL: category, Handler: e.reset,
			Summary: "Make the connection as new."},
		{Name: "monitor", Arity: 1, Flags: command.Admin | command.NoScript | command.NoUndo, Handler: e.startMonitor,
			Summary: "Show every command that the server runs."},
		{Name: "client", Arity: -2, Summary: "Inspect and manage connections.", Subcommands: e.clientSubcommands()},
	}
}

func (e *Engine) signIn(name, password []byte) error {
	u := e.Users.Get(string(name))
	if u == nil || !u.Accepts(password) {
		e.logDenial(acl.Denial{User: string(name), Reason: acl.ByAuth, Object: "AUTH"})
		return resp.Error("WRONGPASS invalid username-password pair or user is disabled.")
	}
	e.current.User = u
	e.current.restricted.Store(false)
	return nil
}

func (e *Engine) auth(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	name := args[1]
	switch {
	case len(args) > 3:
		return command.ErrSyntax
	case len(args) == 2 && e.Users.Default().NoPassword:
		return resp.Error("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	case len(args) == 2:
		name = []byte(acl.DefaultUser)
	}
	w.OK()
	return e.signIn(name, args[len(args)-1])
}

func (e *Engine) hello(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	c := e.current
	protocol := int64(c.protocol())
	if len(args) > 1 {
		var ok bool
		if protocol, ok = resp.ParseInt(args[1]); !ok {
			return resp.Error("ERR Protocol version is not an integer or out of range")
		}
		if protocol != 2 && protocol != 3 {
			return resp.Error("NOPROTO unsupported protocol version")
		}
	}
	var login [][]byte
	name := c.Name
	for rest := args[min(2, len(args)):]; len(rest) > 0; {
		switch {
		case command.Is(rest[0], "auth") && len(rest) > 2:
			login, rest = rest[1:3], rest[3:]
		case command.Is(rest[0], "setname") && len(rest) > 1:
			if !isWord(rest[1]) {
				return errClientName
			}
			name, rest = string(rest[1]), rest[2:]
		default:
			return resp.Errorf("ERR Syntax error in HELLO option '%s'", command.Quotable(rest[0]))
		}
	}
	if login != nil {
		if err := e.signIn(login[0], login[1]); err != nil {
			return err
		}
	}
	if e.mustSignIn(c) {
		return resp.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
			"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	c.Name, w.RESP3 = name, protocol == 3

	text := func(name, value string) {
		w.BulkString(name)
		w.BulkString(value)
	}
	w.Map(9)
	text("server", "redis")
	text("version", version.Redis)
	w.BulkString("proto")
	w.Int(protocol)
	w.BulkString("id")
	w.Int(c.ID)
	text("mode", "standalone")
	if e.member.role == following {
		text("role", "replica")
	} else {
		text("role", "master")
	}
	w.BulkString("modules")
	w.Array(0)
	text("server_name", "millrace")
	text("millrace_version", version.Own())
	return nil
}

func (c *Client) protocol() int {
	if c.w.RESP3 {
		return 3
	}
	return 2
}

const errClientName = resp.Error("ERR Client names cannot contain spaces, newlines or special characters.")

// isWord reports whether text can stand in CLIENT LIST without forging a field.
func isWord(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' })
}

func (e *Engine) ping(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	switch {
	case len(args) > 2:
		return command.ErrArity("ping")
	case e.current.subscriptions > 0 && !w.RESP3 && e.context != fromScript:
		w.BulkStrings("pong", string(bytes.Join(args[1:], nil)))
	case len(args) == 2:
		w.Bulk(args[1])
	default:
		w.Status("PONG")
	}
	return nil
}

func echo(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	w.Bulk(args[1])
	return nil
}

func selectDB(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	db, err := command.IntIn(args[1], math.MinInt32, math.MaxInt32, nil)
	if err != nil {
		return err
	}
	if db < 0 || int(db) >= tx.Databases() {
		return command.ErrDBIndex
	}
	tx.Select(int(db))
	w.OK()
	return nil
}

func (e *Engine) quit(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	e.Close(e.current)
	w.OK()
	return nil
}

func (e *Engine) reset(tx *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	c := e.current
	e.discard(c)
	e.release(c)
	e.signOut(c)
	c.db, c.Name, c.NoTouch, c.NoEvict, c.silent, c.skips, w.RESP3 = 0, "", false, false, false, 0, false
	if e.busy == nil {
		tx.Select(0)
	}
	w.Status("RESET")
	return nil
}

func (e *Engine) startMonitor(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	if e.context != fromClient {
		return resp.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	if c := e.current; !c.monitor {
		c.monitor, e.monitors = true, append(e.monitors, c)
		w.OK()
	}
	return nil
}
