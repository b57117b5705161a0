package script_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

// What Redis can confirm is in testdata/transcripts/script*.txt.

func start(t testing.TB, settings ...string) (*servertest.Node, *servertest.Client) {
	n := servertest.Start(t, servertest.Options{Settings: settings})
	return n, n.Dial()
}

func library(name, function, body string) string {
	return fmt.Sprintf("#!lua name=%s\nredis.register_function('%s', function() %s end)", name, function, body)
}

const (
	write   = "redis.call('set', 'k', 'changed') redis.call('rpush', 'l', 'x') "
	endless = write + "while true do pcall(function() while true do end end) end"
)

func wantUndone(c *servertest.Client) {
	c.Want(`"before"`, "GET", "k")
	c.Want(":0", "EXISTS", "l")
}

func awaitBusy(t *testing.T, c *servertest.Client) {
	servertest.Eventually(t, "BUSY", func() bool { return c.Do("PING").Matches("-BUSY …") })
}

func TestKillUndoesWrites(t *testing.T) {
	for _, tc := range []struct {
		call               []string
		kind, other, stats string
	}{
		{[]string{"EVAL", endless, "0"}, "SCRIPT", "FUNCTION", "-BUSY …"},
		{[]string{"FCALL", "f", "0"}, "FUNCTION", "SCRIPT", `["running_script", ["name", "f", "command", ["FCALL", "f", "0"], …`},
	} {
		n, runner := start(t, "busy-reply-threshold", "1")
		runner.Must("SET", "k", "before")
		runner.Must("FUNCTION", "LOAD", library("l", "f", endless))
		runner.Send(tc.call)

		c := n.Dial()
		awaitBusy(t, c)
		c.Want(tc.stats, "FUNCTION", "STATS")
		c.Want("-BUSY Redis is busy running a script. You can only call "+tc.kind+" KILL or SHUTDOWN NOSAVE.", tc.other, "KILL")
		c.Want("+OK", tc.kind, "KILL")
		if got := runner.Read(); !got.Matches("-ERR Script killed by user with SCRIPT KILL... script: …") {
			t.Fatalf("%s: %s", tc.kind, got)
		}
		wantUndone(c)
		n.Restart()
		wantUndone(n.Dial())
	}
}

func TestCrashDuringScriptLeavesNothing(t *testing.T) {
	n, runner := start(t, "busy-reply-threshold", "1")
	runner.Must("SET", "k", "before")
	runner.Send([]string{"EVAL", endless, "0"})
	awaitBusy(t, n.Dial())
	n.Restart()
	wantUndone(n.Dial())
}

func TestScriptPastALimitIsUndone(t *testing.T) {
	const tooBig = "-ERR Script needed more memory than lua-max-memory and was undone.…"
	_, c := start(t, "lua-max-memory", "1mb")
	c.Must("SET", "k", "before")
	c.Must("SETRANGE", "big", "2000000", "x")
	for _, script := range []string{
		"local t = {} while true do pcall(function() t[#t + 1] = {} end) end",
		"while true do redis.call('rpush', 'l', 'x') end",
		"redis.pcall('get', 'big')",
		"local t = {} for i = 1, 99 do t = {t, t} end return t",
	} {
		c.Want(tooBig, "EVAL", write+script, "0")
		wantUndone(c)
	}
	c.Must("CONFIG", "SET", "lua-abort-time", "20")
	c.Want("-ERR Script ran longer than lua-abort-time and was undone. script: …", "EVAL", endless, "0")
	wantUndone(c)
	c.Want("-ERR Error registering functions: ERR FUNCTION LOAD timeout", "FUNCTION", "LOAD", "#!lua name=l\nwhile true do end")
}

func TestCompilingIsBoundedInTime(t *testing.T) {
	_, c := start(t, "lua-abort-time", "1")
	c.Want("-ERR Script ran longer than lua-abort-time …", "SCRIPT", "LOAD", "local n"+strings.Repeat(" n = 1", 3_000_000))
	c.Want(":1", "EVAL", "return 1", "0")
}

func TestLibrariesShareTheMemoryLimit(t *testing.T) {
	_, c := start(t, "lua-max-memory", "4mb")
	for _, name := range []string{"a", "b", "c"} {
		c.Must("FUNCTION", "LOAD", fmt.Sprintf(`#!lua name=%s
			local kept = {}
			redis.register_function('%[1]s', function(_, args) kept[#kept + 1] = ('x'):rep(args[1]) return #kept end)`, name))
	}
	c.Want(":1", "FCALL", "a", "0", "3000000")
	c.Want(":1", "FCALL", "b", "0", "10")
	c.Want("-ERR Script needed more memory than lua-max-memory …", "FCALL", "c", "0", "2500000")
	c.Want(":1", "FCALL", "c", "0", "2500000")
	c.Want(":2", "FCALL", "b", "0", "10")
	c.Want(":1", "FCALL", "a", "0", "10")
}

func TestFullMemory(t *testing.T) {
	const set = "return redis.call('set', 'k', 'v')"
	_, c := start(t)
	c.Must("SET", "k", "v")
	c.Must("CONFIG", "SET", "maxmemory", "1")
	c.Want("-OOM … script: …", "EVAL", set, "0")
	c.Want("-OOM command not allowed when used memory > 'maxmemory'.", "EVAL", "#!lua\nreturn 1", "0")
	c.Want(":1", "EVAL", "#!lua flags=no-writes\nreturn 1", "0")
	c.Want("+OK", "EVAL", "#!lua flags=allow-oom\n"+set, "0")
	c.Want("+OK", "EVAL", "redis.call('del', 'k') "+set, "0")
}

func TestOnlyEvaluatedScriptsAreEvicted(t *testing.T) {
	_, c := start(t)
	digest := func(script string) string { return c.Must("EVAL", "return redis.sha1hex(ARGV[1])", "0", script).Text }
	loaded, stale, used := c.Must("SCRIPT", "LOAD", "return 'loaded'").Text, digest("return 'stale'"), digest("return 'used'")
	c.Must("EVAL", "return 'stale'", "0")
	c.Must("EVAL", "return 'used'", "0")
	for i := range 500 {
		c.Pipeline([]string{"EVAL", "return " + strconv.Itoa(i), "0"}, []string{"EVALSHA", used, "0"})
	}
	c.Want("[:1, :0, :1]", "SCRIPT", "EXISTS", loaded, stale, used)
	if got := c.Info("memory", "number_of_cached_scripts"); got != "501" {
		t.Errorf("INFO counts %s scripts", got)
	}
}

func TestEachErrorIsCountedOnce(t *testing.T) {
	_, c := start(t)
	for script, want := range map[string]string{
		"redis.call('select', 99)":                           "1",
		"return redis.pcall('select', 99)":                   "1",
		"redis.pcall('select', 99)":                          "1",
		"redis.pcall('select', 99) redis.call('select', 99)": "2",
		"redis.pcall('select', 99) error('own')":             "2",
	} {
		c.Must("CONFIG", "RESETSTAT")
		c.Do("EVAL", script, "0")
		if got := c.Info("stats", "total_error_replies"); got != want {
			t.Errorf("%s: %s errors, want %s", script, got, want)
		}
	}
}

func TestRestoreIsAllOrNothing(t *testing.T) {
	_, c := start(t)
	c.Must("FUNCTION", "LOAD", library("a", "f", "return 'dumped'"))
	c.Must("FUNCTION", "LOAD", library("b", "g", "return 'dumped'"))
	payload := c.Must("FUNCTION", "DUMP").Text
	c.Must("FUNCTION", "FLUSH")
	c.Must("FUNCTION", "LOAD", library("a", "f", "return 'kept'"))
	c.Must("FUNCTION", "LOAD", library("c", "g", "return 'kept'"))

	c.Want("-ERR Library a already exists", "FUNCTION", "RESTORE", payload)
	c.Want("-ERR Function g already exists", "FUNCTION", "RESTORE", payload, "REPLACE")
	c.Want("-ERR DUMP payload version or checksum are wrong", "FUNCTION", "RESTORE", payload[1:], "FLUSH")
	c.Want(`"kept"`, "FCALL", "f", "0")
	c.Want("+OK", "FUNCTION", "RESTORE", payload, "FLUSH")
	c.Want(`"dumped"`, "FCALL", "g", "0")
	c.Want("[]", "FUNCTION", "LIST", "LIBRARYNAME", "c")
}

func TestPayloadsPassToAndFromRedis(t *testing.T) {
	redis := servertest.StartRedis(t).Dial()
	_, c := start(t)
	redis.Must("FUNCTION", "LOAD", library("theirs", "f", "return 1 --"+strings.Repeat(" compressible", 9)+"\n"))
	c.Must("FUNCTION", "LOAD", library("ours", "g", "return 2"))
	c.Must("FUNCTION", "RESTORE", redis.Must("FUNCTION", "DUMP").Text)
	redis.Must("FUNCTION", "RESTORE", c.Must("FUNCTION", "DUMP").Text, "REPLACE")
	c.Want(":1", "FCALL", "f", "0")
	redis.Want(":2", "FCALL", "g", "0")
}
