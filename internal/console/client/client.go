// Package client is a Redis client without a socket. The engine treats it as
// any other: protected mode, ACL rules, limits and the gate all apply.
package client

import (
	"bufio"
	"context"
	"io"
	"math"

	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/resp"
)

// ErrTooLarge ends a connection that has read all that it may.
const ErrTooLarge = resp.Error("TOOLARGE the reply is over the console's limit of 32 MiB")

const maxReadBytes = 32 << 20

// Login is who a client signs in as. The zero value does not sign in, which
// works while the default user needs no password.
type Login struct{ User, Password string }

// Conn is a short-lived connection that speaks RESP3.
type Conn struct {
	// User is the name that it signed in under.
	User string

	engine  *engine.Engine
	client  *engine.Client
	replies *io.PipeReader
	budget  io.LimitedReader
	in      *bufio.Reader
	unwatch func() bool
}

// pipe is the engine's end of a connection.
type pipe struct{ *io.PipeWriter }

func (pipe) TryWrite([]byte) (int, error) { return 0, nil }

// Dial connects and signs in. A refusal is a [resp.Error]. Reads fail once ctx
// is done, and the caller closes the connection.
func Dial(ctx context.Context, e *engine.Engine, peer engine.Peer, login Login, name string) (*Conn, error) {
	r, w := io.Pipe()
	client, err := e.Connect(pipe{w}, peer, math.MaxInt)
	if err != nil {
		return nil, err
	}
	c := &Conn{User: "default", engine: e, client: client, replies: r, budget: io.LimitedReader{R: r, N: maxReadBytes}}
	c.in = bufio.NewReader(&c.budget)
	c.unwatch = context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	hello := []string{"HELLO", "3", "SETNAME", name}
	if login != (Login{}) {
		c.User, hello = login.User, append(hello, "AUTH", login.User, login.Password)
	}
	if _, err := c.Do(hello...); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close hangs up.
func (c *Conn) Close() {
	c.unwatch()
	_ = c.replies.Close() // it cannot fail
	c.engine.HangUp(c.client, nil)
}

// Send runs commands without waiting for their replies.
func (c *Conn) Send(commands ...[]string) {
	var requests resp.Requests
	for _, command := range commands {
		args := make([][]byte, len(command))
		for i, arg := range command {
			args[i] = []byte(arg)
		}
		requests.AppendCopy(args)
	}
	if !c.engine.Serve(c.client, &requests, 0, false) {
		c.engine.HangUp(c.client, nil)
	}
	c.engine.Flush(false)
}

// Read returns the next reply or message, which may be an error reply.
func (c *Conn) Read() (resp.Reply, error) {
	reply, err := resp.ReadReply(c.in)
	if err != nil && c.budget.N == 0 {
		err = ErrTooLarge
	}
	return reply, err
}

// Do runs one command. It returns an error reply as a [resp.Error].
func (c *Conn) Do(args ...string) (resp.Reply, error) {
	c.Send(args)
	reply, err := c.Read()
	if err != nil {
		return reply, err
	}
	return reply, reply.Err()
}
