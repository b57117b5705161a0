package clock

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Fake is a clock that moves only when told to.
type Fake struct {
	mu      sync.Mutex
	origin  time.Time
	elapsed time.Duration
	timers  []*fakeTimer
}

type fakeTimer struct {
	due time.Duration
	f   func()
}

// NewFake returns a clock that stands at start.
func NewFake(start time.Time) *Fake { return &Fake{origin: start} }

// Now implements [Clock].
func (c *Fake) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.origin.Add(c.elapsed)
}

// Elapsed implements [Clock].
func (c *Fake) Elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.elapsed
}

// AfterFunc implements [Clock]. Advance calls f.
func (c *Fake) AfterFunc(d time.Duration, f func()) func() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := &fakeTimer{due: c.elapsed + max(d, 0), f: f}
	c.timers = append(c.timers, t)
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.remove(t)
	}
}

func (c *Fake) remove(t *fakeTimer) bool {
	i := slices.Index(c.timers, t)
	if i >= 0 {
		c.timers = slices.Delete(c.timers, i, i+1)
	}
	return i >= 0
}

// Advance moves time on by d. It runs the timers that fall due, each at its
// own moment, before it returns.
func (c *Fake) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	end := c.elapsed + d
	for len(c.timers) > 0 {
		t := slices.MinFunc(c.timers, func(a, b *fakeTimer) int { return cmp.Compare(a.due, b.due) })
		if t.due > end {
			break
		}
		c.remove(t)
		c.elapsed = max(c.elapsed, t.due)
		c.mu.Unlock()
		t.f()
		c.mu.Lock()
	}
	c.elapsed = max(c.elapsed, end)
}

// Step moves the wall clock alone, forwards or back, as an operator or NTP would.
func (c *Fake) Step(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.origin = c.origin.Add(d)
}
