package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

func TestDaemonizeReturnsOnceServingOrWithTheReason(t *testing.T) {
	t.Parallel()
	addr, flags := freePort(t)
	pidFile := filepath.Join(t.TempDir(), "pid")
	flags = append(flags, "--daemonize", "yes", "--dir", t.TempDir(), "--pidfile", pidFile)
	if out, err := exec.Command(binary(t), flags...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	c := servertest.Dial(t, addr)
	if pid, err := os.ReadFile(pidFile); strings.TrimSpace(string(pid)) != c.Info("server", "process_id") {
		t.Errorf("the pidfile holds %q (%v)", pid, err)
	}
	if out, err := exec.Command(binary(t), flags...).CombinedOutput(); err == nil || !strings.Contains(string(out), "port is in use") {
		t.Errorf("a second one gave %v: %s", err, out)
	}
	c.Do("SHUTDOWN")
	servertest.Eventually(t, "the pidfile goes", func() bool {
		_, err := os.Stat(pidFile)
		return err != nil
	})
}

func TestSIGTERMSavesWhenAskedTo(t *testing.T) {
	t.Parallel()
	addr, flags := freePort(t)
	p := servertest.StartProcess(t, addr, "ready", append([]string{binary(t), "--dir", t.TempDir(),
		"--appendonly", "no", "--save", "", "--shutdown-on-sigterm", "save"}, flags...)...)
	p.Dial().Must("SET", "k", "v")
	if status := p.Stop(syscall.SIGTERM); status != 0 {
		t.Errorf("exit status %d:\n%s", status, p.Log())
	}
	p.Restart()
	p.Dial().Want(`"v"`, "GET", "k")
}
