package chunk

import "errors"

var errOnDisk = errors.New("the chunk is only on disk")

// IfResident loads the chunks that are in memory, and fails for the others. It
// never waits, and does not count as use.
type IfResident struct{}

// Load implements [Loader].
func (IfResident) Load(c *Chunk) ([]byte, error) {
	if r := c.memory.Load(); r != nil {
		return r.data, nil
	}
	return nil, errOnDisk
}
