package memfs

import (
	"bytes"
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/millrace-mq/millrace/internal/vfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dirty returns a disk whose file holds two synced sectors of "o", under two
// unsynced ones of "n".
func dirty(t *testing.T, seed uint64) (*FS, vfs.File) {
	disk := New(seed)
	must(t, errors.Join(vfs.WriteFile(disk, "f", bytes.Repeat([]byte("o"), 1024)), disk.SyncDir(".")))
	f, err := disk.Open("f", vfs.Write)
	must(t, err)
	_, err = f.WriteAt(bytes.Repeat([]byte("n"), 1024), 0)
	must(t, err)
	return disk, f
}

func sectors(t *testing.T, disk *FS) string {
	data, err := vfs.ReadFile(disk, "f")
	must(t, err)
	return string([]byte{data[0], data[511], data[512], data[1023]})
}

func TestPowerLossTearsAndReorders(t *testing.T) {
	contents, folders := map[string]bool{}, map[string]bool{}
	for seed := range uint64(100) {
		disk, _ := dirty(t, seed)
		must(t, errors.Join(vfs.WriteFile(disk, "a", nil), vfs.WriteFile(disk, "b", nil)))
		disk = disk.PowerLoss()
		names, err := disk.List(".")
		must(t, err)
		contents[sectors(t, disk)], folders[fmt.Sprint(names)] = true, true
	}
	want := "map[nnnn:true nnoo:true oonn:true oooo:true] map[[a b f]:true [a f]:true [b f]:true [f]:true]"
	if got := fmt.Sprint(contents, folders); got != want {
		t.Errorf("outcomes = %s", got)
	}
}

func TestKillKeepsTheCacheAndFreesTheLock(t *testing.T) {
	old, f := dirty(t, 1)
	_, err := old.Lock("lock")
	must(t, err)
	disk := old.Kill()
	if !errors.Is(f.Sync(), ErrDead) || !errors.Is(old.Remove("f"), ErrDead) {
		t.Error("the killed process can still use the disk")
	}
	if _, err := disk.Lock("lock"); err != nil || sectors(t, disk) != "nnnn" {
		t.Errorf("Lock = %v, contents %s", err, sectors(t, disk))
	}
}

func TestRetriedSyncDoesNotSaveTheData(t *testing.T) {
	for seed := range uint64(20) {
		disk, f := dirty(t, seed)
		disk.FailAt(1)
		if !errors.Is(f.Sync(), syscall.EIO) || f.Sync() != nil || sectors(t, disk) != "nnnn" {
			t.Fatal("want one failure, hidden by the cache")
		}
		if sectors(t, disk.PowerLoss()) != "nnnn" {
			return
		}
	}
	t.Error("no seed lost data")
}

func TestFullDiskAllowsOnlyOverwrites(t *testing.T) {
	disk, f := dirty(t, 1)
	disk.SetCapacity(disk.UsedBytes())
	if n, err := f.WriteAt(make([]byte, 5000), 0); n != vfs.BlockBytes || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("WriteAt = %d, %v", n, err)
	}
}
