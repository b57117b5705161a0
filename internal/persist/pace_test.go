package persist

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestWritersAdvanceInStepWithACheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pace
		p.eased.L = &p.mu
		p.begin(3)
		var logBytes atomic.Int64
		go func() {
			for range 100 {
				p.wait(logBytes.Load)
				logBytes.Add(1)
			}
		}()
		for _, step := range []struct {
			do   func()
			want int64
		}{{func() {}, 4}, {func() { p.allow(10) }, 14}, {p.end, 100}} {
			step.do()
			if synctest.Wait(); logBytes.Load() != step.want {
				t.Errorf("the log has %d bytes, want %d", logBytes.Load(), step.want)
			}
		}
	})
}
