package cli

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/servertest"
)

func TestPrint(t *testing.T) {
	for _, c := range []struct{ wire, typed, raw string }{
		{"+OK\r\n", "OK\n", "OK\n"},
		{"-ERR no\r\n", "(error) ERR no\n", "ERR no\n\n"},
		{"$3\r\na\n\xff\r\n", "\"a\\n\\xff\"\n", "a\n\xff\n"},
		{"*-1\r\n", "(nil)\n", "\n"},
		{"(123\r\n", "(big number) 123\n", "123\n"},
		{"=7\r\ntxt:a:b\r\n", "a:b\n", "a:b\n"},
		{"~2\r\n,1.5\r\n#t\r\n", "1~ (double) 1.5\n2~ (true)\n", "1.5\n(true)\n"},
		{"%2\r\n+a\r\n*2\r\n:1\r\n_\r\n+b\r\n%0\r\n", "1# a => \n   1) (integer) 1\n   2) (nil)\n2# b => (empty hash)\n", "a 1\n\nb \n"},
	} {
		r, err := resp.ReadReply(bufio.NewReader(strings.NewReader(c.wire)))
		for raw, want := range map[bool]string{false: c.typed, true: c.raw} {
			var got strings.Builder
			if err := errors.Join(err, printer{w: &got, raw: raw}.print(r, false)); err != nil || got.String() != want {
				t.Errorf("%q prints as %q (%v), want %q", c.wire, got.String(), err, want)
			}
		}
	}
}

func TestATerminalGetsNoControlCharacters(t *testing.T) {
	var got strings.Builder
	err := printer{w: &got, raw: true, terminal: true}.print(resp.Reply{Kind: '$', Text: "é\x1b[2J\r\u009b\x9b\u202e\r\n\t"}, false)
	if want := `é\x1b[2J\x0d\xc2\x9b\x9b\xe2\x80\xae` + "\n\t\n"; err != nil || got.String() != want {
		t.Errorf("got %q (%v), want %q", got.String(), err, want)
	}
}

func TestURLs(t *testing.T) {
	t.Setenv("REDISCLI_AUTH", "")
	for args, want := range map[string]login{
		"-u redis://u:p%2Fq@[::1]:7000/3": {user: "u", password: "p/q", database: 3},
		"-u redis://p@[::1]:7000":         {password: "p"},
		"-u rediss://u@[::1]:7000/ -a p":  {user: "u", password: "p"},
		"-p 7000 -u redis://:p@[::1]:1":   {password: "p"},
	} {
		o, err := parseOptions(strings.Fields(args))
		if _, address := o.address(); err != nil || o.login != want || address != "[::1]:7000" || (o.tls != nil) != strings.Contains(args, "rediss") {
			t.Errorf("%s gives %+v (%v)", args, o, err)
		}
	}
	for _, bad := range []string{"host:7000", "http://host", "redis://u:se/cret@host", "redis://u:1#cret@host", "redis://host/one"} {
		if _, err := parseOptions([]string{"-u", bad}); err == nil || strings.Contains(err.Error(), "cret") {
			t.Errorf("%s gives %v", bad, err)
		}
	}
}

func TestSuggestions(t *testing.T) {
	commands := node.Table()
	for line, want := range map[string]string{
		"xack":                  "key group id [id ...]",
		`XACK "a b" `:           "group id [id ...]",
		"xgroup destroy k":      "group",
		"xgroup destroy k g":    "",
		"xadd jobs":             "[...] *|id field value [...]",
		"xadd jobs * task":      "value [field value ...]",
		"xread count 1 streams": "key [key ...] id [id ...]",
		"nothing":               "",
	} {
		if got := hint(commands, line, 40); got != want {
			t.Errorf("the hint for %q is %q, want %q", line, got, want)
		}
	}
	for line, want := range map[[2]string][]string{
		{"", "xrea"}:          {"xread", "xreadgroup"},
		{"XGROUP ", "DES"}:    {"DESTROY"},
		{"xadd k ", "nomk"}:   {"nomkstream"},
		{"help ", "@str"}:     {"@stream", "@string"},
		{"help xinfo ", "gr"}: {"groups"},
		{"", "vad"}:           nil,
	} {
		if got := completions(commands, line[0], line[1]); !slices.Equal(got, want) {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}

func TestHistoryIsPrivateAndHoldsNoPassword(t *testing.T) {
	h := history{filepath.Join(t.TempDir(), "history"), node.Table()}
	kept := []string{"GET k", "config set maxmemory 0", "hello 3"}
	for _, line := range append([]string{"auth pw", ` "AUTH" u pw`, "auht pw", "pw", `auth "pw`, "hello 3 auth u pw", "acl setuser u >pw",
		"config set maxmemory 0 requirepass pw", "config set masterauth pw", "migrate h 1 k 0 0 auth pw"}, kept...) {
		if err := h.add(line); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := h.load(); !slices.Equal(got, kept) {
		t.Errorf("the history is %q (%v)", got, err)
	}
	if info, err := os.Stat(h.path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v (%v)", info, err)
	}
}

type trial struct {
	*testing.T
	*session
	printed strings.Builder
}

func connectTo(t *testing.T, addr net.Addr) *trial {
	tr := &trial{T: t}
	tr.session = &session{options: options{socket: addr.String()}, out: printer{w: &tr.printed}}
	t.Cleanup(tr.hangUp)
	return tr
}

// want runs a line, whose output or error must contain text.
func (t *trial) want(ctx context.Context, line, text string) {
	t.Helper()
	t.printed.Reset()
	args, _ := split([]byte(line))
	if err := t.run(ctx, args); err != nil {
		t.printed.WriteString(err.Error())
	}
	if !strings.Contains(t.printed.String(), text) {
		t.Fatalf("%s gave %q, want %q", line, t.printed.String(), text)
	}
}

func TestARestartKeepsTheLoginButNotATransaction(t *testing.T) {
	server := servertest.Start(t, servertest.Options{ListenAt: servertest.SocketAddr(t), Settings: []string{"requirepass", "pw"}})
	s, ctx := connectTo(t, server.Addr()), t.Context()
	restart := func() {
		server.Restart()
		<-s.conn.replies // until the client has heard of it
	}
	s.want(ctx, "hello 3 auth default pw", `"proto" => (integer) 3`)
	s.want(ctx, "multi", "OK")
	s.want(ctx, "select 2", "QUEUED")
	s.want(ctx, "exec", "OK")
	s.want(ctx, "hset h f v", "(integer) 1")
	restart()
	s.want(ctx, "hgetall h", `1# "f" => "v"`)
	for _, begin := range []string{"multi", "watch h"} {
		s.want(ctx, begin, "OK")
		restart()
		s.want(ctx, "del h", "not sent")
		s.want(ctx, "exists h", "(integer) 1")
	}
	s.want(ctx, "unsubscribe a b", `"b"`)
	s.want(ctx, "ping", "PONG")
}

// answer serves each connection until its first request, which it then hands to respond.
func answer(t *testing.T, respond func(net.Conn)) net.Addr {
	listener, err := net.ListenUnix("unix", servertest.SocketAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			_, _ = resp.ReadReply(bufio.NewReader(c))
			respond(c)
			_ = c.Close()
		}
	}()
	return listener.Addr()
}

func TestACommandIsNeverSentAgain(t *testing.T) {
	requests := make(chan struct{}, 10)
	s := connectTo(t, answer(t, func(net.Conn) { requests <- struct{}{} }))
	err := s.runLines(strings.NewReader("incr n\nincr m\n"))
	if err == nil || !strings.Contains(err.Error(), "line 1: lost the connection, so the command may or may not have run") || len(requests) != 1 {
		t.Errorf("%d requests ended in %v", len(requests), err)
	}
}

func TestAnInterruptLosesNoElementOnItsWay(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	s := connectTo(t, answer(t, func(c net.Conn) {
		interrupt()
		_, _ = c.Read(make([]byte, 1)) // until the client takes its leave
		_, _ = c.Write([]byte("$3\r\njob\r\n"))
	}))
	s.want(ctx, "blpop jobs 0", `"job"`)
}
