package engine

import (
	"math"
	"slices"
	"strings"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

func (e *Engine) clientSubcommands() []command.Spec {
	const (
		asks = command.NoScript
		sets = command.NoScript | command.NoUndo
	)
	specs := []command.Spec{
		{Name: "caching", Arity: 3, Flags: sets, Handler: e.clientCaching,
			Syntax: "YES|NO", Summary: "Say whether the next command's keys are tracked."},
		{Name: "getname", Arity: 2, Flags: asks, Handler: e.clientGetName, Summary: "Return the connection's name."},
		{Name: "getredir", Arity: 2, Flags: asks, Handler: e.clientGetRedirect,
			Summary: "Return the ID of the connection that gets this one's invalidations."},
		{Name: "id", Arity: 2, Flags: asks, Handler: e.clientID, Summary: "Return the connection's ID."},
		{Name: "info", Arity: 2, Flags: asks, Handler: e.clientInfo, Summary: "Describe the connection."},
		{Name: "kill", Arity: -3, Flags: sets | command.Admin, Handler: e.clientKill,
			Syntax:  "addr | [ID id] [TYPE type] [USER name] [ADDR addr] [LADDR addr] [SKIPME YES|NO] [MAXAGE seconds]",
			Summary: "Close connections."},
		{Name: "list", Arity: -2, Flags: asks | command.Admin, Handler: e.clientList,
			Syntax: "[TYPE type | ID id [id ...]]", Summary: "Describe connections."},
		{Name: "no-evict", Arity: 3, Flags: sets | command.Admin, Handler: e.clientSwitch(func(c *Client) *bool { return &c.NoEvict }),
			Syntax: "ON|OFF", Summary: "Spare the connection when clients hold too much memory."},
		{Name: "no-touch", Arity: 3, Flags: sets, Handler: e.clientSwitch(func(c *Client) *bool { return &c.NoTouch }),
			Syntax: "ON|OFF", Summary: "Keep the connection's commands from counting as use of keys."},
		{Name: "pause", Arity: -3, Flags: sets | command.Admin, Handler: e.clientPause,
			Syntax: "milliseconds [WRITE|ALL]", Summary: "Hold back writes, or all commands, for a time."},
		{Name: "reply", Arity: 3, Flags: sets, Handler: e.clientReply,
			Syntax: "ON|OFF|SKIP", Summary: "Turn replies on or off, or drop the next."},
		{Name: "setinfo", Arity: 4, Flags: sets, Handler: e.clientSetInfo,
			Syntax: "LIB-NAME|LIB-VER value", Summary: "Say which library the connection uses."},
		{Name: "setname", Arity: 3, Flags: sets, Handler: e.clientSetName, Syntax: "name", Summary: "Name the connection."},
		{Name: "tracking", Arity: -3, Flags: sets, Handler: e.clientTracking,
			Syntax:  "ON|OFF [REDIRECT id] [PREFIX prefix ...] [BCAST] [OPTIN] [OPTOUT] [NOLOOP]",
			Summary: "Get invalidations for a client-side cache."},
		{Name: "trackinginfo", Arity: 2, Flags: asks, Handler: e.clientTrackingInfo, Summary: "Describe the connection's tracking."},
		{Name: "unblock", Arity: -3, Flags: sets | command.Admin, Handler: e.clientUnblock,
			Syntax: "id [TIMEOUT|ERROR]", Summary: "End a connection's wait for keys."},
		{Name: "unpause", Arity: 2, Flags: sets | command.Admin, Handler: e.clientUnpause, Summary: "End a pause."},
	}
	for i := range specs {
		specs[i].ACL = command.CatConnection
	}
	return specs
}

func (e *Engine) clientID(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Int(e.current.ID)
	return nil
}

func (e *Engine) clientInfo(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	w.Verbatim("txt", e.Describe(e.current)+"\n")
	return nil
}

func (e *Engine) clientGetName(_ *keyspace.Tx, _ [][]byte, w *resp.Writer) error {
	if e.current.Name == "" {
		w.Null()
	} else {
		w.BulkString(e.current.Name)
	}
	return nil
}

func (e *Engine) clientSetName(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	if !isWord(args[2]) {
		return errClientName
	}
	e.current.Name = string(args[2])
	w.OK()
	return nil
}

func (e *Engine) clientSetInfo(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	field := map[string]*string{"lib-name": &e.current.LibName, "lib-ver": &e.current.LibVersion}[strings.ToLower(string(args[2]))]
	if field == nil {
		return resp.Errorf("ERR Unrecognized option '%s'", command.Quotable(args[2]))
	}
	if !isWord(args[3]) {
		return resp.Errorf("ERR %s cannot contain spaces, newlines or special characters.", args[2])
	}
	*field = string(args[3])
	w.OK()
	return nil
}

func (e *Engine) clientSwitch(field func(c *Client) *bool) command.Handler {
	return func(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
		on := command.Is(args[2], "on")
		if !on && !command.Is(args[2], "off") {
			return command.ErrSyntax
		}
		*field(e.current) = on
		w.OK()
		return nil
	}
}

func (e *Engine) clientReply(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	switch c := e.current; {
	case command.Is(args[2], "on"):
		c.silent, c.skips = false, 0
	case command.Is(args[2], "off"):
		c.silent = true
	case command.Is(args[2], "skip"):
		c.skips = 2
	default:
		return command.ErrSyntax
	}
	w.OK()
	return nil
}

// ofType returns a test for clients of the named type.
func ofType(name []byte) (func(c *Client) bool, error) {
	switch strings.ToLower(string(name)) {
	case "normal":
		return func(c *Client) bool { return c.subscriptions == 0 }, nil
	case "pubsub":
		return func(c *Client) bool { return c.subscriptions > 0 }, nil
	case "master", "replica", "slave":
		return func(*Client) bool { return false }, nil
	}
	return nil, resp.Errorf("ERR Unknown client type '%s'", command.Quotable(name))
}

func (e *Engine) clientsWhere(tests ...func(c *Client) bool) []*Client {
	return slices.DeleteFunc(e.Clients(), func(c *Client) bool {
		return slices.ContainsFunc(tests, func(test func(c *Client) bool) bool { return !test(c) })
	})
}

func (e *Engine) clientList(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var clients []*Client
	switch {
	case len(args) == 2:
		clients = e.Clients()
	case len(args) == 4 && command.Is(args[2], "type"):
		test, err := ofType(args[3])
		if err != nil {
			return err
		}
		clients = e.clientsWhere(test)
	case len(args) > 3 && command.Is(args[2], "id"):
		for _, arg := range args[3:] {
			id, ok := resp.ParseInt(arg)
			if !ok {
				return resp.Error("ERR Invalid client ID")
			}
			if c := e.clients[id]; c != nil {
				clients = append(clients, c)
			}
		}
	default:
		return command.ErrSyntax
	}
	var lines strings.Builder
	for _, c := range clients {
		lines.WriteString(e.Describe(c) + "\n")
	}
	w.Verbatim("txt", lines.String())
	return nil
}

func (e *Engine) clientKill(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	filters, byAddr := args[2:], len(args) == 3
	if byAddr {
		filters = [][]byte{[]byte("addr"), args[2]}
	}
	skipMe := !byAddr
	tests := []func(c *Client) bool{func(c *Client) bool { return !skipMe || c != e.current }}
	for filter := range slices.Chunk(filters, 2) {
		if len(filter) == 2 && command.Is(filter[0], "skipme") && (command.Is(filter[1], "yes") || command.Is(filter[1], "no")) {
			skipMe = command.Is(filter[1], "yes")
			continue
		}
		test, err := e.killFilter(filter)
		if err != nil {
			return err
		}
		tests = append(tests, test)
	}
	victims := e.clientsWhere(tests...)
	for _, c := range victims {
		e.Kill(c)
	}
	switch {
	case !byAddr:
		w.Count(len(victims))
	case len(victims) == 0:
		return resp.Error("ERR No such client")
	default:
		w.OK()
	}
	return nil
}

func (e *Engine) killFilter(filter [][]byte) (func(c *Client) bool, error) {
	if len(filter) < 2 {
		return nil, command.ErrSyntax
	}
	switch value := filter[1]; strings.ToLower(string(filter[0])) {
	case "id":
		id, err := command.IntIn(value, 1, math.MaxInt64, resp.Error("ERR client-id should be greater than 0"))
		return func(c *Client) bool { return c.ID == id }, err
	case "maxage":
		seconds, ok := resp.ParseInt(value)
		if !ok {
			return nil, resp.Error("ERR maxage is not an integer or out of range")
		}
		if seconds < 1 {
			return nil, resp.Error("ERR maxage should be greater than 0")
		}
		return func(c *Client) bool { return int64((e.elapsed - c.created).Seconds()) >= seconds }, nil
	case "type":
		return ofType(value)
	case "addr":
		return func(c *Client) bool { return c.Addr == string(value) }, nil
	case "laddr":
		return func(c *Client) bool { return c.LocalAddr == string(value) }, nil
	case "user":
		u := e.Users.Get(string(value))
		if u == nil {
			return nil, resp.Errorf("ERR No such user '%s'", command.Quotable(value))
		}
		return func(c *Client) bool { return c.User == u }, nil
	}
	return nil, command.ErrSyntax
}

func (e *Engine) clientUnblock(_ *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	var c *Client
	reply := func(w *resp.Writer) { c.waiter.timedOut(w) }
	switch {
	case len(args) > 4:
		return command.ErrSubcommandArgs(args)
	case len(args) == 3 || command.Is(args[3], "timeout"):
	case command.Is(args[3], "error"):
		reply = func(w *resp.Writer) { e.replyError(w, resp.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")) }
	default:
		return resp.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := command.Int(args[2])
	if err != nil {
		return err
	}
	c = e.clients[id]
	waits := c != nil && c.state == blocked
	if waits {
		e.endWait(c, reply)
	}
	w.Flag(waits)
	return nil
}
