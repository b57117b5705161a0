package integration

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// patience bounds each process and wait. It is generous, for busy machines.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	logging.Disable() // go-redis logs every refused connection
	m.Run()
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// installed returns a path that the run script exports.
func installed(t *testing.T, variable string) string {
	path := os.Getenv(variable)
	if path == "" {
		t.Fatalf("%s is not set: start these tests with integration/run", variable)
	}
	return path
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// command prepares a process that ends, with its children, when the test does.
func command(t *testing.T, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(bounded(t), argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	cmd.Stderr = t.Output()
	return cmd
}

// server is a process on a loopback port.
type server struct {
	t                   *testing.T
	dir, port, password string
	flags               []string
	process             *exec.Cmd
}

func freePort(t *testing.T) string { return strconv.Itoa(reservePorts(t) + 1) }

func startServer(t *testing.T, flags ...string) *server {
	s := &server{t: t, dir: t.TempDir(), port: freePort(t), password: rand.Text(), flags: flags}
	s.start()
	t.Cleanup(s.kill)
	return s
}

func (s *server) url() string { return "redis://default:" + s.password + "@127.0.0.1:" + s.port }

// start spells out millrace's durability, so that Redis can stand in for it.
func (s *server) start() {
	s.process = command(s.t, installed(s.t, "MILLRACE_SERVER"), "--bind", "127.0.0.1", "--port", s.port,
		"--dir", s.dir, "--requirepass", s.password, "--appendonly", "yes", "--appendfsync", "always", "--loglevel", "warning")
	s.process.Args = append(s.process.Args, s.flags...)
	s.process.Stdout = s.process.Stderr
	must(s.t, s.process.Start())
	options, err := redis.ParseURL(s.url())
	must(s.t, err)
	options.MaxRetries, options.DialerRetries = -1, 1
	eventually(s.t, "the server to start", func() bool {
		client := redis.NewClient(options)
		defer func() { _ = client.Close() }()
		return client.Ping(s.t.Context()).Err() == nil
	})
}

func (s *server) kill() {
	_ = s.process.Process.Kill() // it may have exited already
	_ = s.process.Wait()
}
