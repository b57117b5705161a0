package node_test

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/node"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

const (
	dataDir   = "millrace-data"
	increment = "appendonlydir/appendonly.aof.2.incr.aof"
)

// files holds the contents of a folder, by name.
type files map[string][]byte

func readFolder(t *testing.T, dir string) files {
	t.Helper()
	all := files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			all[name], err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	})
	must(t, err)
	return all
}

// recorded returns what a real server wrote: its RDB and append-only files hold the same.
func recorded(t *testing.T, server string) files {
	return readFolder(t, filepath.Join("..", "rdb", "testdata", server))
}

func (f files) only(prefix string) files {
	maps.DeleteFunc(f, func(name string, _ []byte) bool { return !strings.HasPrefix(name, prefix) })
	return f
}

func (f files) with(name string, edit func([]byte) []byte) files {
	f[name] = edit(f[name])
	return f
}

func (f files) writeTo(t *testing.T, disk vfs.FS, dir string) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(f)) {
		path := filepath.Join(dir, name)
		must(t, errors.Join(disk.MkdirAll(filepath.Dir(path)), vfs.WriteFile(disk, path, f[name]), disk.SyncDir(filepath.Dir(path))))
	}
}

func (f files) disk(t *testing.T, seed uint64) *memfs.FS {
	disk := memfs.New(seed)
	f.writeTo(t, disk, dataDir)
	return disk
}

func (f files) checkUntouched(t *testing.T, disk vfs.FS) {
	t.Helper()
	for name, want := range f {
		if got, err := vfs.ReadFile(disk, filepath.Join(dataDir, name)); !bytes.Equal(got, want) {
			t.Errorf("%s has changed: %v", name, err)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appending(text string) func([]byte) []byte {
	return func(b []byte) []byte { return append(b, text...) }
}

func on(disk *memfs.FS, settings ...string) servertest.Options {
	return servertest.Options{Disk: disk, Settings: settings}
}

// startIn runs a node in a real folder.
func startIn(t *testing.T, dir string, flags ...string) (*node.Node, *servertest.Client) {
	t.Helper()
	cfg, err := config.Load(append([]string{"--dir", dir}, flags...))
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	n, err := node.Start(node.Options{Config: cfg, Listener: listener})
	must(t, err)
	t.Cleanup(n.Abort)
	return n, servertest.Dial(t, n.Addr())
}

func same(t *testing.T, what string, got, want servertest.Digest) {
	t.Helper()
	if diff := got.Diff(want); diff != "" || len(want) == 0 {
		t.Fatalf("%s:\n%s", what, diff)
	}
}

// replayed hides what Redis's append-only files do not record.
func replayed(d servertest.Digest) servertest.Digest {
	for i := range d {
		d[i].Reply.Fields(func(r *servertest.Reply) { r.Text = "0" }, "active-time", "iids-duplicates")
	}
	return d
}

func TestImportsWhatRealServersWrote(t *testing.T) {
	t.Parallel()
	for _, server := range []string{"redis-6.2", "redis-7.2", "redis-7.4", "redis-8.8", "valkey-9.1"} {
		var digests []servertest.Digest
		for _, source := range []string{"dump", "append"} {
			folder := recorded(t, server).only(source)
			s := servertest.Start(t, on(folder.disk(t, 0)))
			s.Restart()
			c := s.Dial()
			c.Want(`:27`, "DBSIZE")
			c.Want(`"2"`, "GET", "reprieved")
			c.Want(`:4000000000000`, "PEXPIRETIME", "expiring")
			c.Want(`[["1-2", "bob", :…, :3]]`, "XPENDING", "later:stream", "g", "-", "+", "9")
			if server != "redis-6.2" {
				c.Want(`:1`, "FCALL", "one", "0")
			}
			folder.checkUntouched(t, s.Disk)
			digests = append(digests, replayed(c.Digest()))
		}
		if server != "redis-6.2" && server != "redis-7.2" { // which do not log what a group has read
			same(t, server+"'s append-only files against its RDB file", digests[1], digests[0])
		}
	}
}

func TestWhatCannotBeImportedStopsEveryStart(t *testing.T) {
	t.Parallel()
	cut := func(b []byte) []byte { return b[:len(b)-3] }
	redis := func(source string) files { return recorded(t, "redis-8.8").only(source) }
	without := func(name string) files { f := redis(""); delete(f, "appendonlydir/appendonly.aof"+name); return f }
	for _, tt := range []struct {
		want     string
		folder   files
		settings []string
	}{
		{"dump.rdb: at byte", redis("dump").with("dump.rdb", cut), nil},
		{"it ends too soon", files{"dump.rdb": nil}, nil},
		{`key "a" in database 0: an array`, files{"dump.rdb": []byte("REDIS0014\x00\x01k\x01v\x1c\x01a")}, nil},
		{"the key appears twice", files{"dump.rdb": []byte("REDIS0014\x00\x01k\x01v\x00\x01k\x01v")}, nil},
		{"database 3: raise the setting databases", redis("dump"), []string{"databases", "2"}},
		{"database 3: raise the setting databases", redis("append"), []string{"databases", "2"}},
		{`"JSON.SET" "k"`, redis("").with(increment, appending("*2\r\n$8\r\nJSON.SET\r\n$1\r\nk\r\n")), nil},
		{`"ARSET"`, redis("").with(increment, appending("*1\r\n$5\r\nARSET\r\n")), nil},
		{"WRONGTYPE", redis("").with(increment, appending("*3\r\n$4\r\nsadd\r\n$9\r\nelsewhere\r\n$1\r\nx\r\n")), nil},
		{"expected '*'", redis("").with(increment, appending("junk")), nil},
		{"incomplete", redis("").with(increment, cut), []string{"aof-load-truncated", "no"}},
		{"2.base.rdb", without(".2.base.rdb"), nil},
		{"appendonly.aof.manifest: restore that file", without(".manifest"), nil},
		{"set appendfilename", redis(""), []string{"appendfilename", "other"}},
	} {
		disk := tt.folder.disk(t, 0)
		for _, mode := range []string{"yes", "no", "yes"} {
			_, err := servertest.TryStart(t, on(disk, append(tt.settings, "appendonly", mode)...))
			if err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("appendonly %s: got %v, want %s", mode, err, tt.want)
			}
		}
		tt.folder.checkUntouched(t, disk)
	}
}

func TestNothingExpiresDuringReplay(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	for _, line := range []string{
		"set s 1 pxat 5", "incr s", "persist s",
		"hset h f 1", "hpexpireat h 5 fields 1 f", "hincrby h f 1", "hpersist h fields 1 f",
		"xadd x 1-1 f v", "pexpireat x 5000", "xgroup create x g 0", "xclaim x g c 0 1-1 time 4000 force", "persist x",
		"set gone 1 pxat 5", "setex relative 1000 v", "xadd trimmed maxlen = 0 limit 9 1-1 limit 9",
	} {
		log.WriteString(wire(strings.Fields(line)))
	}
	torn := wire([]string{"multi"}) + wire([]string{"del", "s"})
	c := servertest.Start(t, on(files{"appendonly.aof": []byte(log.String() + torn)}.disk(t, 0))).Dial()
	c.Want(`["2", $-1, "v"]`, "MGET", "s", "gone", "relative")
	c.Want(`"2"`, "HGET", "h", "f")
	c.Want(`…"pending", [["1-1", "c", :4000, :…]]…`, "XINFO", "STREAM", "x", "FULL")
	c.Want(`:0`, "XLEN", "trimmed")
}

func TestTheNewerOfRedissFilesIsTaken(t *testing.T) {
	t.Parallel()
	const saved = "REDIS0011\xfa\x05ctime\x0a1700000000\x00\x01k\x04dump\xff\x00\x00\x00\x00\x00\x00\x00\x00"
	for _, tt := range []struct {
		appendedAfter time.Duration
		mode, want    string
	}{
		{time.Second, "yes", `"log"`}, {time.Second, "no", `"log"`},
		{-time.Second, "yes", `"log"`}, {-time.Second, "no", `"dump"`},
		{-time.Hour, "yes", `"dump"`},
	} {
		dir, at := t.TempDir(), time.Unix(1700000000, 0).Add(tt.appendedAfter+time.Second)
		files{"dump.rdb": []byte(saved), "appendonly.aof": []byte(wire([]string{"set", "k", "log"}))}.writeTo(t, vfs.OS(), dir)
		must(t, os.Chtimes(filepath.Join(dir, "appendonly.aof"), at, at))
		_, c := startIn(t, dir, "--appendonly", tt.mode)
		if got := c.Do("GET", "k").String(); got != tt.want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}

// atEveryStep cuts the power at each step of a start, and checks the next start.
func atEveryStep(t *testing.T, prepare func(seed uint64) *memfs.FS, mode string, check func(*memfs.FS)) {
	for step := 1; ; step++ {
		disk := prepare(uint64(step))
		disk.CutPowerAt(step)
		s, err := servertest.TryStart(t, on(disk, "appendonly", mode))
		s.Abort()
		if check(disk.PowerLoss()); err == nil {
			return
		}
	}
}

func TestImportIsAllOrNothingAcrossPowerCuts(t *testing.T) {
	t.Parallel()
	folder := recorded(t, "redis-8.8")
	want := replayed(servertest.Start(t, on(folder.disk(t, 0))).Dial().Digest())
	atEveryStep(t, func(seed uint64) *memfs.FS { return folder.disk(t, seed) }, "yes", func(disk *memfs.FS) {
		s := servertest.Start(t, on(disk))
		defer s.Abort()
		same(t, "after a power cut", replayed(s.Dial().Digest()), want)
	})
}

func TestALargeImportSpillsAsItGoes(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	c := s.Dial()
	// Each key is longer than one read of the file.
	c.Must("EVAL", `for i = 1, 100 do
		local v = i .. string.rep('x', 3000)
		redis.call('rpush', 'l', v) redis.call('xadd', 'x', i, 'f', v) redis.call('sadd', 's', v)
		redis.call('hset', 'h', i, v) redis.call('zadd', 'z', i, v)
	end`, "0")
	c.Must("SAVE")
	folder, want := savedFile(t, s), c.Digest()
	small := []string{"chunk-cache-bytes", "64kb"}

	s = servertest.Start(t, on(folder.disk(t, 0), small...))
	steps := s.Disk.Ops()
	s.Restart()
	s.Dial().Must("SAVE")
	same(t, "a file of spilled data", servertest.Start(t, on(savedFile(t, s).disk(t, 0))).Dial().Digest(), want)

	for _, step := range []int{steps / 2, steps * 3 / 4} {
		disk := folder.disk(t, uint64(step))
		disk.CutPowerAt(step)
		if _, err := servertest.TryStart(t, on(disk, small...)); err == nil {
			t.Fatalf("the import ended before step %d", step)
		}
		same(t, "after a power cut", servertest.Start(t, on(disk.PowerLoss(), small...)).Dial().Digest(), want)
	}
}

// run starts a server, runs one command and stops cleanly.
func run(t *testing.T, disk *memfs.FS, mode, want string, args ...string) *memfs.FS {
	t.Helper()
	s := servertest.Start(t, on(disk, "appendonly", mode))
	c := s.Dial()
	c.Want(want, args...)
	c.Close()
	must(t, s.Close())
	return disk
}

func TestChangingModeNeverStartsFromOlderData(t *testing.T) {
	t.Parallel()
	for _, modes := range []string{"yes no no yes yes no yes", "no yes no"} {
		disk := recorded(t, "redis-8.8").disk(t, 0)
		for i, mode := range strings.Fields(modes) {
			run(t, disk, mode, ":"+string(rune('3'+i)), "INCR", "reprieved")
		}
	}
	// An emptied log is still the data.
	disk := run(t, recorded(t, "redis-8.8").disk(t, 0), "yes", "+OK", "SAVE")
	run(t, run(t, run(t, disk, "yes", "+OK", "FLUSHALL"), "yes", ":0", "DBSIZE"), "no", ":0", "DBSIZE")
}

func TestChangingModeSurvivesPowerCuts(t *testing.T) {
	t.Parallel()
	for from, to := range map[string]string{"yes": "no", "no": "yes"} {
		prepare := func(seed uint64) *memfs.FS {
			return run(t, run(t, memfs.New(seed), to, ":1", "INCR", "n"), from, ":2", "INCR", "n")
		}
		atEveryStep(t, prepare, to, func(disk *memfs.FS) { run(t, disk, from, ":3", "INCR", "n") })
	}
}

func TestChangedFilesOfRedissAreRefused(t *testing.T) {
	t.Parallel()
	newDump := recorded(t, "redis-7.4").only("dump")
	longerLog := recorded(t, "redis-8.8").only(increment).with(increment, appending(wire([]string{"del", "text"})))
	for _, tt := range []struct {
		imported, changed files
		modes             []string
	}{
		{recorded(t, "redis-8.8"), longerLog, []string{"yes", "yes"}},
		{recorded(t, "redis-8.8"), longerLog, []string{"no", "no"}},
		{recorded(t, "redis-8.8"), longerLog, []string{"no", "yes"}},
		{recorded(t, "redis-8.8"), newDump, []string{"yes", "no"}},
		{files{}, newDump, []string{"yes", "yes"}},
	} {
		disk := run(t, tt.imported.disk(t, 0), tt.modes[0], ":1", "INCR", "ours")
		tt.changed.writeTo(t, disk, dataDir)
		name := slices.Collect(maps.Keys(tt.changed))[0]
		if _, err := servertest.TryStart(t, on(disk, "appendonly", tt.modes[1])); err == nil || !strings.Contains(err.Error(), name+". To go on") {
			t.Fatalf("%v with a changed %s: %v", tt.modes, name, err)
		}
		tt.changed.checkUntouched(t, disk)
		must(t, disk.Remove(filepath.Join(dataDir, name)))
		run(t, disk, tt.modes[1], ":2", "INCR", "ours")
	}
}

func TestOneServerToAFolderWithoutALog(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, on(nil, "appendonly", "no"))
	for _, mode := range []string{"yes", "no"} {
		if _, err := servertest.TryStart(t, on(s.Disk, "appendonly", mode)); !errors.Is(err, vfs.ErrLocked) {
			t.Errorf("appendonly %s: %v", mode, err)
		}
	}
}

func TestExportNamesWhatIsDropped(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"yes", "no"} {
		s := servertest.Start(t, servertest.Options{Clock: servertest.NewClock(), Settings: []string{"appendonly", mode}})
		c := s.Dial()
		fillQueue(c)
		c.Must("SAVE")
		if _, err := node.Export(s.Disk, config.Default(), "new", rdb.Redis); !errors.Is(err, vfs.ErrLocked) {
			t.Errorf("beside a running server: %v", err)
		}
		c.Close()
		must(t, s.Close())
		report, err := node.Export(s.Disk, config.Default(), "new", rdb.Valkey)
		must(t, err)
		for _, want := range []string{
			"loaded scripts (1)", `stream "jobs" in database 0: scheduled entries (1`, "XCFGSET", "IDMP",
			`group "g" (XGROUP CONFIG)`, "redriven entries (1)", `consumer "released"`,
		} {
			if got := strings.Join(report.Dropped, "\n"); !strings.Contains(got, want) {
				t.Errorf("%q lacks %q", got, want)
			}
		}
		if _, err := node.Export(s.Disk, config.Default(), "new", rdb.Redis); err == nil || err.Error() != "new is not empty" {
			t.Errorf("onto an earlier export: %v", err)
		}
	}
	if _, err := node.Export(memfs.New(0), config.Default(), "new", rdb.Redis); err == nil {
		t.Error("a missing folder was exported")
	}
}
