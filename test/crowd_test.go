package test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/redis/go-redis/v9"
)

func wantHungUp(t *testing.T, c *servertest.Client) {
	t.Helper()
	if got := c.Read(); got.Kind != servertest.Broken || strings.Contains(got.Text, "timeout") {
		t.Errorf("got %.80s, want a closed connection", got)
	}
}

// vacantAddr returns a loopback address that nothing listens on yet.
func vacantAddr(t *testing.T) (*net.TCPAddr, string) {
	addr := localPort(reservePorts(t) + 1)
	return addr, fmt.Sprint(addr.Port)
}

func TestTalkingDoesNotExtendTheTimeToSignIn(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	c := servertest.Start(t, servertest.Options{Clock: clock, Settings: []string{"requirepass", "p", "login-timeout", "10"}}).Dial()
	for range 2 {
		c.Want("+RESET", "RESET")
		clock.Advance(6 * time.Second)
	}
	wantHungUp(t, c)
}

func TestStrangersGiveWay(t *testing.T) {
	s := startWith(t, "requirepass", "p", "maxclients", "2")
	member, stranger := s.Dial(), s.Dial()
	member.Must("AUTH", "p")
	stranger.Want("-NOAUTH …", "PING")
	s.Dial().Must("AUTH", "p")
	wantHungUp(t, stranger)
	if got := s.Dial().Read(); !got.Matches("-ERR max number of clients reached") {
		t.Errorf("got %s", got)
	}
	member.Want("+PONG", "PING")
}

func TestTheLimitsBeforeSigningInAreSettings(t *testing.T) {
	s := startWith(t, "requirepass", "p", "login-max-args", "7", "login-max-bulk-len", "1kb")
	s.Dial().Want("-ERR Protocol error: unauthenticated multibulk length", strings.Fields("DEL 1 2 3 4 5 6 7")...)
	s.Dial().Want("-ERR Protocol error: unauthenticated bulk length", "AUTH", strings.Repeat("p", 1025))
}

func TestAPeerThatNeverShakesHandsIsNoClient(t *testing.T) {
	t.Parallel()
	path, certificate := selfSigned(t)
	roots := x509.NewCertPool()
	roots.AddCert(certificate.Leaf)
	addr, port := vacantAddr(t)
	embed(t, millrace.Options{Settings: map[string]string{"port": "0", "bind": "127.0.0.1", "tls-port": port, "maxclients": "1",
		"login-timeout": "2", "tls-cert-file": path, "tls-key-file": path, "tls-ca-cert-file": path}})
	silent := servertest.Dial(t, addr)
	if err := pingWith(t, redis.Options{Addr: addr.String(), TLSConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{certificate}}}); err != nil {
		t.Error(err)
	}
	wantHungUp(t, silent)
}

func TestSubscriptionsAndWatchesCountAsAClientsMemory(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	s := servertest.Start(t, servertest.Options{Clock: clock, Settings: []string{"maxmemory-clients", "1mb"}})
	name := strings.Repeat("n", 1<<20)
	for begin, end := range map[string][]string{"SUBSCRIBE": {"UNSUBSCRIBE"}, "WATCH": {"UNWATCH"}} {
		tidy, hoarder := s.Dial(), s.Dial()
		tidy.Pipeline([]string{begin, name}, end)
		hoarder.Must(begin, name)
		servertest.Eventually(t, "the reply to leave", func() bool { return strings.Contains(tidy.Must("CLIENT", "INFO").Text, " omem=0 ") })
		clock.Advance(time.Second)
		wantHungUp(t, hoarder)
		tidy.Want("+PONG", "PING")
	}
}

// startCapped runs a server that the system ends if it takes much more memory
// than it is told of, and gives few files.
func startCapped(t *testing.T, flags ...string) *servertest.Process {
	t.Parallel()
	addr, port := vacantAddr(t)
	return servertest.StartProcess(t, addr, "eady", slices.Concat([]string{"sh", "-c", `ulimit -n 512; ulimit -d 1000000; exec "$@"`, "sh",
		binary(t), "--dir", t.TempDir(), "--bind", "127.0.0.1", "--port", port, "--memory-limit", "128mb"}, flags)...)
}

func TestSmallRequestsForHugeThingsAreRefused(t *testing.T) {
	s := startCapped(t, "--client-output-buffer-limit", "normal 0 0 0")
	c := s.Dial()
	c.Must("SETRANGE", "big", "1000000", "x")
	c.Must("SADD", "set", "member")
	c.Must("HSET", "hash", "f", "v")
	c.Must("ZADD", "zset", "1", "m")
	c.Must(append([]string{"RPUSH", "list"}, slices.Repeat([]string{"g"}, 10_000)...)...)
	const closed = "!EOF"
	lua := func(source string) []string { return []string{"EVAL", source, "0"} }
	for _, try := range []struct {
		want string
		args []string
	}{
		{"would exceed", []string{"SRANDMEMBER", "set", "-4000000000000"}},
		{"would exceed", []string{"HRANDFIELD", "hash", "-4000000000000", "WITHVALUES"}},
		{"would exceed", []string{"ZRANDMEMBER", "zset", "-4000000000000"}},
		{"would exceed", []string{"SORT", "list", "BY", "nosort", "GET", "bi*", "STORE", "sorted"}},
		{"proto-max-bulk-len", []string{"SETRANGE", "k", "9223372036854775807", "x"}},
		{"proto-max-bulk-len", []string{"LCS", "big", "big"}},
		{"memory-limit", []string{"SETRANGE", "k", "500000000", "x"}},
		{"memory-limit", []string{"SETBIT", "k", "4000000000", "1"}},
		{"memory-limit", []string{"BITFIELD", "k", "SET", "u8", "4000000000", "1"}},
		{"memory-limit", lua("#!lua flags=atomic\nfor i = 1, 1e5 do redis.call('setrange', i, 1e6, 'x') end")},
		{"memory-limit", lua("#!lua flags=atomic\nfor i = 1, 1e5 do redis.call('bitop', 'not', i, 'big') end")},
		{"memory-limit", lua("for i = 1, 1e5 do redis.call('bitop', 'not', 'k', 'big') end")},
		{"memory-limit", lua("for i = 1, 1e5 do redis.call('del', 'k') redis.call('setrange', 'k', 1e6, 'x') end")},
		{"memory", lua("return string.rep('x', 1e9)")},
		{"memory", lua("local s = 'x' while true do s = s .. s end")},
		{"memory", lua("local t = {string.rep('x', 1000)} for i = 1, 60 do t = {t, t} end return cjson.encode(t)")},
		{"stack overflow", lua("local function f() return 1 + f() end return f()")},
		{closed, lua("local t = {ok = string.rep('x', 1e6)} for i = 1, 60 do t = {map = {a = t, b = t}} end return t")},
		{closed, append([]string{"MGET"}, slices.Repeat([]string{"big"}, 10_000)...)},
	} {
		if got := s.Dial().Do(try.args...); !got.Failed() || !strings.Contains(got.String(), try.want) {
			t.Errorf("%.60q: got %.200s, want %s", try.args[:min(4, len(try.args))], got, try.want)
		}
		if c.Do("PING").Failed() {
			t.Fatalf("%.60q ended the server:\n%.2000s", try.args[:2], s.Log())
		}
	}

	c.Must("CONFIG", "SET", "lua-abort-time", "100")
	c.Want("-ERR Script ran longer than lua-abort-time …", lua("return string.find(string.rep('a', 100), string.rep('a-', 100) .. 'b')")...)

	prefixes := []string{"CLIENT", "TRACKING", "ON", "BCAST"}
	for i := range 100_000 {
		prefixes = append(prefixes, "PREFIX", fmt.Sprintf("%d:", i))
	}
	c.Want("+OK", prefixes...)
}

func TestACrowdOfBuffersStaysWithinMemory(t *testing.T) {
	s := startCapped(t)
	c, large := s.Dial(), strings.Repeat("x", 12<<20)
	c.Must("SET", "large", large)
	for range 100 {
		s.Dial().Send([]string{"GET", "large"}, []string{"QUIT"})
	}
	for range 60 {
		s.Dial().SendRaw("*1\r\n$20000000\r\n" + large)
	}
	for range 100 {
		s.Dial().Must("SUBSCRIBE", "c")
	}
	s.Dial().Do("PUBLISH", "c", large)
	if c.Do("PING").Failed() || !strings.Contains(s.Log(), "maxmemory-clients") {
		t.Errorf("the server's log:\n%.2000s", s.Log())
	}
}

func TestSilentConnectionsUseUpNoPortAndNoFiles(t *testing.T) {
	path, certificate := selfSigned(t)
	secure, tlsPort := vacantAddr(t)
	web, httpPort := vacantAddr(t)
	s := startCapped(t, "--requirepass", "p", "--http", httpPort, "--http-max-connections", "100", "--tls-port", tlsPort,
		"--tls-cert-file", path, "--tls-key-file", path, "--tls-auth-clients", "no")
	member := s.Dial()
	member.Must("AUTH", "p")
	for range 600 {
		s.Dial().SendRaw("*1\r\n")
		servertest.Dial(t, secure)
		servertest.Dial(t, web)
	}
	member.Must("SAVE")
	servertest.Eventually(t, "a newcomer to sign in", func() bool { return !s.Dial().Do("AUTH", "p").Failed() })
	roots := x509.NewCertPool()
	roots.AddCert(certificate.Leaf)
	browser := http.Client{Timeout: servertest.Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	if response, err := browser.Get("https://" + web.String() + "/healthz"); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
		t.Errorf("got %v, %v", response, err)
	}
	if strings.Contains(s.Log(), "too many open files") {
		t.Errorf("the server's log:\n%.2000s", s.Log())
	}
}
