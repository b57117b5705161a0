package millracetest

import (
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
)

// stridingClock crosses any span in a bounded number of steps. The server wakes
// every second, so passing each moment of a month would take a minute.
type stridingClock struct {
	*clock.Fake
	crossing atomic.Pointer[span] // nil unless a long Advance is under way
}

type span struct{ stride, end time.Duration }

func (c *stridingClock) Advance(d time.Duration) {
	const mostSteps = 3600
	if stride := d / mostSteps; stride > time.Second {
		c.crossing.Store(&span{stride, c.Elapsed() + d})
		defer c.crossing.Store(nil)
	}
	c.Fake.Advance(d)
}

func (c *stridingClock) AfterFunc(d time.Duration, f func()) func() bool {
	if s := c.crossing.Load(); s != nil && d > 0 {
		d = max(d, min(s.stride, s.end-c.Elapsed()))
	}
	return c.Fake.AfterFunc(d, f)
}
