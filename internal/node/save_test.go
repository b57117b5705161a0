package node_test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

func wire(args []string) string {
	b := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		b = fmt.Appendf(b, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return string(b)
}

// fillQueue makes a stream that uses all of millrace's additions, and loads a script.
func fillQueue(c *servertest.Client) {
	for line := range strings.Lines(`XGROUP CREATE jobs g 0 MKSTREAM
		XGROUP CONFIG jobs g REDELIVER 60000 BACKOFF 90000 MAXDELIVERIES 3 DEADLETTER dead CONSUMERTTL 900000
		XCFGSET jobs RETAIN UNACKED MAXAGE 999999999999999 MAXBYTES 100000 MAXBACKLOG 50 CAPTURE news.* IDMP-MAXSIZE 7
		XADD jobs 1-1 n 1
		XADD jobs 1-2 n 2
		XADD jobs 1-3 n 3
		XADD jobs IDMP producer message * n 4
		XREADGROUP GROUP g ann COUNT 3 STREAMS jobs >
		XNACK jobs g FATAL IDS 1 1-1
		XGROUP REDRIVE jobs g
		XNACK jobs g FAIL IDS 1 1-3
		XSCHEDULE jobs AT 4000000000000 later n 5
		SCRIPT LOAD return(7)`) {
		c.Must(strings.Fields(line)...)
	}
}

// queueState reads, and then consumes, what fillQueue made.
func queueState(c *servertest.Client) (d servertest.Digest) {
	for line := range strings.Lines(`XINFO STREAM jobs FULL
		XCFGGET jobs
		XGROUP CONFIG jobs g
		XSCHEDULED jobs
		PUBLISH news.today hello
		XREADGROUP GROUP g bob STREAMS jobs >`) {
		args := strings.Fields(line)
		d = append(d, servertest.Exchange{Args: args, Reply: c.Must(args...)})
	}
	return d
}

func savedFile(t *testing.T, s *servertest.Node) files {
	t.Helper()
	file, err := vfs.ReadFile(s.Disk, dataDir+"/dump.rdb")
	must(t, err)
	return files{"dump.rdb": file}
}

func awaitSaves(t *testing.T, c *servertest.Client, n string) {
	t.Helper()
	servertest.Eventually(t, "save "+n, func() bool {
		return c.Info("persistence", "rdb_saves") == n && c.Info("persistence", "rdb_bgsave_in_progress") == "0"
	})
}

func TestFilesAndPayloadsAreCompleteBackups(t *testing.T) {
	t.Parallel()
	start := func(f files) *servertest.Node {
		return servertest.Start(t, servertest.Options{Disk: f.disk(t, 0), Clock: servertest.NewClock(), Settings: servertest.TinyChunks()})
	}
	s := start(recorded(t, "redis-8.8").only("dump"))
	c := s.Dial()
	fillQueue(c)
	digest := c.Must("SCRIPT", "LOAD", "return(7)").Text
	c.Want("+OK", "SAVE")
	payload, all := c.Must("DUMP", "jobs").Text, c.Digest()
	want := queueState(c)

	loaded := start(savedFile(t, s))
	loaded.Restart()
	c = loaded.Dial()
	same(t, "the file's keys", c.Digest(), all)
	same(t, "the file's queue", queueState(c), want)
	c.Want(":7", "EVALSHA", digest, "0")
	c.Want(":1", "FCALL", "one", "0")

	restored := start(files{})
	restored.Dial().Want("+OK", "RESTORE", "jobs", "0", payload)
	restored.Restart()
	same(t, "the payload's queue", queueState(restored.Dial()), want)
}

func TestRestoreNeedsTheRightsThatAStreamUses(t *testing.T) {
	t.Parallel()
	c := servertest.Start(t, servertest.Options{}).Dial()
	fillQueue(c)
	payload := c.Must("DUMP", "jobs").Text
	c.Must("SET", "copy", "old")
	c.Want("-ERR DEADLETTER must not be the stream itself", "RESTORE", "dead", "0", payload, "REPLACE")
	for _, rules := range []string{"~copy &*", "~*", "~* &*"} {
		c.Must(slices.Concat([]string{"ACL", "SETUSER", "default", "resetkeys", "resetchannels"}, strings.Fields(rules))...)
		c.Want(`"old"`, "GET", "copy")
		if r := c.Do("RESTORE", "copy", "0", payload, "REPLACE"); r.Matches("-NOPERM…") == (rules == "~* &*") {
			t.Errorf("with %s: %s", rules, r)
		}
	}
}

func TestBackgroundSaveIsOfOneMoment(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	c := s.Dial()
	c.Pipeline([]string{"RPUSH", "l", "a"}, []string{"BGSAVE"}, []string{"RPUSH", "l", "b"})
	awaitSaves(t, c, "1")
	run(t, savedFile(t, s).disk(t, 0), "yes", `["a"]`, "LRANGE", "l", "0", "-1")
	if got := c.Info("persistence", "rdb_changes_since_last_save"); got != "1" {
		t.Errorf("%s changes since the save", got)
	}

	c.Pipeline([]string{"MULTI"}, []string{"BGSAVE"}, []string{"RPUSH", "l", "c"})
	c.Want(`[+Background saving scheduled, :3]`, "EXEC")
	awaitSaves(t, c, "2")
	run(t, savedFile(t, s).disk(t, 0), "yes", ":3", "LLEN", "l")
}

func TestSavePoints(t *testing.T) {
	t.Parallel()
	run(t, memfs.New(0), "yes", `["save", ""]`, "CONFIG", "GET", "save")
	run(t, memfs.New(0), "no", `["save", "3600 1 300 100 60 10000"]`, "CONFIG", "GET", "save")

	clock := servertest.NewClock()
	s := servertest.Start(t, servertest.Options{Clock: clock, Settings: []string{"appendonly", "no"}})
	c := s.Dial()
	c.Want("-ERR…Invalid save parameters", "CONFIG", "SET", "save", "10")
	c.Must("CONFIG", "SET", "save", "10 2")
	c.Must("INCR", "n")
	clock.Advance(20 * time.Second)
	awaitSaves(t, c, "0")
	c.Must("INCR", "n")
	clock.Advance(time.Second)
	awaitSaves(t, c, "1")
	c.Want(fmt.Sprint(":", clock.Now().Unix()), "LASTSAVE")
	c.Must("INCR", "n")
	c.Must("INCR", "n")
	clock.Advance(5 * time.Second)
	awaitSaves(t, c, "1")
	s.Restart()
	s.Dial().Want(`"2"`, "GET", "n")
}

func TestAFailedSaveKeepsTheOldFileAndStopsWrites(t *testing.T) {
	t.Parallel()
	clock := servertest.NewClock()
	s := servertest.Start(t, servertest.Options{Clock: clock, Settings: []string{"appendonly", "no"}})
	c := s.Dial()
	c.Must("SAVE")
	before := savedFile(t, s)
	c.Must("SET", "k", "v")
	s.Disk.SetCapacity(s.Disk.UsedBytes())
	c.Want("-ERR…no space…", "SAVE")
	c.Want("-ERR Errors trying to SHUTDOWN. Check logs.", "SHUTDOWN")
	c.Want("-MISCONF…", "DEL", "k")
	c.Want(`"v"`, "GET", "k")
	before.checkUntouched(t, s.Disk)

	s.Disk.SetCapacity(1 << 30)
	clock.Advance(5 * time.Second)
	awaitSaves(t, c, "2")
	c.Want(":1", "DEL", "k")
}

func TestASaveIsAllOrNothingAcrossPowerCuts(t *testing.T) {
	t.Parallel()
	for step, saved := 1, false; !saved; step++ {
		s := servertest.Start(t, on(run(t, memfs.New(uint64(step)), "no", ":1", "INCR", "n"), "appendonly", "no"))
		c := s.Dial()
		c.Must("INCR", "n")
		s.Disk.CutPowerAt(step)
		saved = !c.Do("SAVE").Failed()
		s.Restart()
		if got := s.Dial().Must("GET", "n").Text; got != "2" && (saved || got != "1") {
			t.Fatalf("step %d: n is %q", step, got)
		}
	}
}

func TestShutdownSaves(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ points, command, want string }{
		{"3600 1", "SHUTDOWN", ":1"},
		{"3600 1", "SHUTDOWN NOSAVE", ":0"},
		{"", "SHUTDOWN", ":0"},
		{"", "SHUTDOWN SAVE", ":1"},
	} {
		s := servertest.Start(t, on(nil, "appendonly", "no", "save", tt.points))
		c := s.Dial()
		c.Must("SET", "k", "v")
		c.Want("!EOF", strings.Fields(tt.command)...)
		c.Close()
		must(t, s.Err())
		run(t, s.Disk, "no", tt.want, "DBSIZE")
	}
}

func TestSyncSendsAFileAndReplicasAreTurnedAway(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	c := s.Dial()
	c.Must("SET", "large", strings.Repeat("x", 3<<20))
	run(t, fetchFile(t, s).disk(t, 0), "yes", fmt.Sprint(":", 3<<20), "STRLEN", "large")

	c.Want("-ERR millrace does not take part in Redis's replication", "REPLCONF", "listening-port", "6380")
	if r := c.Do("PING"); !r.Failed() {
		t.Errorf("a replica stays connected: %s", r)
	}
}

func TestASyncClientCannotKeepDeadChunkFiles(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{"stall", "full disk"} {
		clock := servertest.NewClock()
		s := servertest.Start(t, servertest.Options{Clock: clock, ListenAt: servertest.SocketAddr(t)})
		c := s.Dial()
		const megabytes = 12 // more than the buffers on the way hold
		for range megabytes {
			c.Must("RPUSH", "q", strings.Repeat("x", 1<<20))
		}
		checkpoint := func() (chunkFiles int) {
			c.Must("BGREWRITEAOF")
			s.FinishCheckpoint(c)
			numbers, err := vfs.Series("chunks").List(s.Disk, dataDir)
			must(t, err)
			return len(numbers)
		}
		checkpoint()
		conn, err := net.Dial(s.Addr().Network(), s.Addr().String())
		must(t, err)
		_, err = io.WriteString(conn, "SYNC\r\n")
		must(t, err)
		_, err = conn.Read(make([]byte, 1))
		must(t, err)
		c.Must("DEL", "q")
		if checkpoint() == 0 {
			t.Fatal("the snapshot's files are gone")
		}
		if cause == "stall" {
			servertest.Eventually(t, "the cut-off", func() bool {
				clock.Advance(20 * time.Second)
				return c.Info("clients", "connected_clients") == "1"
			})
		} else {
			s.Disk.SetCapacity(s.Disk.UsedBytes() / 2)
			clock.Advance(time.Second)
			c.Want("-OOM…", "SET", "k", "v")
		}
		if n, err := io.Copy(io.Discard, conn); vfs.Close(conn, err) != nil || n >= megabytes<<20 {
			t.Errorf("%s: the client got %d bytes, and %v", cause, n, err)
		}
		s.Disk.SetCapacity(1 << 30)
		servertest.Eventually(t, "the files' removal", func() bool { return checkpoint() == 0 })
	}
}
