package test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/servertest"
)

var (
	syntaxParts  = regexp.MustCompile(`\[(?:[^\[\]]|\[[^\[\]]*\])*\]|\S+`)
	keyWords     = regexp.MustCompile(`^(key[12]?|newkey|source|destination)$`)
	channelWords = regexp.MustCompile(`^(channel|shardchannel|pattern)$`)
)

// shapesOf returns a command's calls in the words of its documented syntax,
// which owes nothing to the key positions that ACL rules go by: one with each
// list at two items, and one more for each option that names a key.
func shapesOf(spec *command.Spec) [][]string {
	plain := strings.Split(spec.Name, "|")
	var options [][]string
	for _, part := range syntaxParts.FindAllString(spec.Syntax, -1) {
		inner := strings.Trim(part, "[]")
		switch list, repeats := strings.CutSuffix(inner, " ..."); {
		case inner == part:
			plain = append(plain, strings.Split(part, "|")[0])
		case repeats && list == strings.ToLower(list):
			plain = append(plain, strings.Fields(list)...)
		default:
			for option := range strings.SplitSeq(inner, "|") {
				if words := strings.Fields(option); slices.ContainsFunc(words, keyWords.MatchString) {
					options = append(options, words)
				}
			}
		}
	}
	for len(plain) < max(spec.Arity, -spec.Arity) {
		plain = append(plain, "value")
	}
	shapes := [][]string{plain}
	for _, option := range options {
		shapes = append(shapes, slices.Concat(plain, option))
	}
	return shapes
}

// callOf fills a shape in. Keys and channels are "open", but for the one at secretAt.
func callOf(spec *command.Spec, shape []string, secretAt int) []string {
	args := slices.Clone(shape)
	for i := 1 + strings.Count(spec.Name, "|"); i < len(args); i++ {
		switch word := shape[i]; {
		case i == secretAt:
			args[i] = "secret"
		case keyWords.MatchString(word), channelWords.MatchString(word):
			args[i] = "open"
		case word == "numkeys":
			keys := slices.DeleteFunc(slices.Clone(shape[i:]), func(word string) bool { return word != "key" })
			args[i] = fmt.Sprint(len(keys))
		case word != strings.ToUpper(word):
			args[i] = "1"
		}
	}
	return args
}

// A tenant is the user "tenant", on every way into a server.
type tenant struct {
	t           *testing.T
	node        *servertest.Node
	admin, conn *servertest.Client
	token       string
}

func newTenant(t *testing.T) *tenant {
	node := startWith(t, "http", "127.0.0.1:0", "requirepass", "root")
	u := &tenant{t: t, node: node, admin: node.Dial(), conn: node.Dial()}
	u.admin.Must("AUTH", "root")
	u.may("+@all")
	u.conn.Must("AUTH", "tenant", "p")
	var session struct{ Token string }
	if err := json.Unmarshal([]byte(u.http("POST", "/api/session", `{"user":"tenant","password":"p"}`)), &session); err != nil {
		t.Fatal(err)
	}
	u.token = session.Token
	return u
}

func (u *tenant) may(rules ...string) {
	u.admin.Must(append([]string{"ACL", "SETUSER", "tenant", "reset", "on", ">p"}, rules...)...)
}

func (u *tenant) http(method, path, body string) string {
	r, _ := http.NewRequestWithContext(u.t.Context(), method, u.node.ConsoleURL()+path, strings.NewReader(body))
	r.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + u.token}}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		u.t.Fatal(err)
	}
	defer response.Body.Close() //nolint:errcheck // It was only read.
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		u.t.Fatal(err)
	}
	return string(answer)
}

// wantRefused tries a call directly, in a transaction, in a script and through the console.
func (u *tenant) wantRefused(spec *command.Spec, args []string) {
	u.t.Helper()
	body, _ := json.Marshal(map[string][][]string{"commands": {args}})
	for way, answer := range map[string]string{
		"directly":       u.conn.Do(args...).String(),
		"in MULTI":       fmt.Sprint(u.conn.Pipeline([]string{"MULTI"}, args, []string{"EXEC"})),
		"in Lua":         u.conn.Do(append([]string{"EVAL", "return redis.call(unpack(ARGV))", "0"}, args...)...).String(),
		"in the console": u.http("POST", "/api/commands", string(body)),
	} {
		closed := way == "in MULTI" && spec.Flags.Has(command.NoMulti) && strings.Contains(answer, "not allowed inside") ||
			way == "in Lua" && spec.Flags.Has(command.NoScript) && strings.Contains(answer, "not allowed from script") ||
			strings.HasPrefix(answer, "DENIED the console does not run")
		if !closed && !strings.Contains(answer, "NOPERM") && !strings.Contains(answer, "ACL failure") {
			u.t.Errorf("%q %s: got %.200s", args, way, answer)
		}
	}
}

func (u *tenant) commands() []*command.Spec {
	return slices.DeleteFunc(slices.Clone(u.node.Commands().All()), func(s *command.Spec) bool { return s.Handler == nil })
}

func TestEveryCommandObeysCommandRules(t *testing.T) {
	u := newTenant(t)
	stranger := u.node.Dial()
	for _, spec := range u.commands() {
		if slices.Contains([]string{"auth", "hello", "quit", "reset"}, spec.Name) {
			continue
		}
		args := callOf(spec, shapesOf(spec)[0], -1)
		u.may("~*", "&*", "+@all", "-"+spec.Name)
		u.wantRefused(spec, args)
		if got := stranger.Do(args...); !strings.Contains(got.Text, "NOAUTH") {
			t.Errorf("%q before signing in: got %s", args, got)
		}
	}
}

func TestEveryCommandObeysKeyAndChannelRules(t *testing.T) {
	u := newTenant(t)
	u.admin.Must("XGROUP", "CREATE", "open", "1", "$", "MKSTREAM")
	u.may("~open", "&open", "+@all")
	for _, spec := range u.commands() {
		// As in Redis, anyone may stop listening, or ask who listens.
		usesChannels := spec.Family == "pubsub" && spec.Parent == nil && !strings.Contains(spec.Name, "unsubscribe")
		tried := 0
		for _, shape := range shapesOf(spec) {
			for i := 1; i < len(shape); i++ {
				if keyWords.MatchString(shape[i]) || usesChannels && channelWords.MatchString(shape[i]) {
					u.wantRefused(spec, callOf(spec, shape, i))
					tried++
				}
			}
			u.admin.Want("+OK", append([]string{"ACL", "DRYRUN", "tenant"}, callOf(spec, shape, -1)...)...)
		}
		if tried == 0 && (spec.Keys != nil || spec.Channels != nil) {
			t.Errorf("the syntax of %s shows no key or channel to try", spec.Name)
		}
	}
}

func TestEveryWriteNeedsTheRightToWrite(t *testing.T) {
	u := newTenant(t)
	u.may("%R~*", "+@all")
	for _, spec := range u.commands() {
		// As in Redis, XREADGROUP counts as reading. So does BITFIELD with no steps.
		if shapes := shapesOf(spec); spec.Flags.Has(command.Write) && spec.Keys != nil && spec.Name != "xreadgroup" && spec.Name != "bitfield" {
			u.wantRefused(spec, callOf(spec, shapes[len(shapes)-1], -1))
		}
	}
}

func TestKeysAndChannelsNamedByDataObeyTheRules(t *testing.T) {
	u := newTenant(t)
	u.admin.Must("RPUSH", "secret", "job")
	u.admin.Must("RPUSH", "open-list", "t")
	u.admin.Must("XGROUP", "CREATE", "open-buries", "g", "$", "MKSTREAM")
	u.admin.Must("XGROUP", "CONFIG", "open-buries", "g", "REDELIVER", "1000", "MAXDELIVERIES", "1", "DEADLETTER", "secret-dead")
	u.admin.Must("XGROUP", "CREATE", "open-captures", "g", "$", "MKSTREAM")
	u.admin.Must("XCFGSET", "open-captures", "CAPTURE", "secret*")
	u.may("~open*", "&open", "+@all")
	calls := [][]string{{"XCFGSET", "open-buries", "CAPTURE", "*"}, {"XGROUP", "REDRIVE", "open-buries", "g"}}
	for _, key := range []string{"open-buries", "open-captures"} {
		calls = append(calls, []string{"COPY", key, "open"}, []string{"RENAME", key, "open"}, []string{"MOVE", key, "1"},
			[]string{"RESTORE", "open", "0", u.admin.Must("DUMP", key).Text})
	}
	for _, args := range calls {
		u.conn.Want("-NOPERM …", args...)
	}
	u.conn.Want("-ERR GET option of SORT denied …", "SORT", "open-list", "ALPHA", "GET", "secre*")
	u.conn.Want("-ERR BY option of SORT denied …", "SORT", "open-list", "BY", "secre*")
	if got := u.conn.Must("QUEUES", "LIST").String(); strings.Contains(got, "secret") || !strings.Contains(got, "open-list") {
		t.Errorf("got %s", got)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const forgery = "x\"} 1\r\nforged:1\r\n+forged\n<b>forged"
	u := newTenant(t)
	u.may("~*", "&*", "+@all")
	u.token = "root"
	monitor := u.node.Dial()
	monitor.Must("AUTH", "root")
	monitor.Must("MONITOR")
	calls := [][]string{{forgery}, {"EVAL", "error(ARGV[1])", "0", forgery}, {"EVAL", "return {err=ARGV[1]}", "0", forgery},
		{"EVAL", "return {ok=ARGV[1]}", "0", forgery}, {"HELLO", "2", "SETNAME", forgery}, {"CLIENT", "SETINFO", "LIB-NAME", forgery}}
	for _, spec := range u.commands() {
		shape := shapesOf(spec)[0]
		// The rest would wait, or change the connection.
		for i := 1; i < len(shape) && !spec.Flags.Has(command.Blocking|command.WhileSubscribed) && spec.Family != "transactions"; i++ {
			args := callOf(spec, shape, -1)
			args[i] = forgery
			calls = append(calls, args)
		}
	}
	for _, args := range calls {
		if got := u.conn.Pipeline(args, []string{"ECHO", "next"}); got[1].Text != "next" {
			t.Fatalf("%q: got %s", args, got)
		}
	}
	u.conn.Must("ECHO", "last")
	for line := monitor.Read(); !strings.HasSuffix(line.Text, `"last"`); line = monitor.Read() {
		if line.Kind != servertest.Status || strings.HasPrefix(line.Text, "forged") {
			t.Fatalf("MONITOR shows %s", line)
		}
	}
	u.conn.Must("XGROUP", "CREATE", "s"+forgery, forgery, "$", "MKSTREAM")
	metrics := u.http("GET", "/metrics", "")
	if !strings.Contains(metrics, "forged") {
		t.Errorf("the metrics lack the stream:\n%s", metrics)
	}
	forged := regexp.MustCompile(`(?m)^(\+|<b>)?forged`)
	for _, text := range []string{metrics, u.admin.Must("INFO", "everything").Text, u.admin.Must("CLIENT", "LIST").Text} {
		if forged.MatchString(text) {
			t.Errorf("a line was forged in:\n%s", text)
		}
	}
}

func TestDataFilesArePrivate(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	listener := loopback(t)
	s, err := millrace.Start(t.Context(), millrace.Options{Dir: dir, Listener: listener, Settings: map[string]string{"chunk-bytes": "64", "chunk-cache-bytes": "0"}})
	if err != nil {
		t.Fatal(err)
	}
	c := servertest.Dial(t, listener.Addr())
	c.Must(append([]string{"RPUSH", "l"}, slices.Repeat([]string{"a job"}, 100)...)...)
	c.Must("SAVE")
	c.Do("BGREWRITEAOF") // one may be under way already
	servertest.Eventually(t, "chunks on disk", func() bool { return c.Info("persistence", "chunk_file_bytes") != "0" })
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}); err != nil {
		t.Error(err)
	}
}
