package servertest

import (
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/millrace-mq/millrace/internal/vfs"
)

// gatedDisk can keep a checkpoint waiting to open its file.
type gatedDisk struct {
	vfs.FS
	gate    sync.RWMutex
	closed  bool // whether the test holds gate
	waiting atomic.Int32
}

func (d *gatedDisk) Open(name string, mode vfs.Mode) (vfs.File, error) {
	if mode != vfs.Read && strings.Contains(filepath.Base(name), "checkpoint") {
		d.waiting.Add(1)
		d.gate.RLock()
		defer d.gate.RUnlock()
		d.waiting.Add(-1)
	}
	return d.FS.Open(name, mode)
}

func (d *gatedDisk) open() {
	if d.closed {
		d.closed = false
		d.gate.Unlock()
	}
}

// BeginCheckpoint starts a checkpoint, and stalls it between choosing its
// moment and saving the data, so that the next writes are sure to meet it.
func (n *Node) BeginCheckpoint(c *Client) {
	n.FinishCheckpoint(c)
	n.gated.gate.Lock()
	n.gated.closed = true
	c.Must("BGREWRITEAOF")
	Eventually(n.t, "the checkpoint to begin", func() bool { return n.gated.waiting.Load() > 0 || !c.checkpointing() })
}

// FinishCheckpoint returns once no checkpoint is running.
func (n *Node) FinishCheckpoint(c *Client) {
	n.gated.open()
	Eventually(n.t, "the checkpoint to end", func() bool { return !c.checkpointing() })
}

func (c *Client) checkpointing() bool {
	return strings.Contains(c.Do("INFO", "persistence").Text, "aof_rewrite_in_progress:1")
}
