package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// osFile keeps os.File's Sync, which on macOS is F_FULLFSYNC: a plain fsync
// would leave the data in the drive's cache.

func bypassCache(f osFile) File {
	_, _ = unix.FcntlInt(f.Fd(), unix.F_NOCACHE, 1) // a file system may decline
	return f
}

func countedBytes(st *unix.Statfs_t) uint64 { return uint64(st.Bsize) }

func allocate(f *os.File, bytes int64) error {
	request := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: bytes}
	if err := unix.FcntlFstore(f.Fd(), unix.F_PREALLOCATE, &request); err != nil {
		return err
	}
	return f.Truncate(bytes) // or closing would give the space back
}
