package engine

import (
	"bytes"

	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

const (
	// turnRequests bounds how many held requests a client runs before others get a turn.
	turnRequests = 1024
	longPipeline = 8
)

// Serve runs requests, which took up inputBytes, for c. If c cannot run them
// yet it keeps copies, so the caller can go on reading and notice a hang-up.
// othersWait says that more clients wait for the caller alone. Serve is called from
// outside the executor, and reports whether c is still open.
func (e *Engine) Serve(c *Client, requests *resp.Requests, inputBytes int, othersWait bool) bool {
	if e.gate.admit() != nil {
		return false
	}
	e.enter()
	defer func() {
		// Sending a pipeline's replies takes about as long as running it, so that is
		// done meanwhile. But they must not queue behind its own messages to others.
		if othersWait && requests.Len() >= longPipeline && len(e.touched) == 1 {
			e.leaveSending(nil)
		} else {
			e.leaveSending(c)
		}
	}()
	c.active = e.elapsed
	c.bytesIn += int64(inputBytes)
	e.Counters.InputBytes += int64(inputBytes)

	if e.untilWeighing.Load() < 0 {
		e.weighClients()
	}

	next := 0
	e.warm(c, requests)
	if c.held.Len() == 0 {
		c.refusal = nil
		next = e.run(c, requests, 0, requests.Len())
	}
	for ; next < requests.Len() && c.state != closed; next++ {
		c.held.AppendCopy(requests.At(next))
	}
	if c.inputBytes() > c.inputLimit(e.tx.Config) && c.state != closed {
		setting := "client-query-buffer-limit"
		if c.restricted.Load() {
			setting = "login-query-buffer-limit"
		}
		e.cutOff(c, setting, &e.Counters.InputCutoffs)
	}
	return c.state != closed
}

// Flush commits what Serve has run. A transport calls it before it waits for
// more input. With here set it may commit on the calling goroutine, which is
// quickest if that has nothing else to do; but never waits there for other nodes.
func (e *Engine) Flush(here bool) { e.gate.flush(here && e.member.Cluster == nil) }

// run runs requests[from:to] for as long as c can, and returns the first that
// is still to be run.
func (e *Engine) run(c *Client, requests *resp.Requests, from, to int) int {
	for ; from < to && c.state == running; from++ {
		args := requests.At(from)
		e.repeats = from+1 < to && bytes.Equal(args[0], requests.At(from + 1)[0])
		if !e.dispatch(c, args) {
			break
		}
		if len(e.blocking.ready) > 0 && e.busy == nil {
			e.repeats = false
			e.serveBlocked()
		}
	}
	e.repeats, e.sharing = false, 0
	return from
}

// resume lets c go on with its held requests at the end of this turn.
func (e *Engine) resume(c *Client) {
	if c.state != closed {
		c.state, e.resumed = running, append(e.resumed, c)
	}
}

func (e *Engine) runResumed() {
	e.serveBlocked()
	for i := 0; i < len(e.resumed); i++ { //nolint:intrange // It grows meanwhile.
		c := e.resumed[i]
		if c.out.isShut() {
			e.Close(c)
		}
		c.heldAt = e.run(c, &c.held, c.heldAt, min(c.held.Len(), c.heldAt+turnRequests))
		c.dropDone()
		switch {
		case c.state == running && c.held.Len() > 0:
			e.stall(c)
		case c.hungUp && !c.owed():
			e.Close(c)
		}
		e.serveBlocked()
	}
	clear(e.resumed)
	e.resumed = e.resumed[:0]
}

// stall stops c until its output has left. Its input is still read, or a client
// that sends a whole pipeline before it reads would wait for ever.
func (e *Engine) stall(c *Client) {
	c.state = stalled
	e.writer(c) // so that the turn's end reaches its outbox
}

func (e *Engine) unstall(c *Client) {
	e.enterIdle()
	defer e.leave()
	c.awaitsDrain = false
	e.resume(c)
}

// dropDone frees the held requests that have run.
func (c *Client) dropDone() {
	const worthCopying = 64
	switch left := c.held.Len() - c.heldAt; {
	case left == 0:
		c.held.Reset()
		c.heldAt = 0
	case c.heldAt > max(left, worthCopying):
		var rest resp.Requests
		for i := c.heldAt; i < c.held.Len(); i++ {
			rest.AppendCopy(c.held.At(i))
		}
		c.held, c.heldAt = rest, 0
	}
}

// Offload is the error that a handler returns to finish its command outside the
// executor, while its client waits. It may do so only if Mode.CanWait is set.
// What the function passes to send goes to the client as it is, and send waits
// for the client to read. A returned error is the reply.
type Offload func(send func(encoded []byte) error) error

func (Offload) Error() string { return "engine: the command goes on outside the executor" }

func (e *Engine) offload(c *Client, work Offload) {
	c.state = parked
	muted := c.muted()
	go func() {
		err := work(func(encoded []byte) error {
			if muted {
				return nil
			}
			return e.stream(c, encoded)
		})
		e.enterIdle()
		defer e.leave()
		if err != nil && !muted {
			e.writer(c).Error(err)
		}
		e.resume(c)
	}()
}

func (e *Engine) stream(c *Client, encoded []byte) error {
	e.enterIdle()
	e.writer(c).Raw(encoded)
	gone := c.state == closed
	e.leave()
	if gone {
		return errStopped
	}
	if c.out.unsent.Load() > pooledBytes {
		drained := make(chan struct{})
		c.out.whenDrained(func() { close(drained) })
		<-drained
	}
	return nil
}

// park runs load outside the executor, and then c's command again.
func (e *Engine) park(c *Client, load keyspace.Parked) {
	c.state = parked
	go func() {
		err := load()
		e.enterIdle()
		defer e.leave()
		if err != nil && c.state == parked {
			e.endWait(c, func(w *resp.Writer) { w.Error(err) })
		} else {
			e.resume(c)
		}
	}()
}
