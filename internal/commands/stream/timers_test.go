package stream_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/servertest"
)

// queue is a server on a fake clock, with the stream jobs and its group g.
type queue struct {
	*testing.T
	node  *servertest.Node
	clock *clock.Fake
	*servertest.Client
}

func startQueue(t *testing.T, entries int, setup ...string) *queue {
	t.Parallel()
	q := &queue{T: t, clock: servertest.NewClock()}
	q.node = servertest.Start(t, servertest.Options{Clock: q.clock, Settings: servertest.TinyChunks()})
	q.Client = q.node.Dial()
	q.do("XGROUP CREATE jobs g 0 MKSTREAM")
	for i := 1; i <= entries; i++ {
		q.do(fmt.Sprint("XADD jobs ", i, " n ", i))
	}
	for _, line := range setup {
		q.do(line)
	}
	return q
}

func (q *queue) do(line string) servertest.Reply {
	q.Helper()
	return q.Must(strings.Fields(line)...)
}

func (q *queue) want(reply, line string) {
	q.Helper()
	q.Want(reply, strings.Fields(line)...)
}

func (q *queue) pass(ms int) { q.clock.Advance(time.Duration(ms) * time.Millisecond) }

func (q *queue) restart() {
	q.node.Restart()
	q.Client = q.node.Dial()
}

func (q *queue) checkpoint() {
	q.node.BeginCheckpoint(q.Client)
	q.node.FinishCheckpoint(q.Client)
}

// idsOf lists the IDs in a reply to a read of one stream.
func idsOf(r servertest.Reply) (ids []string) {
	if len(r.Elems) > 0 {
		for _, e := range r.Elems[0].Elems[1].Elems {
			ids = append(ids, e.Elems[0].Text)
		}
	}
	return ids
}

func (q *queue) wantIDs(want string, r servertest.Reply) {
	q.Helper()
	if got := strings.Join(idsOf(r), " "); got != want || r.Failed() {
		q.Fatalf("read %s, want the IDs %q", r, want)
	}
}

func (q *queue) wantRead(ids string) {
	q.Helper()
	q.wantIDs(ids, q.do("XREADGROUP GROUP g c STREAMS jobs >"))
}

// block starts a read that has to wait.
func (q *queue) block(consumer string) *servertest.Client {
	blocked := func() string { return q.Info("clients", "blocked_clients") }
	before, c := blocked(), q.node.Dial()
	c.Send(strings.Fields("XREADGROUP GROUP g " + consumer + " BLOCK 0 STREAMS jobs >"))
	servertest.Eventually(q.T, "the reader blocks", func() bool { return blocked() != before })
	return c
}

func TestRedeliveryComesFirstAndOnTime(t *testing.T) {
	q := startQueue(t, 2, "XGROUP CONFIG jobs g REDELIVER 100")
	q.wantRead("1-0 2-0")
	q.pass(60)
	q.do("XCLAIM jobs g c 0 2 JUSTID")
	q.pass(39)
	q.wantRead("")
	q.restart()
	q.pass(1)
	q.do("XADD jobs 3 n 3")
	q.wantRead("1-0 3-0")
	q.want(`[["1-0", "c", :0, :2], ["2-0", "c", :40, :1], ["3-0", "c", :0, :1]]`, "XPENDING jobs g - + 9")
}

func TestClaimPassesOverDeletedEntriesUnlessTheyComeBack(t *testing.T) {
	const claim = "XREADGROUP GROUP g c CLAIM 0 STREAMS jobs >"
	q := startQueue(t, 4, "XREADGROUP GROUP g c STREAMS jobs >", "XDEL jobs 2")
	q.wantIDs("1-0 3-0 4-0", q.do(claim))
	q.Do("EVAL", "#!lua flags=atomic\nredis.call('xdel', 'jobs', 3) "+
		"redis.call('xreadgroup', 'group', 'g', 'c', 'claim', 0, 'streams', 'jobs', '>') error('undo')", "0")
	q.wantIDs("1-0 3-0 4-0", q.do(claim))
	q.do("XDEL jobs 3 4")
	q.wantIDs("1-0", q.do(claim))
	q.do("XSETID jobs 4 MAXDELETEDID 0-1")
	q.do("XSETID jobs 1")
	q.do("XADD jobs 2 n again")
	q.wantIDs("1-0 2-0", q.do(claim))
}

func TestRedriveGoesOnInASharedStream(t *testing.T) {
	q := startQueue(t, 3, "XGROUP CREATE jobs other 0")
	for _, group := range []string{"other", "g"} {
		q.do("XGROUP CONFIG jobs " + group + " REDELIVER 10 MAXDELIVERIES 1 DEADLETTER dead")
		q.do("XREADGROUP GROUP " + group + " c STREAMS jobs >")
		q.pass(20)
	}
	q.do("XCLAIM jobs g c 0 1 FORCE RETRYCOUNT 0 JUSTID") // so its letter has to wait
	q.want(":1", "XGROUP REDRIVE jobs g COUNT 1")
	q.Do("EVAL", "#!lua flags=atomic\nredis.call('xack', 'jobs', 'g', 1) redis.call('xgroup', 'redrive', 'jobs', 'g') error('undo')", "0")
	q.want(":1", "XGROUP REDRIVE jobs g")
	q.do("XACK jobs g 1")
	q.want(":1", "XGROUP REDRIVE jobs g")
	q.want(":3", "XGROUP REDRIVE jobs other")
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	q := startQueue(t, 1, "XGROUP CONFIG jobs g REDELIVER 100 BACKOFF 500")
	for _, waitMs := range []int{100, 200, 400, 500, 500} {
		q.wantRead("1-0")
		q.pass(waitMs - 1)
		q.wantRead("")
		q.pass(1)
	}
}

func TestRedeliveryWakesReadersInTurn(t *testing.T) {
	q := startQueue(t, 0, "XGROUP CONFIG jobs g REDELIVER 100")
	first, second, third := q.block("first"), q.block("second"), q.block("third")
	q.do("XADD jobs 1 n 1")
	q.wantIDs("1-0", first.Read())
	q.pass(100)
	q.wantIDs("1-0", second.Read())
	q.do("XNACK jobs g FAIL IDS 1 1")
	q.wantIDs("1-0", third.Read())
}

func TestPolicyAppliesToWhatIsAlreadyPending(t *testing.T) {
	q := startQueue(t, 1)
	q.wantRead("1-0")
	q.pass(500)
	reader := q.block("late")
	q.do("XGROUP CONFIG jobs g REDELIVER 100")
	q.wantIDs("1-0", reader.Read())
}

func TestFatalAndLostEntriesAreNotRedelivered(t *testing.T) {
	q := startQueue(t, 3, "XGROUP CONFIG jobs g REDELIVER 100")
	q.wantRead("1-0 2-0 3-0")
	q.do("XNACK jobs g FATAL IDS 1 1 RETRYCOUNT 1")
	q.do("XDEL jobs 2")
	q.pass(100)
	q.wantIDs("3-0", q.do("XREADGROUP GROUP g c NOACK STREAMS jobs >"))
	q.want(`[["1-0", "", :-1, :1]]`, "XPENDING jobs g - + 9")
	if lost, again := q.Info("stats", "stream_lost_entries"), q.Info("stats", "stream_redelivered"); lost != "1" || again != "1" {
		t.Errorf("counted %s lost and %s redelivered, want one of each", lost, again)
	}
}

func TestDeadLettersNeedNoReader(t *testing.T) {
	q := startQueue(t, 3, "XGROUP CONFIG jobs g REDELIVER 100 MAXDELIVERIES 1 DEADLETTER dead", "SET dead text")
	q.wantRead("1-0 2-0 3-0")
	q.do("XDEL jobs 3")
	q.pass(100)
	q.wantRead("")
	q.want(`[:3, …]`, "XPENDING jobs g")
	q.do("DEL dead")
	q.restart()
	q.pass(1000)
	q.want(`[:0, …]`, "XPENDING jobs g")
	q.want(`[["…", ["n", "1", "_stream", "jobs", "_group", "g", "_id", "1-0", "_deliveries", "1"]], ["…", ["n", "2", …]]]`, "XRANGE dead - +")
}

func TestRedriveKeepsBodiesForOneGroup(t *testing.T) {
	const policy = " REDELIVER 100 MAXDELIVERIES 5 DEADLETTER dead"
	q := startQueue(t, 2, "XGROUP CREATE jobs h 0", "XGROUP CONFIG jobs g"+policy, "XGROUP CONFIG jobs h"+policy)
	for _, group := range []string{"h", "g"} {
		q.do("XREADGROUP GROUP " + group + " c STREAMS jobs >")
		q.do("XNACK jobs " + group + " FATAL IDS 2 1 2")
	}
	q.want(`:1`, "XGROUP REDRIVE jobs g COUNT 1")
	q.do("XTRIM jobs MAXLEN 0 DELREF")
	q.want(`:3`, "XLEN dead")
	q.checkpoint()
	q.restart()
	q.want(`[["1-0", "", :-1, :0]]`, "XPENDING jobs g - + 9")
	for _, id := range []string{">", "0"} {
		q.want(`[["jobs", [["1-0", ["n", "1"]]]]]`, "XREADGROUP GROUP g c STREAMS jobs "+id)
	}
	q.want(`*-1`, "XREADGROUP GROUP h c STREAMS jobs >")
}

func TestFatalNeedsOnlyADeadLetterKey(t *testing.T) {
	q := startQueue(t, 2, "XGROUP CONFIG jobs g DEADLETTER dead")
	q.wantRead("1-0 2-0")
	q.do("XNACK jobs g FATAL IDS 1 1")
	q.do("XNACK jobs g FAIL IDS 1 2")
	q.want(`[["…", ["n", "1", "_stream", "jobs", "_group", "g", "_id", "1-0", "_deliveries", "1"]]]`, "XRANGE dead - +")
	q.want(`[["2-0", "", :-1, :1]]`, "XPENDING jobs g - + 9")
}

func TestClaimPassesOverTrimmedEntriesButNotKeptOnes(t *testing.T) {
	q := startQueue(t, 300, "XGROUP CONFIG jobs g DEADLETTER dead", "XREADGROUP GROUP g c STREAMS jobs >", "XTRIM jobs MAXLEN 2")
	const claim = "XREADGROUP GROUP g c CLAIM 0 STREAMS jobs >"
	q.wantIDs("299-0 300-0", q.do(claim))
	q.do("XNACK jobs g FATAL IDS 1 299")
	q.do("XTRIM jobs MAXLEN 0")
	q.wantIDs("", q.do(claim))
	q.do("XGROUP REDRIVE jobs g")
	q.wantRead("299-0")
	q.wantIDs("299-0", q.do(claim))
	q.want(`[:300, …]`, "XPENDING jobs g")
}

func TestRedriveFollowsARenameButNotACopy(t *testing.T) {
	q := startQueue(t, 2, "XGROUP CONFIG jobs g DEADLETTER dead", "XREADGROUP GROUP g c STREAMS jobs >", "XNACK jobs g FATAL IDS 2 1 2")
	q.do("COPY jobs copy")
	q.want(`:0`, "XGROUP REDRIVE copy g")
	q.do("RENAME jobs moved")
	q.do("XGROUP CREATE other g 0 MKSTREAM")
	q.do("XGROUP CONFIG other g DEADLETTER dead")
	q.want(`:0`, "XGROUP REDRIVE other g")
	q.restart()
	q.want(`:1`, "XGROUP REDRIVE moved g COUNT 1")
	q.checkpoint()
	q.restart()
	q.want(`:1`, "XGROUP REDRIVE moved g")
	q.wantIDs("1-0 2-0", q.do("XREADGROUP GROUP g c STREAMS moved >"))
}

func TestCaptureNeedsItsRightEvenIfUnchanged(t *testing.T) {
	q := startQueue(t, 0, "XCFGSET jobs CAPTURE news.*", "ACL SETUSER u on nopass +@all ~* resetchannels", "AUTH u x")
	q.want(`-NOPERM …`, "XCFGSET jobs MAXAGE 5 CAPTURE news.*")
	q.want(`["retain", "all", "maxage", :0, …]`, "XCFGGET jobs")
	q.want(`+OK`, "XCFGSET jobs MAXAGE 5")
}

func TestIdleConsumerGoesAndBlockedOneStays(t *testing.T) {
	q := startQueue(t, 1)
	q.wantRead("1-0")
	first, _ := q.block("first"), q.block("second")
	q.do("XGROUP CONFIG jobs g REDELIVER 100000 CONSUMERTTL 1000")
	q.pass(999)
	q.want(`[["name", "g", "consumers", :3, …]]`, "XINFO GROUPS jobs")
	q.pass(1)
	q.wantIDs("1-0", first.Read())
	q.do("XACK jobs g 1")
	q.pass(10000)
	q.want(`[["name", "second", …, "inactive", :-1]]`, "XINFO CONSUMERS jobs g")
}

func TestScheduledEntriesFollowTheKeyAndAreNeverEarly(t *testing.T) {
	q := startQueue(t, 0, "XSCHEDULE jobs DELAY 100 b n first", "XSCHEDULE jobs DELAY 100 a n second", "XCFGSET jobs MAXBACKLOG 1")
	q.do("COPY jobs copy")
	q.do("RENAME jobs moved")
	q.pass(99)
	q.want(`:0`, "XLEN moved")
	q.pass(1)
	q.restart()
	q.pass(1000)
	for _, key := range []string{"moved", "copy"} {
		q.want(`[["…100-0", ["n", "first"]], ["…100-1", ["n", "second"]]]`, "XRANGE "+key+" - +")
	}
	q.want(`:0`, "EXISTS jobs")
}

func TestRetentionSkipsWhatGroupsNeed(t *testing.T) {
	for _, limit := range []string{"RETAIN UNACKED", "MAXAGE 100", "MAXBYTES 1"} {
		t.Run(limit, func(t *testing.T) {
			q := startQueue(t, 4, "XCFGSET jobs "+limit, "XREADGROUP GROUP g c COUNT 3 STREAMS jobs >", "XACK jobs g 2")
			q.want(`[["1-0", ["n", "1"]], ["3-0", ["n", "3"]], ["4-0", ["n", "4"]]]`, "XRANGE jobs - +")
			q.do("XGROUP DELCONSUMER jobs g c")
			q.want(`:1`, "XLEN jobs")
			q.do("XREADGROUP GROUP g c NOACK STREAMS jobs >")
			q.want(`:0`, "XLEN jobs")
		})
	}
}

func TestAgeAndProducersExpireUnprompted(t *testing.T) {
	q := startQueue(t, 0, "XADD aged IDMP p m * n 1", "XCFGSET aged MAXAGE 5000")
	q.restart()
	q.pass(4999)
	q.want(`["length", :1, …, "iids-tracked", :1, …]`, "XINFO STREAM aged")
	q.pass(1)
	q.want(`:0`, "XLEN aged")
	q.pass(96000)
	q.want(`[…, "iids-tracked", :0, …]`, "XINFO STREAM aged")
}
