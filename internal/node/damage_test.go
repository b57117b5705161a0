package node_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/check"
	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs"
)

var flips = flag.Int("flips", 3, "bits to flip in each file, one at a time")

const repairedDir = "repaired"

func flipping(at int) func([]byte) []byte {
	return func(b []byte) []byte {
		b = bytes.Clone(b)
		b[at] ^= 1 << (at % 8)
		return b
	}
}

// harmed returns copies of a folder, in each of which one thing has happened to a file.
func (f files) harmed(name string) map[string]files {
	all, size := map[string]files{"removed": maps.Clone(f)}, len(f[name])
	if delete(all["removed"], name); size == 0 {
		return all
	}
	all["halved"] = maps.Clone(f).with(name, func(b []byte) []byte { return b[:size/2] })
	for i := range *flips {
		at := (2*i + 1) * size / (2 * *flips)
		all[fmt.Sprint("flipped at ", at)] = maps.Clone(f).with(name, flipping(at))
	}
	return all
}

// changedOn returns the files that a disk has otherwise than f, or not at all, or in addition.
func (f files) changedOn(t *testing.T, disk vfs.FS) (names []string) {
	now := filesOn(t, disk)
	for name, was := range f {
		if is, ok := now[name]; !ok || !bytes.Equal(is, was) {
			names = append(names, name)
		}
		delete(now, name)
	}
	return slices.AppendSeq(names, maps.Keys(now))
}

func TestDamageNeverAltersAnAnswer(t *testing.T) {
	t.Parallel()
	for _, l := range []layout{single, clustered, dumped} {
		for ending, crash := range map[string]bool{"stopped": false, "crashed": true} {
			t.Run(string(l)+"-"+ending, func(t *testing.T) {
				t.Parallel()
				sound, want := l.write(t, crash)
				for name := range sound {
					for harm, folder := range sound.harmed(name) {
						t.Run(name+" "+harm, func(t *testing.T) { l.tryDamaged(t, folder, name, want) })
					}
				}
			})
		}
	}
}

// tryDamaged checks, repairs and starts on a folder in which the named file is harmed.
func (l layout) tryDamaged(t *testing.T, folder files, name string, want servertest.Digest) {
	disk := folder.disk(t, 0)
	report, err := check.Repair(disk, dataDir, repairedDir)
	must(t, err)
	if changed := folder.changedOn(t, disk); changed != nil {
		t.Errorf("the repair changed %s", changed)
	}
	for _, damage := range report.Damage {
		if !strings.Contains(damage.Error(), name) {
			t.Errorf("the check blames another file: %v", damage)
		}
	}
	if l != dumped {
		if got := openRepaired(t, disk).FullDigest(); len(report.Lost) == 0 {
			same(t, "a repair that lost nothing", got, want)
		} else if len(report.Damage) == 0 {
			t.Errorf("no damage, but lost %q", report.Lost)
		}
	}

	var failures []string
	if _, c, err := l.reopen(t, disk, dataDir); err != nil {
		failures = []string{err.Error()}
		// A cluster's node is already running, and may have voted, when it applies its log.
		running := strings.Contains(err.Error(), "of the cluster's log")
		if changed := folder.changedOn(t, disk); changed != nil && !running {
			t.Errorf("%s changed, although: %v", changed, err)
		}
	} else if failures = readQueues(t, c, want); failures == nil {
		same(t, "the damaged folder", c.FullDigest(), want)
	}
	for _, failure := range failures {
		if !strings.Contains(failure, name) || len(report.Damage) == 0 {
			t.Errorf("the server says %q, and the check %q", failure, report.Damage)
		}
	}
}

// readQueues returns the errors in reading lists and streams, and checks the other replies.
func readQueues(t *testing.T, c *servertest.Client, want servertest.Digest) (failures []string) {
	for _, e := range want {
		if !slices.Contains([]string{"SELECT", "LRANGE", "XINFO"}, e.Args[0]) {
			continue
		}
		if got := c.Do(e.Args...); got.Failed() {
			failures = append(failures, got.Text)
		} else if !got.Matches(e.Reply.String()) {
			t.Errorf("got %s\nwant %s", got, e)
		}
	}
	return failures
}

func openRepaired(t *testing.T, disk vfs.FS) *servertest.Client {
	t.Helper()
	report, err := check.Folder(disk, repairedDir)
	must(t, errors.Join(append(report.Damage, err)...))
	_, c, err := single.reopen(t, disk, repairedDir)
	must(t, err)
	return c
}

// repairAfter has fill write to a server, damages its folder and repairs that.
func repairAfter(t *testing.T, fill func(*servertest.Client), harm func(files)) (check.Report, *servertest.Client) {
	t.Parallel()
	disk := smallDisk(t)
	n, c, err := single.start(t, disk, dataDir, servertest.NewClock())
	must(t, err)
	fill(c)
	n.Abort()
	folder := filesOn(t, disk.Kill())
	harm(folder)
	disk = folder.disk(t, 0)
	report, err := check.Repair(disk, dataDir, repairedDir)
	must(t, err)
	t.Logf("%v\nlost:\n%s", errors.Join(report.Damage...), strings.Join(report.Lost, "\n"))
	return report, openRepaired(t, disk)
}

// spoil flips a bit of text in the file of a series that holds it.
func (f files) spoil(t *testing.T, series, text string) {
	t.Helper()
	for name, data := range f {
		if at := bytes.Index(data, []byte(text)); at >= 0 && strings.HasPrefix(name, series) {
			f.with(name, flipping(at))
			return
		}
	}
	t.Fatalf("no %s file holds %q", series, text)
}

func TestRepairNamesTheEntriesOfDamagedChunks(t *testing.T) {
	const count = 100
	report, c := repairAfter(t, func(c *servertest.Client) {
		for i := range count {
			runAll(t, c, commandsOf(fmt.Sprintf("RPUSH l element-%02d\nXADD s %d-1 f entry-%02d", i, i, i), ""))
		}
		c.Must("XGROUP", "CREATE", "s", "g", "0")
		checkpoint(t, c)
		c.Must("XDEL", "s", "99-1", "50-1") // replaying this needs the damaged chunk
		c.Must("SET", "after", "kept")
	}, func(f files) {
		for _, text := range []string{"element-20", "element-70", "entry-50"} {
			f.spoil(t, "chunks", text)
		}
	})
	if len(report.Damage) != 3 || len(report.Lost) != 3 {
		t.Fatal("want three of each")
	}
	lostElements, lostEntries := map[int]bool{}, map[int]bool{99: true}
	for _, line := range report.Lost {
		var n, from, to int
		lost := lostElements
		if _, err := fmt.Sscanf(line, `list "l" in database 0: %d elements, at indexes %d to %d`, &n, &from, &to); err != nil {
			_, err = fmt.Sscanf(line, `stream "s" in database 0: %d entries from %d-1 to %d-1`, &n, &from, &to)
			must(t, err)
			lost = lostEntries
		}
		if n != to-from+1 || n > 10 {
			t.Errorf("too much, or a wrong count: %s", line)
		}
		for i := from; i <= to; i++ {
			lost[i] = true
		}
	}
	var elements, entries []string
	for i := range count {
		if !lostElements[i] {
			elements = append(elements, fmt.Sprintf(`"element-%02d"`, i))
		}
		if !lostEntries[i] {
			entries = append(entries, fmt.Sprintf(`["%d-1", ["f", "entry-%02d"]]`, i, i))
		}
	}
	c.Want("["+strings.Join(elements, ", ")+"]", "LRANGE", "l", "0", "-1")
	c.Want(`[["s", [`+strings.Join(entries, ", ")+"]]]", "XREADGROUP", "GROUP", "g", "c", "STREAMS", "s", ">")
	c.Want(`"kept"`, "GET", "after")
}

func TestRepairKeepsTheLogBeforeItsFirstDamage(t *testing.T) {
	report, c := repairAfter(t, func(c *servertest.Client) {
		for i := 1; i <= 30; i++ {
			c.Must("RPUSH", "l", fmt.Sprintf("record-%02d", i))
		}
	}, func(f files) {
		f.spoil(t, "log", "record-04")
		f.spoil(t, "log", "record-27")
		delete(f, "log-000000000001")
	})
	if want := []string{"the log from record 4 on; the last one that can be seen is 30"}; len(report.Damage) != 3 || !slices.Equal(report.Lost, want) {
		t.Errorf("want three kinds of damage, and %q", want)
	}
	c.Want(`["record-01", "record-02", "record-03"]`, "LRANGE", "l", "0", "-1")
}

func TestRepairNamesTheKeysOfADamagedPiece(t *testing.T) {
	const count = 40
	value := func(i int) string { return fmt.Sprintf("value-%02d", i) + strings.Repeat(".", 30<<10) }
	report, c := repairAfter(t, func(c *servertest.Client) {
		for i := range count {
			c.Must("SET", fmt.Sprint("k", i), value(i))
		}
		checkpoint(t, c)
		runAll(t, c, commandsOf("COPY k7 copy\nBITOP NOT derived k7\nRENAME k7 moved\nSET k7 new", ""))
	}, func(f files) { f.spoil(t, "checkpoint", "value-07") })
	isLost := func(key string) bool {
		return slices.Contains(report.Lost, `string "`+key+`" in database 0: all of it`)
	}
	for _, key := range []string{"copy", "derived", "moved"} {
		if c.Want(":0", "EXISTS", key); !isLost(key) {
			t.Errorf("%s is not named", key)
		}
	}
	c.Want(`"new"`, "GET", "k7")
	for i := range count {
		if key := fmt.Sprint("k", i); i != 7 && (c.Must("GET", key).Text == value(i)) == isLost(key) {
			t.Errorf("the report is wrong about %s", key)
		}
	}
	if report.Keys < count-10 {
		t.Errorf("only %d keys are left", report.Keys)
	}
}

func TestAnInterruptedRepairIsRefused(t *testing.T) {
	t.Parallel()
	folder, want := single.write(t, true)
	for at, done := 1, false; !done; at++ {
		disk := folder.disk(t, uint64(at))
		disk.CutPowerAt(at)
		_, err := check.Repair(disk, dataDir, repairedDir)
		done, disk = err == nil, disk.PowerLoss()
		// Before its first file, the new folder is like any empty one.
		if names, _ := disk.List(repairedDir); len(names) > 1 || done {
			if _, c, err := single.reopen(t, disk, repairedDir); err == nil {
				same(t, fmt.Sprint("after a power cut at ", at), c.FullDigest(), want)
			} else if done {
				t.Fatal(err)
			}
		}
	}
}

func TestAPowerCutIsNoDamage(t *testing.T) {
	t.Parallel()
	for at, done := 1, false; !done; at++ {
		disk := smallDisk(t)
		n, c, err := single.start(t, disk, dataDir, servertest.NewClock())
		must(t, err)
		disk.CutPowerAt(at)
		for range 2 {
			c.Do("RPUSH", "l", strings.Repeat("x", 20<<10), strings.Repeat("y", 20<<10))
			c.Do("BGREWRITEAOF")
			servertest.Eventually(t, "the checkpoint", func() bool {
				return !strings.Contains(c.Do("INFO", "persistence").Text, "aof_rewrite_in_progress:1")
			})
		}
		c.Close()
		done = n.Close() == nil
		report, err := check.Folder(disk.PowerLoss(), dataDir)
		if err := errors.Join(append(report.Damage, err)...); err != nil || report.Lost != nil || done && report.Keys != 1 {
			t.Fatalf("after a power cut at %d, with %d keys: %v %q", at, report.Keys, err, report.Lost)
		}
	}
}
