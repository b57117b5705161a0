package engine

import (
	"math"
	"time"
)

const (
	// Timers work in steps of timerKeys for up to timerSpell, and then leave the
	// executor to clients for as long, since its lock is not fair. So a million keys
	// that expire together pause nobody.
	timerKeys  = 128
	timerSpell = 400 * time.Microsecond
	// sweepInterval is how often clients are checked against their limits. It
	// also bounds how late a step of the wall clock can make a timer.
	sweepInterval = time.Second
)

// timers is the one timer that drives expiry, alarms and sweeps.
type timers struct {
	dueMs     int64 // the keyspace's time that it is set for
	nextSweep time.Duration
	restUntil time.Duration
	cancel    func() bool // nil unless it is set
	rates     rates
}

func (t *timers) stop() {
	if t.cancel != nil {
		t.cancel()
		t.cancel = nil
	}
}

// scheduleTimers makes sure that tick runs when there is next something to do.
func (e *Engine) scheduleTimers() {
	t, dueMs := &e.timers, e.tx.NextDueMs()
	if dueMs == 0 || e.still() {
		dueMs = math.MaxInt64
	}
	if t.cancel != nil && dueMs >= t.dueMs || e.Stopping() {
		return
	}
	t.stop()
	wait := t.nextSweep - e.elapsed
	if dueMs-e.nowMs() <= wait.Milliseconds() {
		wait = time.Duration(max(dueMs, e.nowMs()))*time.Millisecond - e.wallOffset - e.elapsed
	}
	wait = max(wait, t.restUntil-e.elapsed)
	t.dueMs, t.cancel = dueMs, e.Clock.AfterFunc(wait, e.tick)
}

func (e *Engine) tick() {
	e.enterIdle()
	defer e.leave()
	if e.timers.stop(); e.Stopping() {
		return
	}
	for dueMs := e.tx.NextDueMs(); dueMs != 0 && dueMs <= e.nowMs() && !e.still(); dueMs = e.tx.NextDueMs() {
		e.tx.RunTimers(timerKeys)
		e.commit()
		if now := e.Clock.Elapsed(); now-e.elapsed >= timerSpell {
			e.timers.restUntil = now + timerSpell
			e.noteLatency("expire-cycle", now-e.elapsed)
			e.elapsed = now
			break
		}
	}
	if e.elapsed >= e.timers.nextSweep {
		e.timers.nextSweep, e.measureAt = e.elapsed+sweepInterval, 0
		e.timers.rates.sample(e.Counters.Processed, e.elapsed)
		e.Counters.PeakBytes = max(e.Counters.PeakBytes, e.tx.Bytes())
		if e.sweepClients(); e.EachSecond != nil {
			e.EachSecond()
		}
	}
}

// rates turns the count of commands into a rate.
type rates struct {
	processed int64
	at        time.Duration
	perSecond int64
}

func (r *rates) sample(processed int64, now time.Duration) {
	if now > r.at {
		r.perSecond = max(0, int64(float64(processed-r.processed)/(now-r.at).Seconds()))
	}
	r.processed, r.at = processed, now
}
