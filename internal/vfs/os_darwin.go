package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// osFile keeps os.File's Sync, which on macOS is F_FULLFSYNC: a plain fsync
// would leave the data in the drive's cache.

func bypassCache(f *os.File) {
	_, _ = unix.FcntlInt(f.Fd(), unix.F_NOCACHE, 1) // a file system may decline
}
