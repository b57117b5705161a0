package lua_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

var record = flag.Bool("record", false, "rewrite the corpus's outcomes from Redis")

// TestCorpus runs each program of testdata/corpus. A program is a line, in
// which ⏎ stands for a line break, and its outcome in Redis follows, indented.
func TestCorpus(t *testing.T) {
	files, err := filepath.Glob("testdata/corpus/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no corpus: ", err)
	}
	m := newMachine(t)
	for _, file := range files {
		if *record {
			recordOutcomes(t, file)
		}
		lines := readLines(t, file)
		for i, line := range lines {
			if !isProgram(line) {
				continue
			}
			if got, want := m.outcome(program(line)), strings.TrimSpace(lines[i+1]); got != want {
				t.Errorf("%s:%d: %s\n got %s\nwant %s", file, i+1, line, got, want)
			}
		}
	}
}

func isProgram(line string) bool { return line != "" && line[0] != '#' && line[0] != ' ' }
func program(line string) string { return strings.ReplaceAll(line, "⏎", "\n") }

func readFile(t testing.TB, file string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readLines(t testing.TB, file string) []string { return strings.Split(readFile(t, file), "\n") }

func recordOutcomes(t *testing.T, file string) {
	redis := servertest.StartRedis(t).Dial()
	var lines []string
	for _, line := range readLines(t, file) {
		if isProgram(line) {
			lines = append(lines, line, "  "+redis.Must("EVAL", driver, "0", program(line)).Text)
		} else if !strings.HasPrefix(line, " ") {
			lines = append(lines, line)
		}
	}
	if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
}
