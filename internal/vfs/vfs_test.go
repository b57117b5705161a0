package vfs_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRealAndFakeDisksAgree(t *testing.T) {
	for name, disk := range map[string]vfs.FS{"os": vfs.OS(), "memfs": memfs.New(1)} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "a", "b")
			must(t, disk.MkdirAll(dir))
			f, err := disk.Open(dir+"/x", vfs.Create|vfs.Direct)
			must(t, err)
			block := vfs.AlignedBuffer(vfs.BlockBytes)
			copy(block, "hello")
			_, err = f.WriteAt(block, vfs.BlockBytes)
			must(t, errors.Join(err, f.Truncate(vfs.BlockBytes+4), f.Sync(), f.Close()))
			must(t, errors.Join(disk.Rename(dir+"/x", dir+"/y"), disk.SyncDir(dir)))

			got, err := vfs.ReadFile(disk, dir+"/y")
			if want := append(make([]byte, vfs.BlockBytes), "hell"...); err != nil || !bytes.Equal(got, want) {
				t.Errorf("read %d bytes, %v", len(got), err)
			}
			if names, err := disk.List(dir); err != nil || !slices.Equal(names, []string{"y"}) {
				t.Errorf("List = %q, %v", names, err)
			}
			if err := disk.Remove(dir + "/x"); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("Remove of a missing file = %v", err)
			}
			if free, err := disk.FreeBytes(dir); err != nil || free <= 0 {
				t.Errorf("FreeBytes = %d, %v", free, err)
			}
			for range 2 {
				lock, err := disk.Lock(dir + "/lock")
				must(t, err)
				if _, err := disk.Lock(dir + "/lock"); !errors.Is(err, vfs.ErrLocked) {
					t.Errorf("second Lock = %v", err)
				}
				must(t, lock.Close())
			}
		})
	}
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	must(t, errors.Join(vfs.OS().MkdirAll(dir), vfs.WriteFile(vfs.OS(), dir+"/x", nil)))
	for name, want := range map[string]fs.FileMode{dir: 0o700, dir + "/x": 0o600} {
		info, err := os.Stat(name)
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", name, got, want)
		}
	}
}
