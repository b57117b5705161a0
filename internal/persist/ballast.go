package persist

import (
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// ballast is a file that only takes up space. Should another program fill the
// disk, dropping it leaves room to log pops and acknowledgements.
type ballast struct {
	fs   vfs.FS
	path string

	mu    sync.Mutex // serialises changes
	bytes atomic.Int64
}

// hold makes the file about this large, or does without if it cannot.
func (b *ballast) hold(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if held := b.bytes.Load(); max(bytes-held, held-bytes) <= held/4 {
		return
	}
	if bytes == 0 || b.fs.Reserve(b.path, bytes) != nil {
		bytes, _ = 0, b.remove()
	}
	b.bytes.Store(bytes)
}

func (b *ballast) remove() error {
	if err := b.fs.Remove(b.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
