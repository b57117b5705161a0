package persist

import (
	"errors"
	"io/fs"
	"sync"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// ballast is a file that only takes up space. Should another program fill the
// disk, dropping it leaves room to log pops and acknowledgements.
type ballast struct {
	fs   vfs.FS
	path string

	mu    sync.Mutex
	bytes int64
}

func (b *ballast) size() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes
}

// hold makes the file about this large, or does without if it cannot.
func (b *ballast) hold(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if max(bytes-b.bytes, b.bytes-bytes) <= b.bytes/4 {
		return
	}
	if b.bytes = bytes; bytes == 0 || b.fs.Reserve(b.path, bytes) != nil {
		b.bytes, _ = 0, b.remove()
	}
}

func (b *ballast) remove() error {
	if err := b.fs.Remove(b.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
