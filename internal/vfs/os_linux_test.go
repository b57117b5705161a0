package vfs

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// mount mounts a file system that only this test's thread sees, and returns where.
func mount(t *testing.T, source, kind string, flags uintptr, options string) string {
	runtime.LockOSThread() // for good, so that the thread ends with the test
	dir := t.TempDir()
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	}
	if err == nil {
		err = unix.Mount(source, dir, kind, flags, options)
	}
	if err != nil {
		t.Skip("needs the right to mount:", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestFileSystemsWithoutDirectIOOrASize(t *testing.T) {
	for name, mounted := range map[string]func(*testing.T) string{
		"ramfs":           func(t *testing.T) string { return mount(t, "none", "ramfs", 0, "") },
		"unlimited tmpfs": func(t *testing.T) string { return mount(t, "none", "tmpfs", 0, "size=0") },
		"overlay on ramfs": func(t *testing.T) string {
			under := mount(t, "none", "ramfs", 0, "")
			check(t, os.Mkdir(under+"/l", 0o700), os.Mkdir(under+"/u", 0o700), os.Mkdir(under+"/w", 0o700))
			return mount(t, "none", "overlay", 0, "lowerdir="+under+"/l,upperdir="+under+"/u,workdir="+under+"/w")
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := mounted(t)
			if free, err := OS().FreeBytes(dir); free != unlimitedBytes {
				t.Errorf("FreeBytes = %d, %v", free, err)
			}
			writeAndRead(t, filepath.Join(dir, "x"), 0)
		})
	}
}

// A block that is one byte off is to this disk what any is to one with larger sectors.
func TestADiskThatWantsACoarserAlignment(t *testing.T) {
	writeAndRead(t, filepath.Join(t.TempDir(), "x"), 1)
}

func writeAndRead(t *testing.T, name string, off int64) {
	block, again := AlignedBuffer(BlockBytes), AlignedBuffer(BlockBytes)
	copy(block, "hello")
	f, err := OS().Open(name, Create|Direct)
	check(t, err)
	_, err = f.WriteAt(block, off)
	check(t, err, f.Sync(), f.Close())
	f, err = OS().Open(name, Read|Direct)
	check(t, err)
	_, err = f.ReadAt(again, off)
	if check(t, err, f.Close()); !bytes.Equal(again, block) {
		t.Errorf("read %.8q", again)
	}
}

func TestFreeSpaceIsCountedInFragments(t *testing.T) {
	virtiofs := unix.Statfs_t{Bsize: 1 << 20, Frsize: 4096, Blocks: 100, Bavail: 10}
	if got := freeBytes(&virtiofs); got != 40960 {
		t.Errorf("got %d", got)
	}
	bottomless := unix.Statfs_t{Frsize: 4096, Blocks: 1 << 62, Bavail: 1 << 62}
	if got := freeBytes(&bottomless); got != unlimitedBytes {
		t.Errorf("got %d", got)
	}
}

func TestALockShowsThroughAReadOnlyMount(t *testing.T) {
	dir := t.TempDir()
	view := mount(t, dir, "", unix.MS_BIND, "")
	check(t, unix.Mount("", view, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""))
	lock, err := OS().Lock(dir + "/lock")
	check(t, err)
	if _, err := OS().Lock(view + "/lock"); !errors.Is(err, ErrLocked) {
		t.Errorf("while it is held: %v", err)
	}
	check(t, lock.Close())
	if _, err := OS().Lock(view + "/lock"); !errors.Is(err, unix.EROFS) {
		t.Errorf("once it is free: %v", err)
	}
}

func TestALockEndsWhileTheProgramStartsOthers(t *testing.T) {
	name, done := filepath.Join(t.TempDir(), "lock"), make(chan struct{})
	var starter sync.WaitGroup
	defer starter.Wait()
	starter.Go(func() {
		defer close(done)
		for range 50 {
			if err := exec.Command("true").Run(); err != nil {
				t.Error(err)
			}
		}
	})
	for {
		select {
		case <-done:
			return
		default:
			lock, err := OS().Lock(name)
			check(t, err)
			check(t, lock.Close())
		}
	}
}
