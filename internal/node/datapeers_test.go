package node_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/servertest/gen"
	"github.com/millrace-mq/millrace/internal/vfs"
)

var seeds = flag.Uint64("seeds", 1, "runs of each random test")

type peer struct {
	name    string
	dialect rdb.Dialect
	start   func(t testing.TB, flags ...string) *servertest.Process
}

func startValkey(t testing.TB, flags ...string) *servertest.Process {
	path, err := exec.LookPath(cmp.Or(os.Getenv("VALKEY_SERVER"), "valkey-server"))
	if err != nil {
		t.Skip("needs Valkey 9.1: set VALKEY_SERVER or put valkey-server on PATH")
	}
	addr := servertest.SocketAddr(t)
	argv := []string{path, "--port", "0", "--unixsocket", addr.Name, "--save", ""}
	return servertest.StartProcess(t, addr, "Ready to accept", append(argv, flags...)...)
}

func withPeers(t *testing.T, test func(t *testing.T, p peer)) {
	t.Parallel()
	for _, p := range []peer{{"Redis", rdb.Redis, servertest.StartRedis}, {"Valkey", rdb.Valkey, startValkey}} {
		t.Run(p.name, func(t *testing.T) { test(t, p) })
	}
}

// in starts the peer on dir, with its deepest checks of what it loads.
func (p peer) in(t *testing.T, dir, appendOnly string) (*servertest.Process, *servertest.Client) {
	s := p.start(t, "--dir", dir, "--appendonly", appendOnly, "--sanitize-dump-payload", "yes")
	return s, s.Dial()
}

// digest reads from c what p has too.
func (p peer) digest(c *servertest.Client) servertest.Digest {
	d := c.Digest()
	for i := range d {
		switch r := &d[i].Reply; {
		case d[i].Args[0] == "XINFO" && p.dialect == rdb.Valkey:
			dropFields(r)
		case d[i].Args[0] == "ZRANGE": // one score can be printed in several ways
			for j := 1; j < len(r.Elems); j += 2 {
				score, _ := strconv.ParseFloat(r.Elems[j].Text, 64)
				r.Elems[j].Text = fmt.Sprint(score + 0)
			}
		}
	}
	return d
}

func dropFields(r *servertest.Reply) {
	var kept []servertest.Reply
	for i := 0; i < len(r.Elems); i++ {
		switch name, _, _ := strings.Cut(r.Elems[i].Text, "-"); name {
		case "idmp", "pids", "iids", "nacked", "lag": // unlike Redis, Valkey counts trimmed entries as lag
			i++
		default:
			dropFields(&r.Elems[i])
			kept = append(kept, r.Elems[i])
		}
	}
	r.Elems = kept
}

// scramble runs random commands of every family.
func scramble(c *servertest.Client, seed uint64) {
	families := gen.Families()
	g := gen.New(families[len(families)-1], seed, gen.BothServers)
	for range 20 {
		var commands [][]string
		for range 100 {
			if step := g.Next(); step.Role == gen.Worker {
				commands = append(commands, step.Commands...)
			}
		}
		c.Pipeline(commands...)
	}
	c.Do("DISCARD")
}

func TestThereAndBackAndThereAgain(t *testing.T) {
	withPeers(t, func(t *testing.T, p peer) {
		for seed := range 2 * *seeds {
			dir, back, mode := t.TempDir(), t.TempDir(), []string{"yes", "no"}[seed%2]
			// leave has the peer change its data and stop, and returns what it would load again.
			leave := func(s *servertest.Process, c *servertest.Client, seed uint64) servertest.Digest {
				scramble(s.Dial(), seed)
				if mode == "no" {
					c.Must("SAVE")
				}
				s.Restart()
				defer s.Kill()
				return replayed(p.digest(s.Dial()))
			}
			s, c := p.in(t, dir, mode)
			want := leave(s, c, seed)
			n, ours := startIn(t, dir)
			same(t, "there", replayed(p.digest(ours)), want)

			if p.dialect == rdb.Redis { // these commands go beyond what Valkey can keep
				scramble(servertest.Dial(t, n.Addr()), seed+1000)
			}
			ours.Must("FUNCTION", "LOAD", "#!lua name=moved\nredis.register_function('moved', function() return 7 end)")
			want = p.digest(ours)
			must(t, n.Close())
			cfg := config.Default()
			cfg.Dir = dir
			_, err := node.Export(vfs.OS(), cfg, back, p.dialect)
			must(t, err)
			s, c = p.in(t, back, mode)
			same(t, "back", p.digest(c), want)
			c.Want(":7", "FCALL", "moved", "0")

			want = leave(s, c, seed+2000)
			_, ours = startIn(t, back)
			same(t, "there again", replayed(p.digest(ours)), want)
		}
	})
}

func TestPeersSkipTheAdditions(t *testing.T) {
	withPeers(t, func(t *testing.T, p peer) {
		dir := t.TempDir()
		n, c := startIn(t, dir)
		c.Must("XGROUP", "CREATE", "q", "g", "0", "MKSTREAM")
		c.Must("XADD", "q", "1-1", "f", "v")
		c.Must("XGROUP", "CONFIG", "q", "g", "REDELIVER", "1000")
		c.Must("XSCHEDULE", "q", "DELAY", "1000000", "later", "f", "v")
		c.Must("SCRIPT", "LOAD", "return 1")
		if p.dialect == rdb.Redis {
			fillQueue(c)
		}
		c.Must("SAVE")
		want, payload := p.digest(c), c.Must("DUMP", "q").Text
		must(t, n.Close())
		_, c = p.in(t, dir, "no")
		c.Want("+OK", "RESTORE", "q", "0", payload, "REPLACE")
		same(t, "in "+p.name, p.digest(c), want)
	})
}

func TestRedisCLIFetchesAFile(t *testing.T) {
	t.Parallel()
	cli, err := exec.LookPath(filepath.Join(filepath.Dir(os.Getenv("REDIS_SERVER")), "redis-cli"))
	if err != nil {
		if cli, err = exec.LookPath("redis-cli"); err != nil {
			t.Skip("needs redis-cli, beside REDIS_SERVER or on PATH")
		}
	}
	s, dir := servertest.Start(t, on(recorded(t, "redis-8.8").disk(t, 0))), t.TempDir()
	if out, err := exec.Command(cli, "-u", "redis://"+s.Addr().String(), "--rdb", filepath.Join(dir, "dump.rdb")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	_, c := startIn(t, dir)
	same(t, "the fetched file", c.Digest(), s.Dial().Digest())
}
