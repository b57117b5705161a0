package test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

// buildBinary compiles the server on its first call.
var buildBinary func() (path string, err error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "millrace-test")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	buildBinary = sync.OnceValues(func() (string, error) {
		path := filepath.Join(dir, "millrace")
		if out, err := exec.Command("go", "build", "-pgo=off", "-o", path, module+"/cmd/millrace").CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w\n%s", err, out)
		}
		return path, nil
	})
	m.Run()
}

func binary(t *testing.T) string {
	// Looking at the sources tells go test's cache that the result depends on them.
	_, errSources := os.ReadDir("../cmd/millrace")
	_, errClient := os.ReadDir("../internal/cli")
	path, err := buildBinary()
	if err := errors.Join(errSources, errClient, err); err != nil {
		t.Fatal(err)
	}
	return path
}

func listen(t *testing.T) (net.Listener, []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener, []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
}

// freePort returns an address that nothing listens on, and the flags for it.
func freePort(t *testing.T) (net.Addr, []string) {
	addr, port := vacantAddr(t)
	return addr, []string{"--bind", "127.0.0.1", "--port", port}
}

func startBinary(t *testing.T, dir string, flags ...string) *servertest.Process {
	path := binary(t)
	addr, where := freePort(t)
	return servertest.StartProcess(t, addr, "try: millrace cli", slices.Concat([]string{path, "--dir", dir}, where, flags)...)
}

// runBinary is for command lines that exit by themselves.
func runBinary(t *testing.T, args ...string) (output string, status int) {
	path := binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), servertest.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = t.TempDir()
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func wantWords(t *testing.T, output string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(output, word) {
			t.Errorf("no %q in:\n%s", word, output)
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	t.Parallel()
	for flag, words := range map[string][]string{
		"--help": {"Examples:", "--port", "--bind", "--dir", "--appendfsync"}, "-h": {"--appendfsync"}, "--version": {"millrace"},
		"help": {"Examples:", "millrace cli"}, "help cli": {"Examples:", "--cacert"}, "cli --help": {"--cacert"}, "cli -h": {"--cacert"},
		"help export": {"Examples:", "--valkey"}, "export -h": {"--valkey"}, "export --help": {"--valkey"},
	} {
		output, status := runBinary(t, strings.Fields(flag)...)
		if wantWords(t, output, words...); status != 0 {
			t.Errorf("%s exited with %d", flag, status)
		}
	}
}

func TestStartUpMessage(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flags []string
		risky bool
	}{{nil, false}, {[]string{"--appendfsync", "everysec"}, true}, {[]string{"--appendfsync", "no"}, true}, {[]string{"--appendonly", "no"}, true}} {
		dir := t.TempDir()
		server := startBinary(t, dir, c.flags...)
		server.Dial().Want("+PONG", "PING")
		server.Stop(syscall.SIGTERM)
		wantWords(t, server.Log(), dir, server.Addr().String())
		if warns := strings.Contains(server.Log(), " lose"); warns != c.risky {
			t.Errorf("with %q, warning of loss is %t:\n%s", c.flags, warns, server.Log())
		}
	}
}

func TestStartUpMessageNamesTheConsole(t *testing.T) {
	t.Parallel()
	wantWords(t, startBinary(t, t.TempDir(), "--http", "0").Log(), "the console is at http://127.0.0.1:")
}

func TestRefusalsAreOneClearLine(t *testing.T) {
	t.Parallel()
	refused := func(t *testing.T, args []string, words ...string) {
		output, status := runBinary(t, args...)
		if wantWords(t, output, words...); status <= 0 || strings.Count(output, "\n") != 1 {
			t.Errorf("exited with %d after:\n%s", status, output)
		}
	}
	withFreePort := func(t *testing.T, args ...string) []string {
		_, where := freePort(t)
		return append(where, args...)
	}
	t.Run("port in use", func(t *testing.T) {
		listener, where := listen(t)
		refused(t, where, listener.Addr().String(), "in use")
	})
	t.Run("folder cannot be written", func(t *testing.T) {
		// Permissions do not stop root, but a file in the way does.
		file := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		refused(t, withFreePort(t, "--dir", filepath.Join(file, "data")), file)
	})
	t.Run("second process", func(t *testing.T) {
		dir := t.TempDir()
		first := startBinary(t, dir)
		first.Dial().Must("SET", "k", "v")
		refused(t, withFreePort(t, "--dir", dir), dir, "another")
		first.Dial().Want(`"v"`, "GET", "k")
	})
	t.Run("unknown subcommand", func(t *testing.T) { refused(t, []string{"clu"}, "clu", "millrace help") })
	t.Run("unknown flag", func(t *testing.T) { refused(t, withFreePort(t, "--prot", "1"), "prot") })
	t.Run("bad value", func(t *testing.T) { refused(t, withFreePort(t, "--appendfsync", "often"), "appendfsync", "always") })
}

// TestCleanStop runs without syncs and with a blocked client, so that the stop has work to do.
func TestCleanStop(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*servertest.Process) int{
		"SIGINT":  func(p *servertest.Process) int { return p.Stop(syscall.SIGINT) },
		"SIGTERM": func(p *servertest.Process) int { return p.Stop(syscall.SIGTERM) },
		"SHUTDOWN": func(p *servertest.Process) int {
			p.Dial().Want("!EOF", "SHUTDOWN")
			return p.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := startBinary(t, t.TempDir(), "--appendfsync", "no")
			server.Dial().Send([]string{"BLPOP", "nothing", "0"})
			server.Dial().Must("SET", "k", "v")
			if status := stop(server); status != 0 {
				t.Fatalf("exited with %d after:\n%s", status, server.Log())
			}
			server.Restart()
			server.Dial().Want(`"v"`, "GET", "k")
		})
	}
}
