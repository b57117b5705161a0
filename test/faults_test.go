package test

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/servertest"
)

// A deployment is one node, or three, on one wall clock.
type deployment struct {
	writer *member
	others members
	clock  *steppedClock
}

// onOneAndThree runs a test of a fault on a single node and on a cluster.
func onOneAndThree(t *testing.T, settings []string, test func(*testing.T, *deployment)) {
	t.Parallel()
	for name, count := range map[string]int{"one": 1, "three": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := newMembers(t, count)
			d := &deployment{writer: all[0], clock: &steppedClock{Clock: clock.System()}}
			for _, m := range all {
				options := servertest.Options{ListenAt: m.addr, Settings: settings}
				if count > 1 {
					options = m.options(all, append([]string{"raft-election-timeout", "1000"}, settings...)...)
				}
				options.Clock = d.clock
				m.node = servertest.Start(t, options)
			}
			if count > 1 {
				d.writer, d.others = all.settle()
			}
			test(t, d)
		})
	}
}

// crash cuts the writer's power, and connects to it again or to its successor.
func (d *deployment) crash() *servertest.Client {
	if len(d.others) == 0 {
		d.writer.node.Restart()
	} else {
		d.writer.node.Abort()
		d.writer, d.others = d.others.settle()
	}
	return d.writer.dial()
}

func TestAFailedSyncIsNeverAcknowledged(t *testing.T) {
	onOneAndThree(t, nil, func(t *testing.T, d *deployment) {
		c, node := d.writer.dial(), d.writer.node
		c.Must("SET", "acknowledged", "yes")
		for _, m := range append(d.others, d.writer) {
			m.await(`"yes"`, "GET", "acknowledged")
		}
		for _, m := range append(d.others, d.writer) {
			m.node.Disk.FailAt(2) // the record's write, then its sync
		}
		c.Send([]string{"SET", "doubtful", "yes"})
		wantClosed(t, c)
		if err := node.Err(); err == nil || !strings.Contains(err.Error(), "sync ") {
			t.Errorf("the node ended with %v", err)
		}
		node.Restart()
		for _, m := range d.others {
			m.node.Restart()
		}
		d.writer.await(`"yes"`, "GET", "acknowledged")
	})
}

func TestAScriptCutShortLeavesNothingAndOneThatFailsKeepsItsWrites(t *testing.T) {
	onOneAndThree(t, []string{"busy-reply-threshold", "1"}, func(_ *testing.T, d *deployment) {
		c := d.writer.dial()
		c.Want("-ERR …", "EVAL", "redis.call('RPUSH', 'log', 'failed') error('late')", "0")
		c.Send([]string{"MULTI"}, []string{"RPUSH", "log", "queued"}, []string{"EVAL", endlessWriter, "0"}, []string{"EXEC"})
		d.writer.await("-BUSY …", "PING")
		d.crash().Want(`["failed"]`, "LRANGE", "log", "0", "-1")
	})
}

const endlessWriter = "redis.call('RPUSH', 'log', 'endless') while true do end"

func TestAnEndlessScriptIsUndoneAndCostsNoElection(t *testing.T) {
	onOneAndThree(t, []string{"busy-reply-threshold", "1"}, func(t *testing.T, d *deployment) {
		runner := d.writer.dial()
		runner.Send([]string{"EVAL", endlessWriter, "0"})
		d.writer.await("-BUSY …", "PING")
		if len(d.others) > 0 {
			time.Sleep(2200 * time.Millisecond) // a follower that heard nothing would stand by now
		}
		d.writer.dial().Want("+OK", "SCRIPT", "KILL")
		wantNext(t, runner, "-ERR Script killed …")
		runner.Want(":1", "RPUSH", "log", "next") // a deposed leader would have closed it
		d.crash().Want(`["next"]`, "LRANGE", "log", "0", "-1")
	})
}

func TestASuccessorWhoseClockIsBehindUndoesNothing(t *testing.T) {
	onOneAndThree(t, nil, func(_ *testing.T, d *deployment) {
		c := d.writer.dial()
		c.Must("SET", "lock", "held", "EX", "60")
		d.clock.Advance(time.Hour)
		c.Want("$-1", "GET", "lock")
		first := c.Must("XADD", "s", "*", "f", "v").Text
		d.clock.Advance(-time.Hour)
		c = d.crash()
		c.Want("$-1", "GET", "lock")
		c.Want(`"`+strings.TrimSuffix(first, "0")+`1"`, "XADD", "s", "*", "f", "v")
	})
}

func TestASlowSubscriberHoldsUpNoCommit(t *testing.T) {
	onOneAndThree(t, []string{"client-output-buffer-limit", "pubsub 1mb 0 0"}, func(t *testing.T, d *deployment) {
		publisher, all := d.writer.dial(), append(d.others, d.writer)
		for _, m := range all {
			m.dial().Must("SUBSCRIBE", "news")
		}
		for _, m := range all {
			c := m.dial()
			servertest.Eventually(t, "the subscriber to be closed", func() bool {
				for range 10 {
					publisher.Must("PUBLISH", "news", strings.Repeat("m", 200_000))
				}
				return c.Info("stats", "client_output_buffer_limit_disconnections") == "1"
			})
		}
	})
}

func TestABlockedClientThatLeavesTakesNothing(t *testing.T) {
	onOneAndThree(t, nil, func(t *testing.T, d *deployment) {
		c := d.writer.dial()
		c.Must("XGROUP", "CREATE", "stream", "g", "0", "MKSTREAM")
		for _, wait := range []string{"BLPOP list 0", "BLMOVE list working LEFT LEFT 0", "BZPOPMIN zset 0", "XREADGROUP GROUP g w BLOCK 0 STREAMS stream >"} {
			leaver := d.writer.dial()
			leaver.Send(strings.Fields(wait))
			awaitInfo(t, c, "blocked_clients", "1")
			leaver.Close()
			awaitInfo(t, c, "blocked_clients", "0")
		}
		mustAll(c, "RPUSH list job", "ZADD zset 1 job", "XADD stream 1-0 f job")
		c = d.crash()
		c.Want(":2", "EXISTS", "list", "zset")
		c.Want(`[["stream", [["1-0", …`, "XREADGROUP", "GROUP", "g", "w", "STREAMS", "stream", ">")
	})
}

func TestARetryAfterALostReplyAddsNothing(t *testing.T) {
	onOneAndThree(t, nil, func(_ *testing.T, d *deployment) {
		add := strings.Fields("XADD jobs IDMP producer order-1 * f v")
		d.writer.dial().Send(add)
		d.writer.await(":1", "XLEN", "jobs")
		c := d.crash()
		id := c.Must(add...)
		c.Want(`[[`+id.String()+`, ["f", "v"]]]`, "XRANGE", "jobs", "-", "+")
	})
}

func TestAPausedWorkersJobGoesToAnother(t *testing.T) {
	onOneAndThree(t, nil, func(_ *testing.T, d *deployment) {
		mustAll(d.writer.dial(), "XGROUP CREATE jobs g 0 MKSTREAM", "XGROUP CONFIG jobs g REDELIVER 600000", "XADD jobs 1-0 f v",
			"XREADGROUP GROUP g paused STREAMS jobs >", "SET lock paused NX PX 600000")
		other, read := d.crash(), strings.Fields("XREADGROUP GROUP g other STREAMS jobs >")
		other.Want("*-1", read...)
		other.Want("$-1", "SET", "lock", "other", "NX")
		d.clock.Advance(11 * time.Minute)
		other.Want(`[["jobs", [["1-0", ["f", "v"]]]]]`, read...)
		other.Want("+OK", "SET", "lock", "other", "NX")

		// Both now hold the job. The first can finish it, but not release the other's lock.
		woken := d.writer.dial()
		woken.Want(":0", "DELEX", "lock", "IFEQ", "paused")
		woken.Want(":1", "XACK", "jobs", "g", "1-0")
		other.Want(":0", "XACK", "jobs", "g", "1-0")
	})
}
