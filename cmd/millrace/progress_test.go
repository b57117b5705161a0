package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/vfs"
)

func TestProgressFollowsAFileUntilItIsStopped(t *testing.T) {
	path := filepath.Join(t.TempDir(), "dump.rdb")
	if err := os.WriteFile(path, make([]byte, 1000), 0o600); err != nil {
		t.Fatal(err)
	}
	var screen strings.Builder
	bar := &progress{out: &screen, nextAt: time.Now()}
	f, err := bar.loading().Open(path, vfs.Read)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	if _, err := f.ReadAt(make([]byte, 100), 300); err != nil || !strings.Contains(screen.String(), "loading dump.rdb  40%") {
		t.Errorf("the bar is %q (%v)", screen.String(), err)
	}
	bar.stop()
	screen.Reset()
	if _, err := f.ReadAt(make([]byte, 100), 400); err != nil || screen.Len() > 0 {
		t.Errorf("after the stop came %q (%v)", screen.String(), err)
	}
}
