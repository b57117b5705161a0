package test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestExportCommand(t *testing.T) {
	t.Parallel()
	dir, back := t.TempDir(), filepath.Join(t.TempDir(), "back")
	server := startBinary(t, dir, "--databases", "32")
	c := server.Dial()
	c.Must("SELECT", "20")
	c.Must("XSCHEDULE", "jobs", "DELAY", "1000000", "later", "f", "v")
	export := func(wantStatus int, want string, args ...string) {
		t.Helper()
		if out, status := runBinary(t, append([]string{"export"}, args...)...); status != wantStatus || !strings.Contains(out, want) {
			t.Errorf("export %q: status %d, %q; want %d, %q", args, status, out, wantStatus, want)
		}
	}
	export(1, "usage: millrace export", dir)
	export(1, "stop the server first", dir, back)
	c.Close()
	server.Stop(syscall.SIGTERM)
	export(1, "raise the setting databases", dir, back)
	export(0, "Redis will drop:\n  stream \"jobs\" in database 20: scheduled entries (1", dir, back, "--databases", "32")

	c = startBinary(t, back, "--databases", "32").Dial()
	c.Must("SELECT", "20")
	c.Want(`:1`, "XUNSCHEDULE", "jobs", "later")
}
