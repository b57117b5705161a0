// Package vfs is the disk as the rest of the server sees it, so that tests
// can swap in one that loses power.
//
// Nothing is durable until it is synced: a file's contents by File.Sync, and
// its name by FS.SyncDir. Until then, changes may reach the disk in any order
// or not at all, and only a single sector is written atomically.
package vfs

import (
	"errors"
	"io"
	"unsafe"
)

const (
	// SectorBytes is the most that a disk writes atomically.
	SectorBytes = 512
	// BlockBytes is the alignment that Direct files need.
	BlockBytes = 4096
)

// ErrLocked is returned by FS.Lock when another process holds the lock.
var ErrLocked = errors.New("locked by another process")

// Mode says how to open a file. Modes combine with |.
type Mode uint8

const (
	// Read opens an existing file for reading only.
	Read Mode = 0
	// Write opens an existing file for reading and writing.
	Write Mode = 1 << iota
	// Create is Write on a new or emptied file.
	Create
	// Direct bypasses the page cache where the file system allows it. Offsets
	// and lengths must be multiples of BlockBytes, in an AlignedBuffer.
	Direct
)

// FS is a file system. It is safe for concurrent use, and its errors name
// their file.
type FS interface {
	Open(name string, mode Mode) (File, error)
	Remove(name string) error
	// Rename atomically replaces to with from, in the same folder.
	Rename(from, to string) error
	// List returns the sorted names of the entries of dir.
	List(dir string) ([]string, error)
	// MkdirAll durably creates dir and any missing parents.
	MkdirAll(dir string) error
	// SyncDir makes the creations, renames and removals in dir durable.
	SyncDir(dir string) error
	// Lock creates name and locks it until Close or the end of the process.
	Lock(name string) (io.Closer, error)
	// Reserve creates name as a file of no use that occupies this many bytes,
	// without writing them.
	Reserve(name string, bytes int64) error
	// FreeBytes returns how much more can be written under dir.
	FreeBytes(dir string) (int64, error)
}

// File is an open file. It stays readable after it is removed.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	// Truncate sets the size. Growing leaves a hole, which reads as zeros and
	// takes no space.
	Truncate(size int64) error
	// Sync makes the contents and size durable. After a failure the unsynced
	// writes may be lost even if a later Sync succeeds.
	Sync() error
}

// AlignedBuffer returns n zero bytes that start on a block boundary.
func AlignedBuffer(n int) []byte {
	b := make([]byte, n+BlockBytes)
	// The address is only inspected; Go has no other way to align memory.
	skip := int(-uintptr(unsafe.Pointer(&b[0])) % BlockBytes)
	return b[skip : skip+n : skip+n]
}
