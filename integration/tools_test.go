package integration

import (
	"bufio"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// tool prepares one of the programs that come with Redis.
func (s *server) tool(name string, args ...string) *exec.Cmd {
	path := filepath.Join(filepath.Dir(installed(s.t, "REDIS_SERVER")), name)
	return command(s.t, append([]string{path, "-u", s.url()}, args...)...)
}

func (s *server) cli(input string, args ...string) string {
	cmd := s.tool("redis-cli", append([]string{"--no-auth-warning"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("redis-cli %s: %v\n%s", args, err, output)
	}
	return string(output)
}

func contains(t *testing.T, output string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(output, want) {
			t.Errorf("%q is missing from:\n%s", want, output)
		}
	}
}

func TestRedisCLI(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	var load strings.Builder
	var keys []string
	for i := range 1000 {
		keys = append(keys, fmt.Sprintf("job:%03d", i))
		fmt.Fprintf(&load, "SET %s %d\r\nRPUSH list %[2]d\r\nSADD set %[2]d\r\n", keys[i], i)
		fmt.Fprintf(&load, "HSET hash %d x\r\nZADD zset 1 %[1]d\r\nXADD stream * n %[1]d\r\n", i)
	}
	contains(t, s.cli(load.String(), "--pipe"), "errors: 0, replies: 6000")

	scanned := strings.Fields(s.cli("", "--scan", "--pattern", "job:*"))
	if slices.Sort(scanned); !slices.Equal(scanned, keys) {
		t.Errorf("--scan gave %d keys: %s", len(scanned), scanned)
	}

	contains(t, s.cli("", "--bigkeys"), "Sampled 1005 keys", `"list" has 1000 items`, `"set" has 1000 members`,
		`"hash" has 1000 fields`, `"zset" has 1000 members`, `"stream" has 1000 entries`, "1000 strings with 2890 bytes")

	// --stat never ends, and buffers its output unless that is a terminal.
	stat := s.tool("redis-cli", "--no-auth-warning", "--stat", "-i", "0.01")
	output, err := stat.StdoutPipe()
	must(t, err)
	must(t, stat.Start())
	t.Cleanup(func() { _ = stat.Wait() })
	lines := bufio.NewScanner(output)
	for range 3 { // two of headings
		lines.Scan()
	}
	// redis-cli shows a figure that INFO lacks as a huge negative number.
	if row := lines.Text(); !strings.HasPrefix(row, "1005 ") || strings.Contains(row, "-") {
		t.Errorf("--stat shows %q", row)
	}
}

func TestRedisBenchmark(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	var warnings strings.Builder
	cmd := s.tool("redis-benchmark", "-n", "1000", "--csv")
	cmd.Stderr = &warnings
	output, err := cmd.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("%v: %s", err, &warnings)
	}
	contains(t, string(output), "PING_INLINE", "SPOP", "ZPOPMIN", "LRANGE_600", "MSET", "XADD")
	contains(t, s.cli("GET counter:__rand_int__\nLLEN mylist\nXLEN mystream\n"), "1000\n1000\n1000\n")
}
