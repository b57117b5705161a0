// Package clock lets tests own time.
package clock

import "time"

// Clock tells the time and runs timers. Durations are monotonic: setting the
// wall clock moves Now, but neither Elapsed nor a timer.
type Clock interface {
	Now() time.Time
	// Elapsed is the time since some fixed moment. It is cheaper than Now.
	Elapsed() time.Duration
	// AfterFunc calls f once d has passed, unless stop is called first.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

// System returns the machine's clock.
func System() Clock { return &system{start: time.Now()} }

type system struct{ start time.Time }

func (*system) Now() time.Time           { return time.Now() }
func (s *system) Elapsed() time.Duration { return time.Since(s.start) }

func (*system) AfterFunc(d time.Duration, f func()) func() bool {
	return time.AfterFunc(d, f).Stop
}
