package servertest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Patience is how long a test waits for something that should come at once.
const Patience = 20 * time.Second

// Client is one connection. It shares no code with the server's parser, so
// that a mistake there cannot cancel out. An I/O error is a [Broken] reply.
type Client struct {
	t    testing.TB
	conn net.Conn
	in   *bufio.Reader
}

// Dial connects to addr until the test ends. If it cannot, every reply is Broken.
func Dial(t testing.TB, addr net.Addr) *Client {
	t.Helper()
	conn, err := net.Dial(addr.Network(), addr.String())
	if err != nil {
		t.Log(err)
		conn, _ = net.Pipe()
		_ = conn.Close()
	}
	c := &Client{t: t, conn: conn, in: bufio.NewReader(conn)}
	t.Cleanup(c.Close)
	return c
}

// Close hangs up.
func (c *Client) Close() { _ = c.conn.Close() }

// Send writes the commands as one pipeline, and reads nothing.
func (c *Client) Send(commands ...[]string) {
	var wire []byte
	for _, args := range commands {
		wire = fmt.Appendf(wire, "*%d\r\n", len(args))
		for _, arg := range args {
			wire = fmt.Appendf(wire, "$%d\r\n%s\r\n", len(arg), arg)
		}
	}
	c.SendRaw(string(wire))
}

// SendRaw writes bytes as they are. A failure shows in the next Read.
func (c *Client) SendRaw(wire string) {
	_ = c.conn.SetWriteDeadline(time.Now().Add(Patience))
	_, _ = io.WriteString(c.conn, wire)
}

// Read returns the next reply or push.
func (c *Client) Read() Reply {
	_ = c.conn.SetReadDeadline(time.Now().Add(Patience))
	return readReply(c.in)
}

// Do sends one command and reads one reply.
func (c *Client) Do(args ...string) Reply {
	c.Send(args)
	return c.Read()
}

// Pipeline sends the commands together and reads a reply for each.
func (c *Client) Pipeline(commands ...[]string) []Reply {
	c.Send(commands...)
	replies := make([]Reply, len(commands))
	for i := range replies {
		if i > 0 && replies[i-1].Kind == Broken {
			replies[i] = replies[i-1]
		} else {
			replies[i] = c.Read()
		}
	}
	return replies
}

// Must is Do, but ends the test on an error.
func (c *Client) Must(args ...string) Reply {
	c.t.Helper()
	r := c.Do(args...)
	if r.Failed() {
		c.t.Fatalf("%s: %s", FormatCommand(args), r)
	}
	return r
}

// Want ends the test unless the command's reply [Reply.Matches] want.
func (c *Client) Want(want string, args ...string) {
	c.t.Helper()
	if got := c.Do(args...); !got.Matches(want) {
		c.t.Fatalf("%s\n got %s\nwant %s", FormatCommand(args), got, want)
	}
}

// Info returns one field of a section of INFO.
func (c *Client) Info(section, field string) string {
	c.t.Helper()
	_, rest, ok := strings.Cut(c.Must("INFO", section).Text, "\n"+field+":")
	if !ok {
		c.t.Fatalf("INFO %s has no %s", section, field)
	}
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// Eventually ends the test unless done comes true within Patience.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Since(start) / 8) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func readReply(in *bufio.Reader) Reply {
	line, err := in.ReadString('\n')
	if err != nil {
		return broken(err)
	}
	body, ok := strings.CutSuffix(line[1:], "\r\n")
	r := Reply{Kind: Kind(line[0])}
	if ok && strings.Contains("+-:_,#(", line[:1]) {
		r.Text = body
		return r
	}
	n, err := strconv.Atoi(body)
	switch {
	case err != nil || n < -1 || !strings.Contains("$=*%~>", line[:1]):
		return broken(fmt.Errorf("malformed reply %q", line))
	case n == -1:
		r.Nil = true
	case r.Kind == Bulk || r.Kind == Verbatim:
		text := make([]byte, n+2)
		if _, err := io.ReadFull(in, text); err != nil {
			return broken(err)
		}
		if r.Text, ok = strings.CutSuffix(string(text), "\r\n"); !ok {
			return broken(fmt.Errorf("%q is not %d bytes and a line end", text, n))
		}
	default:
		if r.Kind == Map {
			n *= 2
		}
		for range n {
			e := readReply(in)
			if e.Kind == Broken {
				return e
			}
			r.Elems = append(r.Elems, e)
		}
	}
	return r
}

func broken(err error) Reply {
	// Whether a hang-up arrives as a reset depends on timing alone.
	if errors.Is(err, syscall.ECONNRESET) {
		err = io.EOF
	}
	return Reply{Kind: Broken, Text: err.Error()}
}
