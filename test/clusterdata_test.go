package test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/servertest"
)

func mustAll(c *servertest.Client, commands ...string) {
	for _, words := range commands {
		c.Must(strings.Fields(words)...)
	}
}

// queueState makes one of each thing that must outlive its leader, and returns a
// check for those that a digest does not show.
func queueState(c *servertest.Client) (check func(c *servertest.Client)) {
	mustAll(c, "XGROUP CREATE jobs g 0 MKSTREAM", "XGROUP CONFIG jobs g REDELIVER 3600000 MAXDELIVERIES 5 DEADLETTER dead",
		"XCFGSET jobs RETAIN UNACKED MAXBACKLOG 1000 CAPTURE orders.*", "PUBLISH orders.new 1", "XREADGROUP GROUP g w STREAMS jobs >",
		"XSCHEDULE jobs DELAY 3600000 later f v", "SET lease held EX 3600", "ACL SETUSER worker on >secret ~jobs +xlen")
	first := c.Must("XADD", "jobs", "IDMP", "p", "once", "*", "f", "v")
	sha := c.Must("SCRIPT", "LOAD", "return redis.call('XLEN', KEYS[1])").Text
	c.Must("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('seven', function() return 7 end)")
	return func(c *servertest.Client) {
		c.Want(first.String(), "XADD", "jobs", "IDMP", "p", "once", "*", "f", "v")
		c.Want(":2", "EVALSHA", sha, "1", "jobs")
		c.Want(":7", "FCALL", "seven", "0")
		c.Want(`[["…", "w", :…, :1]]`, "XPENDING", "jobs", "g", "-", "+", "10")
		c.Want(`[["later", …`, "XSCHEDULED", "jobs")
		c.Want("+OK", "AUTH", "worker", "secret")
		c.Want("-NOPERM …", "GET", "lease")
	}
}

func TestEverythingOutlivesTheLeader(t *testing.T) {
	all := startCluster(t)
	old, rest := all.settle()
	check := queueState(old.dial())
	before := all.wantOneDigest()
	old.node.Abort()
	leader, _ := rest.settle()
	if diff := leader.dial().FullDigest().Diff(before); diff != "" {
		t.Fatal(diff)
	}
	check(leader.dial())

	// And a power cut on every node, one of which has a checkpoint.
	leader.node.FinishCheckpoint(leader.dial())
	for _, m := range all {
		m.node.Abort()
	}
	for _, m := range all {
		m.node.Restart()
	}
	leader, _ = all.settle()
	check(leader.dial())
	all.wantOneDigest()
}

func TestUsersAreTheClusters(t *testing.T) {
	t.Parallel()
	all, files := newMembers(t, 3), map[*member]string{}
	write := func(m *member, users string) {
		if err := os.WriteFile(files[m], []byte(users), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, m := range all {
		files[m] = filepath.Join(t.TempDir(), "users.acl")
		write(m, "user first on >1 +@all\n")
		m.start(all, "aclfile", files[m])
	}
	leader, followers := all.settle()
	signedIn := followers[0].dial()
	signedIn.Must("AUTH", "first", "1")
	signedIn.Want("-READONLY …", "ACL", "LOAD")
	signedIn.Want("-READONLY …", "ACL", "SETUSER", "local")

	write(leader, "user second on >2 +@all\n")
	leader.dial().Want("+OK", "ACL", "LOAD")
	wantClosed(t, signedIn)
	for _, m := range all {
		m.await(`["default", "second"]`, "ACL", "USERS")
	}
	// The file that this node still has does not bring a user back.
	if err := followers[0].node.Close(); err != nil {
		t.Fatal(err)
	}
	followers[0].node.Restart()
	followers[0].dial().Want("-WRONGPASS …", "AUTH", "first", "1")
}

// steppedClock is the real one, with a time of day that can be put forward.
type steppedClock struct {
	clock.Clock
	ahead atomic.Int64
}

func (c *steppedClock) Now() time.Time { return c.Clock.Now().Add(time.Duration(c.ahead.Load())) }

func (c *steppedClock) Advance(d time.Duration) { c.ahead.Add(int64(d)) }

func TestOnlyTheLeadersClockCounts(t *testing.T) {
	t.Parallel()
	all, clocks := newMembers(t, 3), map[*member]*steppedClock{}
	for _, m := range all {
		options := m.options(all)
		clocks[m] = &steppedClock{Clock: clock.System()}
		options.Clock = clocks[m]
		m.node = servertest.Start(t, options)
	}
	leader, followers := all.settle()
	mustAll(leader.dial(), "SET lease held EX 60", "XSCHEDULE jobs DELAY 60000 later f v", "XSCHEDULE jobs DELAY 7200000 last f v")
	c := followers[0].dial()
	c.Must("DBSIZE")
	clocks[followers[0]].Advance(time.Hour)
	c.Want(":0", "XLEN", "jobs")
	c.Do("GET", "lease")
	if expired := c.Info("stats", "expired_keys"); expired != "0" {
		t.Errorf("a follower has expired %s keys", expired)
	}
	c.Want(":2", "DBSIZE")

	clocks[leader].Advance(time.Minute + time.Second)
	for _, m := range all {
		m.await(":1", "XLEN", "jobs")
		m.await(":1", "DBSIZE")
	}
	// The timers go with the lead.
	leader.dial().Want("+OK", "RAFT", "TRANSFER", followers[0].id)
	all.settle()
	clocks[followers[0]].Advance(2 * time.Hour)
	leader.await(":2", "XLEN", "jobs")
	all.wantOneDigest()
}

func TestFollowersReadButDoNotWrite(t *testing.T) {
	leader, followers := startCluster(t).settle()
	writer, c := leader.dial(), followers[0].dial()
	for n := range 200 {
		writer.Must("INCR", "n")
		c.Want(strconv.Quote(strconv.Itoa(n+1)), "GET", "n")
	}
	for _, words := range []string{"SET k v", "PUBLISH news x", "BLPOP list 0", "XREADGROUP GROUP g w STREAMS jobs >", "FLUSHALL",
		"FUNCTION FLUSH", "RAFT REMOVE " + leader.id, "RAFT ADD 4 " + leader.peer} {
		c.Want("-READONLY You can't write against a read only replica.", strings.Fields(words)...)
	}
	c.Want(`"200"`, "EVAL", "return redis.call('GET', 'n')", "0")
	c.Want("-READONLY …", "EVAL", "return redis.call('INCR', 'n')", "0")
	c.Must("MULTI")
	c.Want("-READONLY …", "INCR", "n")
	c.Want("-EXECABORT …", "EXEC")
}

func TestFollowersNoticeChanges(t *testing.T) {
	leader, followers := startCluster(t).settle()
	writer, c, onlooker := leader.dial(), followers[0].dial(), followers[0].dial()
	for _, id := range []string{"1-0", "2-0"} { // a new stream, and one that exists
		c.Send([]string{"XREAD", "BLOCK", "0", "STREAMS", "jobs", "$"})
		servertest.Eventually(t, "the reader to block", func() bool { return onlooker.Info("clients", "blocked_clients") == "1" })
		writer.Must("XADD", "jobs", id, "f", "v")
		wantNext(t, c, `[["jobs", [["`+id+`", ["f", "v"]]]]]`)
	}

	mustAll(c, "HELLO 3", "CLIENT TRACKING on BCAST")
	for _, words := range []string{"XADD s 1-0 f v", "XADD s 2-0 f v", "XDEL s 1-0", "XTRIM s MAXLEN 0", "RPUSH l a b", "LPOP l", "SET k v",
		"APPEND k v", "EXPIRE k 1000", "HSET h f v", "HSET h f w", "SADD set a", "SADD set b", "ZADD z 1 a", "ZADD z 2 a", "DEL z"} {
		args := strings.Fields(words)
		writer.Must(args...)
		if r := c.Read(); len(r.Elems) != 2 || !r.Elems[1].Matches(`["`+args[1]+`"]`) {
			t.Fatalf("after %s, a caching client got %s", words, r)
		}
	}
}

func TestFollowersDeliverOnlyWhatIsNew(t *testing.T) {
	leader, followers := startCluster(t, "notify-keyspace-events", "Eg").settle()
	writer, late := leader.dial(), followers[0]
	late.node.Abort()
	for range 50 {
		mustAll(writer, "PUBLISH news missed", "INCR n")
	}
	late.node.Restart()
	var subscribers []*servertest.Client
	for _, m := range []*member{late, followers[1], leader} {
		c := m.dial()
		c.Must("SUBSCRIBE", "news", "__keyevent@0__:del")
		c.Read()
		subscribers = append(subscribers, c)
	}
	writer.Must("DEL", "n")
	writer.Want(":1", "PUBLISH", "news", "fresh")
	for _, c := range subscribers {
		wantNext(t, c, `["message", "__keyevent@0__:del", "n"]`)
		wantNext(t, c, `["message", "news", "fresh"]`)
	}
}

func TestMinoritySaysWhy(t *testing.T) {
	all := startCluster(t)
	last, followers := all.settle()
	writer := last.dial()
	writer.Must("SET", "k", "before")
	for _, m := range followers {
		m.node.Abort()
	}
	if r := writer.Do("SET", "k", "in doubt"); !r.Failed() {
		t.Fatalf("a leader without followers answered %s", r)
	}
	const why = "-CLUSTERDOWN no leader: this node cannot reach a majority of its cluster"
	last.await(why, "SET", "k", "refused")
	last.await(why, "GET", "k")
	c := last.dial()
	c.Want("-CLUSTERDOWN …", "SENTINEL", "get-master-addr-by-name", "mymaster")
	wantFields(t, c.Must("SENTINEL", "master", "mymaster"), "flags", "s_down,o_down,master,disconnected")
	c.Want("-NOQUORUM 1 usable Sentinels. …", "SENTINEL", "ckquorum", "mymaster")
	c.Want(`["slave", "127.0.0.1", :…, "connect", :…]`, "ROLE")
	wantWords(t, c.Must("INFO", "replication").Text, "master_link_status:down", "raft_ready:0")

	followers[0].node.Restart()
	leader, _ := all.without(followers[1]).settle()
	if got := leader.dial().Must("GET", "k").Text; got != "before" && got != "in doubt" {
		t.Errorf("k is %q", got)
	}
}

func TestWaitCountsDisks(t *testing.T) {
	all := startCluster(t)
	leader, followers := all.settle()
	c := leader.dial()
	c.Must("SET", "k", "1")
	c.Want(":2", "WAIT", "2", "0")
	c.Want("[:1, :2]", "WAITAOF", "1", "2", "0")
	leader.await(":2", "WAIT", "3", "20") // until a round trip fits in the time, it vouches only for a majority
	followers[0].dial().Want("-ERR WAIT cannot be used with replica instances.…", "WAIT", "0", "0")
	followers[0].dial().Want("-ERR WAITAOF cannot be used with replica instances.…", "WAITAOF", "0", "0", "0")

	followers[0].node.Abort()
	c.Must("SET", "k", "2")
	c.Want(":1", "WAIT", "1", "0")
	c.Want(":1", "WAIT", "2", "20")
	c.Want("[:1, :1]", "WAITAOF", "1", "2", "20")
	c.Send([]string{"WAIT", "2", "0"})
	followers[0].node.Restart()
	wantNext(t, c, ":2")
}

func TestAUserThatWasNeverCommittedIsForgotten(t *testing.T) {
	all := startCluster(t)
	last, followers := all.settle()
	admin := last.dial()
	admin.Must("PING")
	for _, m := range followers {
		m.node.Abort()
	}
	if r := admin.Do("ACL", "SETUSER", "ghost", "on", "nopass", "+@all"); !r.Failed() {
		t.Fatalf("a leader without followers answered %s", r)
	}
	last.await(`["default"]`, "ACL", "USERS")
}
