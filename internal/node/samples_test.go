package node_test

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	peers "github.com/millrace-mq/millrace/internal/peer"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/store"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// A layout is one of the ways in which a server keeps its data.
type layout string

const (
	single    layout = "single"
	clustered layout = "cluster"
	dumped    layout = "rdb"
)

// anyPort lets a lone member keep the address in its folder without holding it.
type anyPort struct{ peers.TCP }

func (n anyPort) Listen(string) (net.Listener, error) { return n.TCP.Listen("127.0.0.1:0") }

func (l layout) start(t *testing.T, disk vfs.FS, dir string, now clock.Clock) (*node.Node, *servertest.Client, error) {
	cfg, err := config.Load(append([]string{"--dir", dir, "--chunk-bytes", "64", "--log-prepare-bytes", "0"}, map[layout][]string{
		clustered: {"--raft-id", "1", "--raft-peers", "1=127.0.0.1:7101"},
		dumped:    {"--appendonly", "no"},
	}[l]...))
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	n, err := node.Start(node.Options{Config: cfg, FS: disk, Clock: now, Seed: 1, Listener: listener, Network: anyPort{}})
	if err != nil {
		return nil, nil, err
	}
	t.Cleanup(n.Abort)
	return n, servertest.Dial(t, n.Addr()), nil
}

// reopen starts a server a little after its sample was written.
func (l layout) reopen(t *testing.T, disk vfs.FS, dir string) (*node.Node, *servertest.Client, error) {
	now := servertest.NewClock()
	now.Advance(10 * time.Second)
	return l.start(t, disk, dir, now)
}

// smallDisk has a folder whose log files hold eight blocks.
func smallDisk(t *testing.T) *memfs.FS {
	disk := memfs.New(1)
	s, err := store.Open(disk, dataDir, store.Options{SegmentBytes: 8 * vfs.BlockBytes}, nil)
	must(t, err)
	must(t, s.Close())
	return disk
}

func filesOn(t *testing.T, disk vfs.FS) files {
	t.Helper()
	names, err := disk.List(dataDir)
	must(t, err)
	all := files{}
	for _, name := range names {
		if name != "millrace-reserve" {
			all[name], err = vfs.ReadFile(disk, filepath.Join(dataDir, name))
			must(t, err)
		}
	}
	return all
}

func checkpoint(t *testing.T, c *servertest.Client) {
	c.Must("BGREWRITEAOF")
	servertest.Eventually(t, "the checkpoint", func() bool { return c.Info("persistence", "aof_rewrite_in_progress") == "0" })
}

// commandsOf reads one command from each line, with prefix in place of @.
func commandsOf(lines, prefix string) (commands [][]string) {
	for line := range strings.Lines(strings.ReplaceAll(lines, "@", prefix)) {
		if args := strings.Fields(line); len(args) > 0 {
			commands = append(commands, args)
		}
	}
	return commands
}

func runAll(t *testing.T, c *servertest.Client, commands [][]string) {
	t.Helper()
	for i, r := range c.Pipeline(commands...) {
		if r.Failed() {
			t.Fatalf("%q: %s", commands[i], r)
		}
	}
}

// everyType leaves keys of each type and form, and uses each of millrace's additions.
func everyType(prefix string) [][]string {
	commands := commandsOf(`
		SET @text hello PXAT 4000000000000
		APPEND @text ,world
		SETRANGE @long 300 end
		SETBIT @bits 9 1
		BITOP XOR @xor @text @bits
		PFADD @hll a b c
		PFADD @hll d
		PFMERGE @merged @hll
		INCRBYFLOAT @number 1.5
		HSET @hash a 1 b 2 c 3
		HDEL @hash c
		HSET @fields a 1 b 2
		HPEXPIREAT @fields 4000000000000 FIELDS 1 a
		SADD @set a b c 1
		SREM @set c
		SADD @numbers 1 2 3
		SUNIONSTORE @union @set @numbers
		ZADD @zset 1 a 2.5 b 3 c 4 d inf e
		ZREM @zset c
		ZREMRANGEBYRANK @zset 0 0
		ZUNIONSTORE @weighted 2 @zset @set WEIGHTS 2 3
		ZRANGESTORE @range @zset 0 1
		GEOADD @places 13.36 38.11 palermo
		PEXPIREAT @set 4000000000000
		COPY @hash @copied DB 2
		RENAME @number @renamed
		SET @gone x
		DEL @gone
		XGROUP CREATE @was g 0 MKSTREAM
		XGROUP CONFIG @was g REDELIVER 600000 BACKOFF 900000 MAXDELIVERIES 3 DEADLETTER @dead CONSUMERTTL 9000000
		XCFGSET @was RETAIN UNACKED MAXAGE 999999999999999 MAXBYTES 100000 MAXBACKLOG 50 CAPTURE @news.* IDMP-MAXSIZE 7
		XADD @was 1-1 n 1
		XADD @was 1-2 n 2
		XADD @was 1-3 n 3
		XADD @was 1-4 n 4
		XADD @was 1-5 n 5
		XADD @was IDMP producer message * n 6
		XADD @was IDMP producer message * n 6
		XREADGROUP GROUP g ann COUNT 5 STREAMS @was >
		XNACK @was g FATAL IDS 2 1-1 1-2
		XGROUP REDRIVE @was g COUNT 1
		XNACK @was g FAIL IDS 1 1-3
		XACK @was g 1-4
		RENAME @was @jobs
		PUBLISH @news.today hello
		XSCHEDULE @jobs AT 4000000000000 later n 7
		XSCHEDULE @jobs AT 4000000000001 never n 8
		XUNSCHEDULE @jobs never
		XGROUP CREATECONSUMER @jobs g bob
		XGROUP DELCONSUMER @jobs g bob
		XGROUP CREATE @jobs other $
		XGROUP DESTROY @jobs other`, prefix)
	for i := range 40 {
		n := string(rune('1'+i/9)) + string(rune('1'+i%9))
		commands = append(commands, commandsOf("RPUSH @list tail-"+n+"\nLPUSH @list head-"+n+"\nXADD @stream "+n+"-0 n "+n+"\nHSET @wide field-"+n+" "+strings.Repeat(n, 20), prefix)...)
	}
	return append(commands, commandsOf("XSETID @stream 900-0", prefix)...)
}

// editQueues changes what everyType made, in its chunks too.
func editQueues(prefix string) [][]string {
	return commandsOf(`
		LPOP @list
		RPOP @list 2
		LSET @list 30 set
		LINSERT @list BEFORE tail-22 inserted
		LREM @list 1 head-33
		XDEL @stream 32-0
		XTRIM @stream MINID 13
		DEL @bits`, prefix)
}

// write makes a folder in which each type is in a base, in a delta and in the
// log, and returns what its server held.
func (l layout) write(t *testing.T, crash bool) (files, servertest.Digest) {
	disk, now := memfs.New(1), servertest.NewClock()
	save := func(c *servertest.Client) { c.Must("SAVE") }
	if l != dumped {
		disk, save = smallDisk(t), func(c *servertest.Client) { checkpoint(t, c) }
	}
	n, c, err := l.start(t, disk, dataDir, now)
	must(t, err)
	c.Must("SCRIPT", "LOAD", "return 7")
	c.Must("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('one', function() return 1 end)")
	c.Must("ACL", "SETUSER", "worker", "on", ">secret", "~base:*", "+@stream")
	runAll(t, c, everyType("base:"))
	save(c)
	save(c) // a delta follows only a checkpoint in which little had changed
	runAll(t, c, slices.Concat(everyType("delta:"), editQueues("base:")))
	save(c)
	for commands := range slices.Chunk(slices.Concat(everyType("log:"), editQueues("delta:"), commandsOf(`
		SELECT 3
		SET flushed x
		FLUSHDB
		SET swapped x
		SWAPDB 3 4
		SELECT 0
		XSCHEDULE timed DELAY 10 soon n 1
		XCFGSET timed IDMP-DURATION 1
		XADD timed IDMP producer forgotten * n 2`, "")), 40) {
		runAll(t, c, commands)
	}
	now.Advance(3 * time.Second)
	servertest.Eventually(t, "the scheduled entry", func() bool { return c.Must("XLEN", "timed").Int() == 2 })
	if l == dumped {
		save(c)
	}
	held := c.FullDigest()
	if c.Close(); crash {
		n.Abort()
	} else {
		must(t, n.Close())
	}
	return filesOn(t, disk.Kill()), held
}
