package test

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs"
)

const backlogDir, chunkFiles = "millrace-data", vfs.Series("chunks")

func backlogItem(i int) string { return fmt.Sprintf("%0100d", i) }

// coldBacklog returns a node that has 300 items on disk only, in each of the
// stream s, whose group is g, and the list l.
func coldBacklog(t *testing.T) *servertest.Node {
	n := servertest.Start(t, servertest.Options{Settings: []string{"chunk-bytes", "1kb"}})
	c, adds := n.Dial(), [][]string{{"XGROUP", "CREATE", "s", "g", "0", "MKSTREAM"}}
	for i := 1; i <= 300; i++ {
		adds = append(adds, []string{"XADD", "s", fmt.Sprint(i), "f", backlogItem(i)}, []string{"RPUSH", "l", backlogItem(i)})
	}
	c.Pipeline(append(adds, []string{"BGREWRITEAOF"})...)
	n.FinishCheckpoint(c)
	n.Restart()
	return n
}

// slowChunks keeps readers of chunks waiting until released is closed.
type slowChunks struct {
	vfs.FS
	waiting  atomic.Bool
	released chan struct{}
}

func (d *slowChunks) Open(name string, mode vfs.Mode) (vfs.File, error) {
	if mode == vfs.Read|vfs.Direct && strings.Contains(filepath.Base(name), string(chunkFiles)) {
		d.waiting.Store(true)
		<-d.released
	}
	return d.FS.Open(name, mode)
}

func TestAColdReadHoldsUpNobody(t *testing.T) {
	t.Parallel()
	for read, item := range map[string]int{
		"XRANGE s 150 + COUNT 1": 150, "XREVRANGE s 150 - COUNT 1": 150, "XREAD BLOCK 0 COUNT 1 STREAMS s 7": 8,
		"XREADGROUP GROUP g c COUNT 1 BLOCK 0 STREAMS s >": 1, "LINDEX l 99": 100, "LPOP l": 1, "BLMOVE l m LEFT LEFT 0": 1,
	} {
		t.Run(read, func(t *testing.T) {
			stored := coldBacklog(t)
			stored.Abort()
			disk, cfg := &slowChunks{FS: stored.Disk.PowerLoss(), released: make(chan struct{})}, config.Default()
			cfg.LogPrepareBytes = 0
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			n, err := node.Start(node.Options{Config: cfg, FS: disk, Listener: listener})
			if err != nil {
				t.Fatal(err)
			}
			defer n.Abort()
			reader, other := servertest.Dial(t, n.Addr()), servertest.Dial(t, n.Addr())
			func() {
				defer close(disk.released)
				reader.Send(strings.Fields(read))
				servertest.Eventually(t, "the read", disk.waiting.Load)
				other.Want(`"301-0"`, "XADD", "s", "301", "f", "v")
				other.Want(":301", "RPUSH", "l", "v")
			}()
			if got := reader.Read().String(); !strings.Contains(got, backlogItem(item)) {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestADamagedStreamChunkIsAnErrorAndNeverAGap(t *testing.T) {
	t.Parallel()
	n := coldBacklog(t)
	path := filepath.Join(backlogDir, chunkFiles.Name(1))
	data, err := vfs.ReadFile(n.Disk, path)
	if err != nil {
		t.Fatal(err)
	}
	// The stream's copy follows its field's length, and the list's the item before.
	at := strings.Index(string(data), backlogItem(150))
	if strings.HasSuffix(string(data[:at]), backlogItem(149)) {
		at = strings.LastIndex(string(data), backlogItem(150))
	}
	data[at] ^= 1
	if err := vfs.WriteFile(n.Disk, path, data); err != nil {
		t.Fatal(err)
	}
	c := n.Dial()
	for _, read := range []string{
		"XRANGE s - +", "XREVRANGE s + -", "XREAD STREAMS s 0", "XREADGROUP GROUP g c STREAMS s >", "DUMP s", "SAVE", "SYNC",
		"EVAL return(redis.call('xrange','s','-','+')) 0",
	} {
		c.Want("-ERR…"+path+" is damaged…", strings.Fields(read)...)
	}
	c.Want(`[:0, $-1, $-1, *-1]`, "XPENDING", "s", "g")
	if got := len(c.Must("LRANGE", "l", "0", "-1").Elems); got != 300 {
		t.Errorf("the list has %d items", got)
	}
}

func TestMemoryTellsMemoryFromDisk(t *testing.T) {
	t.Parallel()
	c := coldBacklog(t).Dial()
	for key, read := range map[string]string{"s": "XRANGE s - +", "l": "LRANGE l 0 -1"} {
		cold, onDisk := c.Must("MEMORY", "USAGE", key).Int(), c.Must("MEMORY", "DISK", key).Int()
		c.Must(strings.Fields(read)...)
		if warm := c.Must("MEMORY", "USAGE", key).Int(); onDisk < 280*100 || cold > onDisk/4 || warm != cold+onDisk {
			t.Errorf("%s has %d bytes on disk, %d in memory when cold and %d when warm", key, onDisk, cold, warm)
		}
	}
}

func TestStreamsShareChunkFiles(t *testing.T) {
	t.Parallel()
	const streams = 1000
	n := servertest.Start(t, servertest.Options{Settings: []string{"chunk-bytes", "256"}})
	c, adds := n.Dial(), [][]string{}
	for i := range 5 * streams {
		adds = append(adds, []string{"XADD", fmt.Sprint(i % streams), "*", "f", backlogItem(i)})
	}
	c.Pipeline(append(adds, []string{"BGREWRITEAOF"})...)
	n.FinishCheckpoint(c)
	if files, err := chunkFiles.List(n.Disk, backlogDir); len(files) != 1 || c.Must("MEMORY", "DISK", "999").Int() == 0 {
		t.Errorf("the streams are in %d files, or %v", len(files), err)
	}
}
