package console_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/servertest"
)

// site is a server with a console, and a client of each of its ports.
type site struct {
	*servertest.Client
	t     testing.TB
	node  *servertest.Node
	clock *clock.Fake
	url   string
	web   *http.Client
}

func start(t *testing.T, settings ...string) *site {
	t.Parallel()
	clock := servertest.NewClock()
	n := servertest.Start(t, servertest.Options{Settings: append(settings, "http", "127.0.0.1:0"), Clock: clock})
	return &site{n.Dial(), t, n, clock, n.ConsoleURL(), newWebClient()}
}

func newWebClient() *http.Client { return &http.Client{Transport: &http.Transport{}} }

// open makes a request of "METHOD /path". headers are names and values in turn.
func (s *site) open(route, body string, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	r.Header.Set("Content-Type", "application/json")
	for header := range slices.Chunk(headers, 2) {
		r.Header.Set(header[0], header[1])
	}
	r.Host = r.Header.Get("Host")
	response, err := s.web.Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}

// want returns the answer to a request, which must have that status.
func (s *site) want(status int, route, body string, headers ...string) string {
	s.t.Helper()
	response := s.open(route, body, headers...)
	defer response.Body.Close() //nolint:errcheck // It was only read.
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		s.t.Fatalf("%s %q: got %s, %.200q, %v; want status %d", route, headers, response.Status, answer, err, status)
	}
	return string(answer)
}

func request(command string) string {
	args, _ := json.Marshal(strings.Fields(command))
	return `{"commands":[` + string(args) + `]}`
}

func (s *site) run(command string, headers ...string) string {
	s.t.Helper()
	return s.want(200, "POST /api/commands", request(command), headers...)
}

// signIn returns the header of a new session.
func (s *site) signIn(user, password string) []string {
	s.t.Helper()
	var session struct{ Token string }
	if err := json.Unmarshal([]byte(s.want(200, "POST /api/session", `{"user":"`+user+`","password":"`+password+`"}`)), &session); err != nil {
		s.t.Fatal(err)
	}
	return []string{"Authorization", "Bearer " + session.Token}
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.4000s", part, text)
		}
	}
}

func lacks(t testing.TB, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q is in:\n%.4000s", part, text)
	}
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	s := start(t, "http-hosts", "queues.example")
	add := request("XADD jobs * a b")
	for _, headers := range [][]string{
		{"Host", "rebound.example"},
		{"Host", "localhost.rebound.example:80", "Origin", "http://localhost.rebound.example:80"},
		{"Origin", "http://other.example"},
		{"Origin", "http://127.0.0.1:1"},
		{"Origin", "null"},
	} {
		s.want(403, "POST /api/commands", add, headers...)
		s.want(403, "GET /", "", headers...)
		s.want(403, "GET /metrics", "", headers...)
		s.want(200, "GET /healthz", "", headers...)
	}
	s.want(403, "POST /api/commands", add, "Sec-Fetch-Site", "cross-site")
	s.want(400, "POST /api/commands", add, "Content-Type", "text/plain")
	s.Want(":0", "EXISTS", "jobs")

	for _, host := range []string{"localhost:9", "[::1]:9", "QUEUES.example"} {
		s.want(200, "POST /api/commands", add, "Host", host, "Origin", "https://"+host)
	}
	page := s.open("GET /", "")
	defer page.Body.Close() //nolint:errcheck // It was only read.
	holds(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
}

func TestASessionEndsWithItsPassword(t *testing.T) {
	s := start(t, "requirepass", "secret")
	s.Must("AUTH", "secret")
	s.want(401, "POST /api/commands", request("INFO"))
	s.want(401, "POST /api/tail", `{"kind":"pattern","channel":"*"}`)
	s.want(401, "POST /api/commands", request("INFO"), "Authorization", "Bearer secret")
	s.want(401, "POST /api/session", `{"user":"ann","password":"guess"}`)
	holds(t, s.Must("ACL", "LOG").String(), `"auth"`, `"ann"`)

	for _, end := range []func(session []string){
		func(session []string) { s.want(204, "DELETE /api/session", "", session...) },
		func([]string) { s.Must("ACL", "SETUSER", "ann", "resetpass", ">new") },
		func([]string) { s.Must("ACL", "SETUSER", "ann", "off") },
		func([]string) { s.Must("ACL", "DELUSER", "ann") },
	} {
		s.Must("ACL", "SETUSER", "ann", "on", ">hers", "+@all")
		session := s.signIn("ann", "hers")
		holds(t, s.want(200, "GET /api/session", "", session...), `"user":"ann"`)
		end(session)
		s.want(401, "POST /api/commands", request("INFO"), session...)
	}
}

func TestAUserSeesAndDoesOnlyWhatTheRulesAllow(t *testing.T) {
	s := start(t)
	s.Must("XADD", "mine", "1-0", "a", "b")
	s.Must("XADD", "private", "1-0", "a", "b")
	s.Must("XGROUP", "CREATE", "mine", "g", "0")
	s.Must("XGROUP", "CONFIG", "mine", "g", "DEADLETTER", "private")
	s.Must("ACL", "SETUSER", "ann", "on", ">hers", "%R~mine", "%W~private", "&news", "+@all", "-@dangerous")
	ann := s.signIn("ann", "hers")

	listing := s.run("QUEUES LIST", ann...)
	holds(t, listing, `"count":1,`, `"key":"mine"`, `"dead":0`)
	lacks(t, listing, "private")
	lacks(t, listing, `"dead":1`)
	for _, command := range []string{"QUEUES INFO private", "XRANGE private - +", "XADD mine * a b", "QUEUES TRENDS", "CLIENT LIST", "PUBLISH other x"} {
		holds(t, s.run(command, ann...), `[{"$error":"NOPERM`)
	}
	s.want(403, "POST /api/tail", `{"kind":"pattern","channel":"*"}`, ann...)

	scrape := s.want(200, "GET /metrics", "", basic("ann", "hers")...)
	holds(t, scrape, `millrace_stream_length{db="0",stream="mine"} 1`, `millrace_scrape_failed{part="server"} 1`)
	lacks(t, scrape, "private")
}

func TestBadRequestsAreRefused(t *testing.T) {
	s := start(t)
	for _, command := range []string{"", "FLUSHALL", "CONFIG SET dir /", "CLIENT KILL ID 1", "XGROUP", "BLPOP l 0", "EVAL x 0"} {
		s.want(403, "POST /api/commands", request(command))
	}
	for _, body := range []string{"", "{", `{"commands":[["INFO",1]]}`, `{"commands":[["XADD","€"]]}`} {
		s.want(400, "POST /api/commands", body)
	}
	s.want(400, "POST /api/commands", `{"commands":[`+strings.Repeat(`["INFO"],`, 32)+`["INFO"]]}`)
	s.want(413, "POST /api/session", `{"password":"`+strings.Repeat("x", 20_000)+`"}`)
	holds(t, s.want(400, "POST /api/commands", `{"db":99,"commands":[["XADD","jobs","*","a","b"]]}`), "out of range")
	s.Want(":0", "EXISTS", "jobs")
}

func TestAnyBytesComeBackAsTheyWent(t *testing.T) {
	s := start(t)
	var bytes []byte
	var characters []rune
	for b := range 256 {
		bytes, characters = append(bytes, byte(b)), append(characters, rune(b))
	}
	text, _ := json.Marshal(string(characters))
	s.want(200, "POST /api/commands", `{"commands":[["RPUSH",`+string(text)+`,`+string(text)+`]]}`)
	if got := s.Must("LINDEX", string(bytes), "0").Text; got != string(bytes) {
		t.Errorf("stored %q", got)
	}
	lrange := `"commands":[["LRANGE",` + string(text) + `,"0","0"]]}`
	holds(t, s.want(200, "POST /api/commands", `{`+lrange), `[[`+string(text)+`]]`)
	holds(t, s.want(200, "POST /api/commands", `{"clipBytes":2,`+lrange), `[[{"$start":"\u0000\u0001","$bytes":256}]]`)
}

func TestATailEndsWithItsRequest(t *testing.T) {
	s := start(t)
	tail := s.open("POST /api/tail", `{"kind":"channel","channel":"news"}`)
	s.Want(":1", "PUBLISH", "news", "one\ntwo")
	lines := bufio.NewScanner(tail.Body)
	for _, want := range []string{`["subscribe","news",1]`, `["message","news","one\ntwo"]`} {
		if lines.Scan(); lines.Text() != want {
			t.Errorf("got %s, want %s", lines.Text(), want)
		}
	}
	_ = tail.Body.Close()
	servertest.Eventually(t, "the subscription to end", func() bool { return s.Info("clients", "connected_clients") == "1" })
}

func TestABusyChannelIsSampled(t *testing.T) {
	s := start(t)
	tail := s.open("POST /api/tail", `{"kind":"pattern","channel":"n*"}`)
	defer tail.Body.Close() //nolint:errcheck // It was only read.
	s.Pipeline(slices.Repeat([][]string{{"PUBLISH", "news", "x"}}, 5000)...)
	all, _ := io.ReadAll(tail.Body)
	if n := strings.Count(string(all), "pmessage"); n < 200 || n == 5000 || !strings.HasSuffix(string(all), `["sampled"]`+"\n") {
		t.Errorf("got %d messages, ending in %q", n, all[max(0, len(all)-50):])
	}
}

func TestTrendsRememberEachSecond(t *testing.T) {
	s := start(t)
	s.clock.Advance(time.Second)
	s.Must("RPUSH", "jobs", "a", "b", "c")
	s.Must("LPOP", "jobs")
	s.clock.Advance(time.Second)
	holds(t, s.run("QUEUES TRENDS"), `0,3],"out"`, `0,1],"published"`)
	s.clock.Advance(1000 * time.Second)
	if n := len(s.Must("QUEUES", "TRENDS").Elems[1].Elems); n != 900 {
		t.Errorf("%d samples are kept", n)
	}
}
