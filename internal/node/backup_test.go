package node_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// fetchFile does what redis-cli --rdb does.
func fetchFile(t *testing.T, s *servertest.Node) files {
	conn, err := net.Dial("tcp", s.Addr().String())
	must(t, err)
	_, err = io.WriteString(conn, "REPLCONF capa eof rdb-only 1\r\nSYNC\r\n")
	must(t, err)
	sent, err := io.ReadAll(conn)
	must(t, vfs.Close(conn, err))
	parts := bytes.SplitN(sent, []byte("\r\n"), 3)
	if len(parts) != 3 || string(bytes.TrimLeft(parts[1], "\n")) != fmt.Sprint("$", len(parts[2])) {
		t.Fatalf("got %.40q", sent)
	}
	return files{"dump.rdb": parts[2]}
}

// Each step of the load adds to three keys at once and pops a fourth, while
// checkpoints spill chunks and remove their files.
func TestBackupsUnderLoadRestoreOneMoment(t *testing.T) {
	t.Parallel()
	const window = 50
	s := servertest.Start(t, servertest.Options{Settings: servertest.TinyChunks()})
	c, writer := s.Dial(), s.Dial()
	c.Must("XGROUP", "CREATE", "stream", "g", "0", "MKSTREAM")
	var acknowledged atomic.Int64
	var stop atomic.Bool
	var load sync.WaitGroup
	defer func() { stop.Store(true); load.Wait() }()
	load.Go(func() {
		for n := 1; !stop.Load(); n++ {
			replies := writer.Pipeline(commandsOf(fmt.Sprintf(`MULTI
				INCR count
				XADD stream @-0 n @
				XREADGROUP GROUP g c STREAMS stream >
				RPUSH list @
				LTRIM list -%d -1
				EXEC`, window), strconv.Itoa(n))...)
			if r := replies[len(replies)-1]; r.Failed() {
				t.Error(r)
				return
			}
			acknowledged.Store(int64(n))
		}
	})
	for round := range 4 {
		atLeast := acknowledged.Load() + window
		servertest.Eventually(t, "more writes", func() bool { return acknowledged.Load() >= atLeast })
		c.Do("BGREWRITEAOF") // one may be running already
		var backup files
		if round%2 == 0 {
			c.Must("BGSAVE")
			awaitSaves(t, c, strconv.Itoa(round/2+1))
			backup = savedFile(t, s)
		} else {
			backup = fetchFile(t, s)
		}
		restored := servertest.Start(t, on(backup.disk(t, 0))).Dial()
		n := restored.Must("GET", "count").Int()
		entries, elements := restored.Must("XRANGE", "stream", "-", "+").Elems, restored.Must("LRANGE", "list", "0", "-1").Texts()
		pending := restored.Must("XPENDING", "stream", "g").Elems[0].Int()
		if int64(n) < atLeast || len(entries) != n || pending != n || len(elements) != window {
			t.Fatalf("after %d writes: count %d, %d entries, %d pending, %d elements", atLeast, n, len(entries), pending, len(elements))
		}
		for i, e := range entries {
			if !e.Matches(fmt.Sprintf(`["%d-0", ["n", "%[1]d"]]`, i+1)) || i < window && elements[i] != strconv.Itoa(n-window+i+1) {
				t.Fatalf("entry %d is %s, and the list %q", i, e, elements)
			}
		}
	}
}
