package node_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// logOf returns a folder with these commands, as Redis or Valkey logs them.
func logOf(commands string) files {
	var log resp.Writer
	for line := range strings.Lines(strings.TrimSpace(commands)) {
		log.BulkStrings(strings.Fields(line)...)
	}
	return files{"appendonly.aof": log.Bytes()}
}

func TestImportsWhatOnlyALogMaySay(t *testing.T) {
	t.Parallel()
	c := servertest.Start(t, on(logOf(`
		XADD s IDMP p reused 1-0 n first
		XADD s IDMP p reused * n repeat
		XADD s IDMPAUTO p * n repeat-of-one-in-the-base
		XADD s IDMP p reused 4000000000000-0 n second
		XADD s IDMPAUTO p 4000000000000-1 n third
		XADD t 1-1 n 1
		XADD t 1-2 n 2
		XADD t MAXLEN = 1 LIMIT 1 IDMP 7 8 1-3 n 3
		HSETEX h PXAT 100000000000000 FIELDS 2 a 1 b 2
		HPEXPIREAT h 9000000000000000000 FIELDS 1 b`).disk(t, 0))).Dial()
	c.Want(`"4000000000000-0"`, "XADD", "s", "IDMP", "p", "reused", "*", "n", "again")
	c.Want(`"4000000000000-1"`, "XADD", "s", "IDMPAUTO", "p", "*", "n", "third")
	c.Want(`[["1-0", ["n", "first"]], ["4000000000000-0", ["n", "second"]], ["4000000000000-1", ["n", "third"]]]`, "XRANGE", "s", "-", "+")
	c.Want(`[["1-3", ["n", "3"]]]`, "XRANGE", "t", "-", "+")
	c.Want(`[:100000000000000, :281474976710655]`, "HPEXPIRETIME", "h", "FIELDS", "2", "a", "b")
	c.Want("-ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs", "XADD", "t", "IDMP", "p", "i", "2-0", "n", "4")
}

func TestALoggedCommandThatFailsSaysWhatToDo(t *testing.T) {
	t.Parallel()
	_, err := servertest.TryStart(t, on(logOf("GEOSEARCHSTORE d g BYPOLYGON 3 0 0 0 3 3 0").disk(t, 0)))
	if err == nil || !strings.Contains(err.Error(), "BGREWRITEAOF") {
		t.Errorf("got %v", err)
	}
}

func TestImportsALogRewrittenAsCommands(t *testing.T) {
	withPeers(t, func(t *testing.T, p peer) {
		for seed := range *seeds {
			dir := t.TempDir()
			s, c := p.in(t, dir, "yes")
			c.Must("CONFIG", "SET", "aof-use-rdb-preamble", "no", "aof-timestamp-enabled", "yes")
			scramble(s.Dial(), seed)
			if p.dialect == rdb.Redis {
				c.Must("XADD", "trimmed", "IDMP", "p", "i", "*", "f", "v")
				c.Must("XADD", "trimmed", "MAXLEN", "1", "IDMP", "p", "j", "*", "f", "v")
			}
			checkpoint(t, c)
			s.Restart()
			want := replayed(p.digest(s.Dial()))
			s.Kill()
			_, ours := startIn(t, dir)
			same(t, "the import", replayed(p.digest(ours)), want)
		}
	})
}

const edgeBytes = 16378

func TestAnEdgeItemIsKeptFromServersThatMisreadIt(t *testing.T) {
	withPeers(t, func(t *testing.T, p peer) {
		dir, back := t.TempDir(), t.TempDir()
		n, c := startIn(t, dir)
		for size, want := range map[int]uint16{edgeBytes - 1: 11, edgeBytes: 14, edgeBytes + 1: 11} {
			c.Must("XADD", fmt.Sprint(size), "1-1", "f", strings.Repeat("v", size), "g", "w")
			payload := []byte(c.Must("DUMP", fmt.Sprint(size)).Text)
			if got := binary.LittleEndian.Uint16(payload[len(payload)-10:]); got != want {
				t.Errorf("a value of %d bytes gives a payload of version %d", size, got)
			}
		}
		want, cfg := p.digest(c), config.Default()
		must(t, n.Close())
		cfg.Dir = dir
		report, err := node.Export(vfs.OS(), cfg, back, p.dialect)
		if must(t, err); report.LoadsIn != map[rdb.Dialect]string{rdb.Redis: "Redis 8.8 or later", rdb.Valkey: "Valkey 9.1 or later"}[p.dialect] {
			t.Errorf("it loads in %s", report.LoadsIn)
		}
		_, c = p.in(t, back, "no")
		same(t, "in "+p.name, p.digest(c), want)
	})
}
