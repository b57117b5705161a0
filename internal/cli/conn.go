package cli

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/millrace-mq/millrace/internal/resp"
)

// conn is always being read, so that its loss is known before the next command
// is sent, while that is still safe to send on another.
type conn struct {
	socket  socket
	replies chan resp.Reply
	err     error // why replies was closed
}

type socket interface {
	net.Conn
	CloseWrite() error
}

// dial connects and signs in.
func dial(ctx context.Context, o options) (*conn, error) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	connect := new(net.Dialer).DialContext
	if o.tls != nil {
		connect = (&tls.Dialer{Config: o.tls}).DialContext
	}
	network, address := o.address()
	s, err := connect(ctx, network, address)
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		err = opErr.Err // without the address again
	}
	if err != nil {
		return nil, fmt.Errorf("could not connect to %s: %w", address, err)
	}
	c := &conn{socket: s.(socket), replies: make(chan resp.Reply, 64)}
	go c.read()
	defer context.AfterFunc(ctx, func() { c.endWithin(0) })()
	for _, args := range o.handshake() {
		if err := c.demand(args); err != nil {
			c.close()
			return nil, fmt.Errorf("%s failed: %w", args[0], err)
		}
	}
	return c, nil
}

func (l login) handshake() (commands [][]string) {
	if l.user != "" {
		commands = append(commands, []string{"AUTH", l.user, l.password})
	} else if l.password != "" {
		commands = append(commands, []string{"AUTH", l.password})
	}
	if l.resp3 {
		commands = append(commands, []string{"HELLO", "3"})
	}
	if l.database != 0 {
		commands = append(commands, []string{"SELECT", strconv.FormatUint(uint64(l.database), 10)})
	}
	return commands
}

func (c *conn) read() {
	defer close(c.replies)
	in := bufio.NewReaderSize(c.socket, 64<<10)
	for {
		var r resp.Reply
		if r, c.err = resp.ReadReply(in); c.err != nil {
			return
		}
		c.replies <- r
	}
}

// send reports no failure: that shows as the end of the replies, after any in
// which the server says why it hung up.
func (c *conn) send(write func(*resp.Writer)) {
	var w resp.Writer
	write(&w)
	if _, err := c.socket.Write(w.Bytes()); err != nil {
		c.endWithin(lastWords)
	}
}

// demand sends a command that must succeed.
func (c *conn) demand(args []string) error {
	c.send(func(w *resp.Writer) { w.BulkStrings(args...) })
	r, ok := <-c.replies
	if !ok {
		return c.err
	} else if r.Kind == resp.TypeError {
		return errors.New(harmless(r.Text))
	}
	return nil
}

// lastWords is how long a reply that was on its way is waited for.
const lastWords = time.Second

// endWithin tells the server that the client is leaving, but reads on: an
// element that was popped at that very moment would otherwise be lost.
func (c *conn) endWithin(d time.Duration) {
	_ = c.socket.SetDeadline(time.Now().Add(d)) // both fail only if the connection has ended
	_ = c.socket.CloseWrite()
}

func (c *conn) close() {
	_ = c.socket.Close()
	for range c.replies { // until read has returned
	}
}
