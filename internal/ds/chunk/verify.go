package chunk

import (
	"errors"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// Verify is [Cache.Restored] for a folder that may be damaged. It reads each
// restored chunk that is not in lost, adds those that fail, and reports why.
func (k *Cache) Verify(named []File, lost map[*Chunk]bool, report func(error)) {
	k.restored = nil
	for _, entry := range named {
		k.file(entry.Number)
	}
	k.Published(named)
	for _, f := range k.inOrder() {
		f.sortSlots()
		errFile := k.checkFile(f.File)
		if errFile != nil {
			report(errFile)
		}
		cut, _ := errors.AsType[*vfs.DamageError](errFile)
		for _, s := range f.slots {
			if _, end := s.span(s); lost[s.chunk] || cut != nil && end > cut.Offset {
				lost[s.chunk] = true
			} else if _, err := k.Load(s.chunk); err != nil {
				lost[s.chunk] = true
				report(err)
			}
		}
	}
}

// Abandoned reports whether c lies in a file that the checkpoint does not name.
// Only a value whose later changes have been lost still has such a chunk.
func (c *Chunk) Abandoned() bool {
	s := c.slot.Load()
	return s != nil && !s.file.named
}
