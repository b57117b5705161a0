package servertest

import (
	"cmp"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Server is what a test needs of millrace and of Redis alike.
type Server interface {
	// Dial opens a RESP2 connection.
	Dial() *Client
	// Restart crashes the server and starts it again on the same data.
	Restart()
}

// Process is a server in a process of its own, killed when the test ends.
type Process struct {
	t      testing.TB
	addr   net.Addr
	argv   []string
	ready  string
	log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// StartProcess runs argv, which must serve addr once it has printed ready.
func StartProcess(t testing.TB, addr net.Addr, ready string, argv ...string) *Process {
	t.Helper()
	p := &Process{t: t, addr: addr, argv: argv, ready: ready, log: filepath.Join(t.TempDir(), "log")}
	p.start()
	return p
}

// StartRedis runs $REDIS_SERVER, or else the redis-server on PATH, with no
// persistence unless flags ask for it. It skips the test if there is neither.
func StartRedis(t testing.TB, flags ...string) *Process {
	t.Helper()
	named := os.Getenv("REDIS_SERVER")
	path, err := exec.LookPath(cmp.Or(named, "redis-server"))
	if err != nil && named != "" {
		t.Fatalf("REDIS_SERVER: %v", err)
	} else if err != nil {
		t.Skip("needs Redis 8.8: set REDIS_SERVER or put redis-server on PATH")
	}
	if version, _ := exec.Command(path, "--version").Output(); named == "" && !strings.Contains(string(version), "v=8.8.") {
		t.Skipf("needs Redis 8.8: set REDIS_SERVER, as PATH has %s", version)
	}
	addr := SocketAddr(t)
	argv := []string{path, "--port", "0", "--unixsocket", addr.Name, "--dir", filepath.Dir(addr.Name), "--save", "", "--locale-collate", "C"}
	return StartProcess(t, addr, "Ready to accept", append(argv, flags...)...)
}

// SocketAddr returns the address of a Unix socket in a folder of its own.
// Unlike a port, it cannot pass to another server when this one stops.
func SocketAddr(t testing.TB) *net.UnixAddr {
	dir, err := os.MkdirTemp("", "socket") //nolint:usetesting // t.TempDir is too long for a socket's path.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return &net.UnixAddr{Net: "unix", Name: filepath.Join(dir, "socket")}
}

func (p *Process) start() {
	p.t.Helper()
	log, err := os.Create(p.log)
	if err != nil {
		p.t.Fatal(err)
	}
	cmd, exited := exec.Command(p.argv[0], p.argv[1:]...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		_ = log.Close()
		close(exited)
	}()
	p.cmd, p.exited = cmd, exited
	p.t.Cleanup(p.Kill)
	Eventually(p.t, p.argv[0]+" to start", func() bool {
		if p.hasExited() {
			p.t.Fatalf("%q exited:\n%s", p.argv, p.Log())
		}
		return strings.Contains(p.Log(), p.ready)
	})
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Addr returns where the process listens.
func (p *Process) Addr() net.Addr { return p.addr }

// Dial implements [Server].
func (p *Process) Dial() *Client { return Dial(p.t, p.addr) }

// Restart implements [Server] with kill -9.
func (p *Process) Restart() {
	p.Kill()
	p.start()
}

// Kill is kill -9.
func (p *Process) Kill() { p.Stop(os.Kill) }

// Stop sends a signal and returns the exit status.
func (p *Process) Stop(signal os.Signal) int {
	_ = p.cmd.Process.Signal(signal) // it may have exited already
	return p.Wait()
}

// Wait returns the exit status, which is -1 after a fatal signal.
func (p *Process) Wait() int {
	Eventually(p.t, p.argv[0]+" to exit", p.hasExited)
	return p.cmd.ProcessState.ExitCode()
}

// Log returns what the process has printed since it last started.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		p.t.Fatal(err)
	}
	return string(text)
}
