package persist

import "sync"

// pace keeps writers from outrunning a checkpoint: while one runs, the log may
// grow only in step with its progress.
type pace struct {
	mu       sync.Mutex
	eased    sync.Cond
	active   bool
	logBytes int64 // the most that is allowed so far
}

func (p *pace) begin(logBytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active, p.logBytes = true, logBytes
}

func (p *pace) allow(moreBytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.logBytes += moreBytes
	p.eased.Signal()
}

func (p *pace) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active = false
	p.eased.Signal()
}

func (p *pace) wait(logBytes func() int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.active && logBytes() > p.logBytes {
		p.eased.Wait()
	}
}
