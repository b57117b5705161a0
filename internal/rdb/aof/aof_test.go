package aof

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/rdb"
)

// log records keys and commands as lines.
type log struct {
	rdb.Sink
	lines []string
}

func (l *log) Key(k rdb.Key) error       { return l.Command([][]byte{[]byte("key"), k.Name}) }
func (l *log) Element(rdb.Element) error { return nil }
func (l *log) Command(args [][]byte) error {
	l.lines = append(l.lines, string(bytes.Join(args, []byte(" "))))
	return nil
}

func read(file string) ([]string, error) {
	var l log
	err := Read(strings.NewReader(file), &l)
	return l.lines, err
}

func commands(lines ...string) string {
	var b strings.Builder
	for _, line := range lines {
		words := strings.Split(line, " ")
		fmt.Fprintf(&b, "*%d\r\n", len(words))
		for _, w := range words {
			fmt.Fprintf(&b, "$%d\r\n%s\r\n", len(w), w)
		}
	}
	return b.String()
}

func TestPreambleAnnotationsAndTransactions(t *testing.T) {
	var preamble strings.Builder
	w := rdb.NewWriter(&preamble, rdb.Redis, 0)
	w.Key(rdb.Key{Name: []byte("old")}, rdb.Shape{Len: 1})
	w.Element(rdb.Element{})
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	big := "set big " + strings.Repeat("x", 1<<20)
	got, err := read(preamble.String() + "#TS:1\r\n" + commands("set a ", "MULTI", "incr n") + "#TS:2\r\n" + commands(big, "EXEC"))
	if want := []string{"key old", "set a ", "incr n", big}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %.40q, %v; want %.40q", got, err, want)
	}
}

func TestEveryCutKeepsWholeTransactions(t *testing.T) {
	first := commands("set a 1")
	file := first + commands("multi", "incr a", "incr b", "exec")
	for n := range len(file) {
		var want []string
		if n >= len(first) {
			want = []string{"set a 1"}
		}
		wantErr := ErrTruncated
		if n == 0 || n == len(first) {
			wantErr = nil
		}
		if got, err := read(file[:n]); !slices.Equal(got, want) || !errors.Is(err, wantErr) {
			t.Errorf("cut at %d: got %q, %v; want %q, %v", n, got, err, want, wantErr)
		}
	}
}

func TestDamageIsNotTakenForATruncation(t *testing.T) {
	for _, tail := range []string{"set a 1\r\n", "\x00\x00\x00", "*0\r\n", "*1\r\n$-1\r\n", "*1\r\n$1\r\nabc\r\n", "*1\r\n:1\r\n"} {
		if _, err := read(commands("set a 1") + tail); !errors.Is(err, rdb.ErrCorrupt) || !strings.Contains(err.Error(), "byte 27") {
			t.Errorf("%q: got %v", tail, err)
		}
	}
}

func TestManifest(t *testing.T) {
	got, err := ParseManifest([]byte("# note\r\nfile old seq 1 type h\r\nfile a.2.incr.aof seq 2 type i startoffset 0\r\n" +
		`file "a b\x01.base.rdb" seq 2 type b` + "\nfile a.3.incr.aof seq 3 type i"))
	if want := []string{"a b\x01.base.rdb", "a.2.incr.aof", "a.3.incr.aof"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for _, bad := range []string{
		"", "seq 1 type b", "file ../a seq 1 type b", "file a seq x type b", "file a seq 1 type q",
		"file a seq 1 type b\nfile b seq 2 type b", "file a seq 2 type i\nfile b seq 1 type i",
	} {
		if got, err := ParseManifest([]byte(bad)); !errors.Is(err, rdb.ErrCorrupt) {
			t.Errorf("%q: got %q, %v", bad, got, err)
		}
	}
}

func FuzzCommands(f *testing.F) {
	f.Add("#TS:1\r\n" + commands("multi", "set a 1", "exec"))
	f.Fuzz(func(t *testing.T, file string) {
		if _, err := read("#\n" + file); err != nil && !errors.Is(err, rdb.ErrCorrupt) && !errors.Is(err, ErrTruncated) {
			t.Errorf("unclassified error: %v", err)
		}
	})
}
