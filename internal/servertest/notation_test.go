package servertest

import (
	"bufio"
	"slices"
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		wire, want string
		match      bool
	}{
		{"*3\r\n+OK\r\n$-1\r\n*-1\r\n", `[+OK, $-1, *-1]`, true},
		{"%1\r\n$1\r\nk\r\n~2\r\n,1.5\r\n_\r\n", `%["k": ~[,1.5, _]]`, true},
		{"$2\r\n\x00a\r\n", `"\u0000a"`, true},
		{"$1\r\n1\r\n", `:1`, false},
		{"*2\r\n$1\r\na\r\n$1\r\nb\r\n", `["…", "b"]`, true},
		{"*2\r\n$1\r\na\r\n$1\r\nb\r\n", `["…"]`, false},
		{"*2\r\n$1\r\na\r\n$1\r\nb\r\n", `["a", …]`, true},
		{"*2\r\n:1\r\n:-2\r\n", `[:…, :…]`, true},
		{"*2\r\n:1\r\n:2\r\n", `[:…]`, false},
		{"-ERR needs \"X\": now\r\n", `-ERR …X…`, true},
		{"-ERR no\r\n", `-ERR …X…`, false},
		{"", `!EOF`, true},
	} {
		got := readReply(bufio.NewReader(strings.NewReader(c.wire)))
		if got.Matches(c.want) != c.match {
			t.Errorf("%s matches %s: got %t", got, c.want, !c.match)
		}
	}
}

func TestCommandNotationRoundTrips(t *testing.T) {
	args := []string{"SET", "", "a\",]\xff\r\n"}
	if got, err := ParseCommand(FormatCommand(args)); err != nil || !slices.Equal(got, args) {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := ParseCommand(`["GET",k]`); err == nil {
		t.Errorf("an unquoted argument gave %q", got)
	}
}
