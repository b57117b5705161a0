package test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestCheckCommand(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	want := func(wantStatus int, args []string, words ...string) {
		t.Helper()
		out, status := runBinary(t, args...)
		if wantWords(t, out, words...); status != wantStatus {
			t.Errorf("%q exited with %d after:\n%s", args, status, out)
		}
	}
	want(0, []string{"check", "--help"}, "Examples", "--repair")
	want(1, []string{"check"}, "usage: millrace check")
	want(1, []string{"check", dir}, dir)
	want(1, []string{"check", t.TempDir()}, "holds no data")

	server := startBinary(t, dir, "--databases", "32", "--log-prepare-bytes", "0")
	c := server.Dial()
	c.Must("SELECT", "20")
	c.Must("SET", "k", "v")
	want(1, []string{"check", dir}, "stop the server first")
	c.Close()
	server.Stop(syscall.SIGTERM)
	want(0, []string{"check", dir}, "is sound, and holds 1 key")

	manifest := filepath.Join(dir, "manifest")
	if err := os.Truncate(manifest, 60); err != nil {
		t.Fatal(err)
	}
	_, where := freePort(t)
	want(1, append(where, "--dir", dir), manifest, "run millrace check "+dir)
	want(1, []string{"check", dir}, manifest, "millrace check --repair "+dir)
	want(1, []string{"check", "--repair", dir, filepath.Join(dir, "new")}, "is inside")
	want(0, []string{"check", dir, "--repair"}, "Nothing is lost", dir+"-repaired")
	want(1, []string{"check", "--repair", dir, dir + "-repaired"}, "is not empty")

	c = startBinary(t, dir+"-repaired", "--databases", "32").Dial()
	c.Must("SELECT", "20")
	c.Want(`"v"`, "GET", "k")
}
