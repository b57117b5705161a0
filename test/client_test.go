package test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"github.com/millrace-mq/millrace/internal/servertest"
)

// pipeThrough runs a client with input, and returns its output and exit status.
func pipeThrough(t *testing.T, input string, argv ...string) (output string, status int) {
	ctx, cancel := context.WithTimeout(t.Context(), servertest.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Env = strings.NewReader(input), []string{"REDISCLI_AUTH=pw"}
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func startWithPassword(t *testing.T) *servertest.Node {
	return servertest.Start(t, servertest.Options{ListenAt: servertest.SocketAddr(t), Settings: []string{"requirepass", "pw"}})
}

func TestClientInScripts(t *testing.T) {
	t.Parallel()
	client := []string{binary(t), "cli", "-s", startWithPassword(t).Addr().String()}
	for _, c := range []struct {
		args, input, want string
		status            int
	}{
		{"-n 1 -x SET k", "a\x00\n", "OK\n", 0},
		{"-n 1 GET k", "", "a\x00\n\n", 0},
		{"GET k", "", "\n", 0},
		{"ECHO --help", "", "--help\n", 0},
		{"-n 1 INCR k", "", "ERR value is not an integer or out of range\n\n", 1},
		{"-n 99 SET k v", "", "millrace: SELECT failed: ERR DB index is out of range\n", 1},
		{"-a wrong PING", "", "millrace: AUTH failed: WRONGPASS invalid username-password pair or user is disabled.\n", 1},
		{"", "\ufeffECHO \"a\\x20b\"\r\n\r\nPING", "a b\nPONG\n", 0},
		{"", "NO\nPING\n", "ERR unknown command 'NO'\n\nPONG\n", 1},
		{"-e", "NO\nPING\n", "ERR unknown command 'NO'\n\nmillrace: line 1: a command failed\n", 1},
		{"ACL SETUSER worker on >other +@all", "", "OK\n", 0},
		{"--user worker -a other ACL WHOAMI", "", "worker\n", 0},
		{"help xlen", "", "\n  XLEN key\n  summary: Counts a stream's entries.\n  group: stream\n\n", 0},
	} {
		if got, status := pipeThrough(t, c.input, append(client, strings.Fields(c.args)...)...); got != c.want || status != c.status {
			t.Errorf("%q with %q: status %d after %q, want %d after %q", c.args, c.input, status, got, c.status, c.want)
		}
	}
	got, status := pipeThrough(t, "", binary(t), "cli", "-s", servertest.SocketAddr(t).Name, "PING")
	if wantWords(t, got, "could not connect"); status != 1 {
		t.Errorf("with no server, the status is %d", status)
	}
}

func TestClientChecksCertificates(t *testing.T) {
	t.Parallel()
	pem, _ := selfSigned(t)
	addr, _ := freePort(t)
	_, port, _ := net.SplitHostPort(addr.String())
	startBinary(t, t.TempDir(), "--port", "0", "--tls-port", port, "--requirepass", "pw",
		"--tls-cert-file", pem, "--tls-key-file", pem, "--tls-ca-cert-file", pem)
	for want, flags := range map[string][]string{
		"PONG":              {"--cacert", pem, "--cert", pem, "--key", pem},
		"unknown authority": {"--cert", pem},
		"other.example":     {"--cacert", pem, "--cert", pem, "--sni", "other.example"},
	} {
		got, _ := pipeThrough(t, "PING", append([]string{binary(t), "cli", "-u", "rediss://" + addr.String()}, flags...)...)
		wantWords(t, got, want)
	}
}

func TestClientPrintsAsRedisCLI(t *testing.T) {
	t.Parallel()
	theirs, err := exec.LookPath(filepath.Join(filepath.Dir(os.Getenv("REDIS_SERVER")), "redis-cli"))
	if err != nil {
		t.Skip("needs redis-cli beside REDIS_SERVER")
	}
	const lines = `FLUSHALL
		XADD s 1-0 "a\tb" "\xff\"" c 'it\'s'
		XREAD STREAMS s 0
		XREAD STREAMS s $
		ZADD z 1.5 m
		ZRANGE z 0 -1 WITHSCORES
		SADD set 1
		SMEMBERS set
		SMEMBERS none
		HGETALL none
		LPOP s
		LOLWUT
		EVAL "redis.setresp(3) return {1,{},true,{err='x'},{map={a={1,2}}},{map={a={map={b={7}}}}},{map={a={{1,2}}}},8,9,{1,2}}" 0
		MULTI
		GET none
		EXEC
`
	server := startWithPassword(t)
	for _, flags := range [][]string{{}, {"-3"}, {"--no-raw"}, {"--no-raw", "-3"}} {
		flags = append(flags, "-s", server.Addr().String())
		want, _ := pipeThrough(t, lines, append([]string{theirs}, flags...)...)
		if got, _ := pipeThrough(t, lines, append([]string{binary(t), "cli"}, flags...)...); got != want {
			t.Errorf("with %q:\n%s\nwant\n%s", flags, got, want)
		}
	}
}

// terminal is a program on a pseudo-terminal.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	keys   io.Writer
	mu     sync.Mutex
	unread string
}

func startOnTerminal(t *testing.T, home string, addr net.Addr, args ...string) *terminal {
	cmd := exec.CommandContext(t.Context(), binary(t), slices.Concat([]string{"cli", "-s", addr.String()}, args)...)
	cmd.Env = []string{"HOME=" + home, "TERM=xterm"}
	screen, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 200})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Wait(), screen.Close() })
	tm := &terminal{t: t, cmd: cmd, keys: screen}
	go io.Copy(tm, screen) //nolint:errcheck // It ends with the program.
	return tm
}

func (tm *terminal) Write(shown []byte) (int, error) {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	tm.unread += string(shown)
	return len(shown), nil
}

// press types keys, and waits for each text in turn.
func (tm *terminal) press(keys string, texts ...string) {
	tm.t.Helper()
	fmt.Fprint(tm.keys, keys)
	for _, text := range texts {
		servertest.Eventually(tm.t, strconv.Quote(text), func() (found bool) {
			tm.mu.Lock()
			defer tm.mu.Unlock()
			_, after, found := strings.Cut(tm.unread, text)
			if found {
				tm.unread = after
			}
			return found
		})
	}
}

func TestClientOnATerminal(t *testing.T) {
	t.Parallel()
	const ctrlC, ctrlD, up = "\x03", "\x04", "\x1b[A"
	server, home := startWithPassword(t), t.TempDir()
	other := server.Dial()
	other.Must("AUTH", "pw")

	tm := startOnTerminal(t, home, server.Addr())
	tm.press("", "> ")
	tm.press("auth pw\r", "OK\r\n", "> ")
	tm.press("select 1\r", "OK\r\n", "[1]> ")
	tm.press("xle\t", "xlen ", "key")
	tm.press(ctrlC, "^C", "[1]> ")
	tm.press("subscribe news\r", "3) (integer) 1")
	other.Must("PUBLISH", "news", "\x1b[2J")
	tm.press("", `3) "\x1b[2J"`)
	tm.press(ctrlC, "[1]> ")
	tm.press("monitor\r", "OK\r\n")
	other.Must("ECHO", "seen")
	tm.press("", `"ECHO" "seen"`)
	tm.press(ctrlC, "[1]> ")
	tm.press("blpop jobs 0\r", "0\r\n")
	servertest.Eventually(t, "the client to block", func() bool { return other.Info("clients", "blocked_clients") == "1" })
	tm.press(ctrlC, "[1]> ")
	tm.press("rpush jobs naïve\r", "(integer) 1", "[1]> ")
	tm.press(ctrlD)
	if err := tm.cmd.Wait(); err != nil {
		t.Error(err)
	}
	other.Must("SELECT", "1")
	other.Want(`["naïve"]`, "LRANGE", "jobs", "0", "-1")
	if past, err := os.ReadFile(filepath.Join(home, ".millrace_history")); err != nil || strings.Contains(string(past), "pw") {
		t.Errorf("the history is %q (%v)", past, err)
	}

	tm = startOnTerminal(t, home, server.Addr(), "-a", "pw", "-n", "1")
	tm.press("", "[1]> ")
	tm.press(up+"\r", "(integer) 2")
}
