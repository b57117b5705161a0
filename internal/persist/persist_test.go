package persist_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

const dir = "millrace-data"

// server is a node whose chunks are small, on a clock that the test moves.
type server struct {
	*servertest.Client
	t     *testing.T
	node  *servertest.Node
	clock *clock.Fake
}

func start(t *testing.T, disk *memfs.FS, settings ...string) *server {
	s := &server{t: t, clock: servertest.NewClock()}
	settings = append([]string{"chunk-bytes", "1kb"}, settings...)
	s.node = servertest.Start(t, servertest.Options{Settings: settings, Clock: s.clock, Disk: disk})
	s.Client = s.node.Dial()
	return s
}

func (s *server) restart() {
	s.node.Restart()
	s.Client = s.node.Dial()
}

func (s *server) checkpoint() {
	s.Must("BGREWRITEAOF")
	s.node.FinishCheckpoint(s.Client)
}

// idle lets some seconds pass, and the work that they bring on finish.
func (s *server) idle(seconds int) {
	for range seconds {
		s.node.FinishCheckpoint(s.Client)
		s.clock.Advance(time.Second)
	}
	s.node.FinishCheckpoint(s.Client)
}

func (s *server) info(field string) int {
	n, err := strconv.Atoi(s.Info("everything", field))
	if err != nil {
		s.t.Fatalf("INFO %s: %v", field, err)
	}
	return n
}

func (s *server) chunkFiles() (paths []string) {
	const series vfs.Series = "chunks"
	numbers, err := series.List(s.node.Disk, dir)
	if err != nil {
		s.t.Fatal(err)
	}
	for _, number := range numbers {
		paths = append(paths, dir+"/"+series.Name(number))
	}
	return paths
}

func message(i int) string { return fmt.Sprintf("%0100d", i) }

func messages(from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, message(i))
	}
	return all
}

func (s *server) fill(key string, from, to int) {
	for batch := range slices.Chunk(messages(from, to), 1000) {
		s.Must(append([]string{"RPUSH", key}, batch...)...)
	}
}

func (s *server) wantList(key string, from, to int) {
	s.t.Helper()
	if got := s.Must("LRANGE", key, "0", "-1").Texts(); !slices.Equal(got, messages(from, to)) {
		s.t.Fatalf("%s has %d elements, or wrong ones; want %d to %d", key, len(got), from, to)
	}
}

func TestBacklogLeavesMemoryAndComesBack(t *testing.T) {
	const n, budget = 20000, 256 << 10
	s := start(t, nil, "chunk-cache-bytes", strconv.Itoa(budget))
	s.fill("list", 0, n)
	var adds [][]string
	for i := range n {
		adds = append(adds, []string{"XADD", "stream", fmt.Sprint(i+1, "-0"), "f", message(i)})
	}
	s.Pipeline(adds...)
	s.idle(2)
	if cached, onDisk := s.info("chunk_cache_bytes"), s.info("chunk_file_bytes"); cached > budget || onDisk < 2*n*95 {
		t.Errorf("%d bytes in the cache and %d on disk", cached, onDisk)
	}
	s.restart()
	if read := s.info("chunk_read_bytes"); read != 0 {
		t.Errorf("starting read %d bytes of the backlog", read)
	}
	s.wantList("list", 0, n) // more than the cache holds
	for i := n; i > 0; i -= 500 {
		entries := s.Must("XREVRANGE", "stream", strconv.Itoa(i), "-", "COUNT", "500").Elems
		if got := entries[499].Elems[1].Elems[1].Text; got != message(i-500) {
			t.Fatalf("entry %d is %s", i-500, got)
		}
	}
	s.Must("MULTI")
	s.Must("LINDEX", "list", "5000")
	if got := s.Must("EXEC").Elems[0].Text; got != message(5000) {
		t.Errorf("in a transaction, element 5000 is %s", got)
	}
}

func TestSpaceComesBackFromPartlyDeadFiles(t *testing.T) {
	s := start(t, nil, "checkpoint-log-bytes", "4mb")
	s.fill("kept", 0, 1000)
	s.fill("drained", 0, 10000)
	s.Must("COPY", "kept", "shared")
	s.checkpoint()
	s.Must("LPOP", "drained", "10000")
	s.idle(3)
	if onDisk := s.info("chunk_file_bytes"); onDisk > 110*1000 || len(s.chunkFiles()) != 1 {
		t.Errorf("%d bytes in %q", onDisk, s.chunkFiles())
	}
	s.restart()
	s.wantList("kept", 0, 1000)
	s.wantList("shared", 0, 1000)
	s.Must("FLUSHALL")
	s.idle(2)
	if files := s.chunkFiles(); len(files) != 0 {
		t.Errorf("%q remain", files)
	}
}

func TestSmallFilesAreMerged(t *testing.T) {
	s := start(t, nil)
	for i := range 40 {
		s.fill(strconv.Itoa(i), 0, 30)
		s.checkpoint()
	}
	if files := s.chunkFiles(); len(files) > 16 {
		t.Errorf("%d files", len(files))
	}
	s.restart()
	for i := range 40 {
		s.wantList(strconv.Itoa(i), 0, 30)
	}
}

func TestDeltaHoldsOnlyWhatChanged(t *testing.T) {
	s := start(t, nil)
	var sets [][]string
	for i := range 2000 {
		sets = append(sets, []string{"SET", strconv.Itoa(i), message(i)})
	}
	s.Pipeline(sets...)
	s.fill("list", 0, 100)
	s.checkpoint()
	s.Must("SET", "0", "changed")
	s.checkpoint()
	for i, change := range [][]string{
		{"DEL", "1"}, {"RENAME", "list", "2"}, {"LPOP", "2", "20"}, {"EXPIRE", "3", "100"}, {"MOVE", "2", "1"}, {"SADD", "1", "x"},
	} {
		size := s.info("aof_base_size")
		s.Must(change...)
		if i%2 == 0 {
			s.restart() // the change is in the log alone
		}
		want := s.Digest()
		s.checkpoint()
		if grown := s.info("aof_base_size") - size; i > 0 && (grown <= 0 || grown > 3000) {
			t.Errorf("%q changed the checkpoint's size by %d", change, grown)
		}
		s.restart()
		if diff := s.Digest().Diff(want); diff != "" {
			t.Fatalf("after %q:\n%s", change, diff)
		}
	}
}

func TestShortEffectsThatReadMuchBringACheckpoint(t *testing.T) {
	s := start(t, nil, "checkpoint-log-bytes", "1mb")
	s.Must("SETBIT", "a", "4000000", "1")
	for _, tc := range []struct {
		times int
		saved bool
	}{{2, false}, {40, true}} {
		for range tc.times {
			s.Must("BITOP", "XOR", "b", "a", "b")
		}
		if s.idle(1); s.info("aof_base_size") > 500_000 != tc.saved {
			t.Errorf("after %d more, the checkpoint has %d bytes", tc.times, s.info("aof_base_size"))
		}
	}
}

func TestResultsAreLoggedByTheirSources(t *testing.T) {
	s := start(t, nil)
	members := messages(0, 3000)
	s.Must(append([]string{"SADD", "set"}, members...)...)
	s.Must(append([]string{"PFADD", "sketch"}, members...)...)
	s.Must("SETRANGE", "bits", "100000", "x")
	for _, line := range []string{
		"BITOP NOT a bits", "PFMERGE b sketch", "SINTERSTORE c set set", "ZUNIONSTORE d 2 set c WEIGHTS 2 3", "ZRANGESTORE a d 1 -9",
	} {
		size := s.info("aof_current_size")
		if s.Must(strings.Fields(line)...); s.info("aof_current_size")-size > 4096 {
			t.Errorf("%s logged %d bytes", line, s.info("aof_current_size")-size)
		}
	}
	s.Must("DEL", "bits", "sketch", "set")
	want := s.Digest()
	if s.restart(); s.Digest().Diff(want) != "" {
		t.Error(s.Digest().Diff(want))
	}
}

func TestDamagedChunkFailsOnlyItsReaders(t *testing.T) {
	s := start(t, nil, "checkpoint-log-bytes", "4mb")
	s.fill("hurt", 0, 100)
	s.fill("dead", 1000, 5000)
	s.fill("sound", 200, 300)
	s.checkpoint()
	path := s.chunkFiles()[0]
	data, err := vfs.ReadFile(s.node.Disk, path)
	if err != nil {
		t.Fatal(err)
	}
	data[strings.Index(string(data), message(50))+99] ^= 1
	if err := vfs.WriteFile(s.node.Disk, path, data); err != nil {
		t.Fatal(err)
	}
	s.restart()
	s.Must("DEL", "dead")
	for range 2 { // before and after compaction has met it
		if reply := s.Do("LPOP", "hurt", "100"); !reply.Failed() || !strings.Contains(reply.Text, path+" is damaged at offset") {
			t.Errorf("LPOP = %.80s", reply)
		}
		s.Want(":100", "LLEN", "hurt")
		s.wantList("sound", 200, 300)
		s.idle(3)
		s.restart()
	}

	s.node.Abort()
	for _, harm := range []func(*memfs.FS) error{
		func(disk *memfs.FS) error { return vfs.WriteFile(disk, path, data[:len(data)/2]) },
		func(disk *memfs.FS) error { return disk.Remove(path) },
	} {
		s.node.Disk = s.node.Disk.Kill()
		if err := harm(s.node.Disk); err != nil {
			t.Fatal(err)
		}
		if _, err := servertest.TryStart(t, s.node.Options); !strings.Contains(fmt.Sprint(err), path) {
			t.Errorf("starting gave %v", err)
		}
	}
}

func TestNearlyFullDiskRefusesOnlyGrowth(t *testing.T) {
	disk := memfs.New(1)
	disk.SetCapacity(8 << 20)
	s := start(t, disk)
	for range 2 {
		n := 0
		for ; ; n += 200 {
			if reply := s.Do(append([]string{"RPUSH", "q"}, messages(n, n+200)...)...); reply.Failed() {
				if !strings.Contains(reply.Text, "disk is nearly full") || n*100 < 5<<20 {
					t.Fatalf("after %d bytes: %s", n*100, reply)
				}
				break
			}
		}
		for i := 0; i < n; i += 200 {
			if got := s.Must("LPOP", "q", "200").Texts(); got[199] != message(i+199) {
				t.Fatalf("element %d is %s", i+199, got[199])
			}
		}
		s.idle(3)
	}
}

func TestQueueDrainsWhenAnotherProgramFillsTheDisk(t *testing.T) {
	const n = 5000
	disk := memfs.New(1)
	disk.SetCapacity(16 << 20)
	s := start(t, disk)
	s.fill("q", 0, n)
	s.idle(1)
	disk.SetCapacity(disk.UsedBytes())
	for i := 0; i < n; i += 5 { // enough for the log to go round many times
		if got := s.Must("LPOP", "q", "5").Texts()[0]; got != message(i) {
			t.Fatalf("element %d is %s", i, got)
		}
	}
	disk.SetCapacity(disk.UsedBytes())
	s.idle(1)
	if reply := s.Do("RPUSH", "q", "x"); !strings.Contains(reply.Text, "disk is nearly full") {
		t.Errorf("RPUSH = %s", reply)
	}
	disk.SetCapacity(16 << 20)
	s.idle(1)
	s.Want(":1", "RPUSH", "q", "x")
}

func TestMaxmemorySpillsBeforeItEvicts(t *testing.T) {
	s := start(t, nil, "maxmemory", "5mb", "maxmemory-policy", "allkeys-lru", "chunk-bytes", "64kb")
	s.Must("SET", "k", "v")
	s.fill("q", 0, 80000)
	s.idle(2)
	s.Want(":80000", "LLEN", "q")
	if used, evicted := s.info("used_memory"), s.info("evicted_keys"); used > 5<<20 || evicted != 0 {
		t.Errorf("used_memory %d, evicted_keys %d", used, evicted)
	}
}

// TestPowerCutAtEveryStep runs a queue through spilling, deltas, compaction and
// removal. After each cut it must hold what was acknowledged, with or without
// the one command in flight.
func TestPowerCutAtEveryStep(t *testing.T) {
	for cut := 1; ; cut++ {
		random := rand.New(rand.NewPCG(1, 1))
		s := start(t, memfs.New(uint64(cut)), "chunk-cache-bytes", "64kb")
		s.fill("idle", 0, 30)
		s.Must("SET", "ballast", strings.Repeat("x", 20000)) // makes deltas worthwhile
		before := s.node.Disk.Ops()
		s.node.Disk.CutPowerAt(cut)

		var acked, sent [2]int // the queue holds the messages from one to the other
		for step := range 18 {
			command := []string{"BGREWRITEAOF"}
			switch step % 3 {
			case 0:
				sent[1] += 50 + random.IntN(50)
				command = append([]string{"RPUSH", "q"}, messages(acked[1], sent[1])...)
			case 1:
				sent[0] += (sent[1] - sent[0]) * 3 / 4
				command = []string{"LTRIM", "q", strconv.Itoa(sent[0] - acked[0]), "-1"}
			}
			if s.Do(command...).Failed() {
				break
			}
			acked = sent
			s.node.FinishCheckpoint(s.Client)
		}
		ops := s.node.Disk.Ops() - before
		s.restart()
		if length := s.Must("LLEN", "q").Int(); length == sent[1]-sent[0] {
			acked = sent
		}
		s.wantList("q", acked[0], acked[1])
		s.wantList("idle", 0, 30)
		s.node.Abort()
		if ops < cut {
			return
		}
	}
}
