package test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs"
)

const (
	outsizedItems = 1500
	errHoldsMuch  = "-ERR the command would hold more of a backlog in memory than half of 'maxmemory-clients'…"
)

// outsizedBacklog returns a node whose stream s and list l each have several times
// more on disk than a command may hold. The commands run before it is so confined.
func outsizedBacklog(t *testing.T, itemBytes int, commands ...string) *servertest.Node {
	n := servertest.Start(t, servertest.Options{Settings: []string{"chunk-bytes", "8kb"}})
	c, adds := n.Dial(), [][]string{{"XGROUP", "CREATE", "s", "g", "0", "MKSTREAM"}}
	for i := 1; i <= outsizedItems; i++ {
		item := fmt.Sprintf("%0*d", itemBytes, i)
		adds = append(adds, []string{"XADD", "s", fmt.Sprint(i), "f", item}, []string{"RPUSH", "l", item})
	}
	c.Pipeline(adds...)
	mustAll(c, append(commands, "BGREWRITEAOF")...)
	n.FinishCheckpoint(c)
	n.Settings = append(n.Settings, "memory-limit", fmt.Sprint(2*itemBytes*outsizedItems))
	n.Restart()
	return n
}

// itemIDs returns the IDs of the items, from the first, as words.
func itemIDs(first, step int) string {
	var ids []string
	for i := first; i <= outsizedItems; i += step {
		ids = append(ids, fmt.Sprint(i, "-0"))
	}
	return strings.Join(ids, " ")
}

func idsOf(entries servertest.Reply) (ids []string) {
	for _, e := range entries.Elems {
		ids = append(ids, e.Elems[0].Text)
	}
	return ids
}

func TestACommandThatWouldHoldABacklogIsRefused(t *testing.T) {
	t.Parallel()
	c := outsizedBacklog(t, 1000).Dial()
	for _, words := range []string{
		"LRANGE l 0 -1", "LPOP l 1000", "RPOP l 1000", "LMPOP 1 l LEFT COUNT 1000", "SORT l BY nosort", "DUMP l", "DUMP s",
		"XDEL s " + itemIDs(1, 7), "XCLAIM s g c 0 " + itemIDs(1, 7) + " FORCE",
	} {
		c.Want(errHoldsMuch, strings.Fields(words)...)
	}
	c.Want(fmt.Sprint(":", outsizedItems), "LLEN", "l")
	c.Want(fmt.Sprint(":", outsizedItems), "XLEN", "s")
	c.Want(`["0…1", …, "0…200"]`, "LPOP", "l", "200")
	c.Want("+OK", "SAVE")
}

func TestReadsOfABacklogReturnAPart(t *testing.T) {
	t.Parallel()
	const delivered = "XREADGROUP GROUP g c STREAMS s >"
	for name, read := range map[string]struct {
		before []string
		words  string // LAST stands for the last ID so far
	}{
		"plain":     {nil, "XREAD STREAMS s LAST"},
		"new":       {nil, delivered},
		"history":   {[]string{delivered}, "XREADGROUP GROUP g c STREAMS s LAST"},
		"claim":     {[]string{delivered, "XCLAIM s g c 0 " + itemIDs(1, 1) + " TIME 1 JUSTID"}, "XREADGROUP GROUP g d CLAIM 9999999 STREAMS s >"},
		"redeliver": {[]string{delivered, "XCLAIM s g c 0 " + itemIDs(1, 1) + " TIME 1 JUSTID", "XGROUP CONFIG s g REDELIVER 9999999"}, delivered},
		"autoclaim": {[]string{delivered}, "XAUTOCLAIM s g d 0 (LAST COUNT 9999"},
	} {
		t.Run(name, func(t *testing.T) {
			c, ids := outsizedBacklog(t, 1000, read.before...).Dial(), []string{"0-0"}
			for len(ids) <= outsizedItems {
				r := c.Must(strings.Fields(strings.Replace(read.words, "LAST", ids[len(ids)-1], 1))...)
				if name != "autoclaim" {
					r = r.Elems[0]
				}
				part := idsOf(r.Elems[1])
				if ids = append(ids, part...); len(part) == 0 || len(part) > outsizedItems/3 {
					t.Fatalf("one read gave %d entries", len(part))
				}
			}
			if got := strings.Join(ids[1:], " "); got != itemIDs(1, 1) {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestABacklogOfDeadLettersIsRedrivenInParts(t *testing.T) {
	t.Parallel()
	nack := fmt.Sprintf("XNACK s g FATAL IDS %d %s", outsizedItems/2, itemIDs(1, 2))
	c := outsizedBacklog(t, 1000, "XGROUP CONFIG s g DEADLETTER dead", "XREADGROUP GROUP g c STREAMS s >", nack).Dial()
	for left := outsizedItems / 2; left > 0; {
		n := c.Must("XGROUP", "REDRIVE", "s", "g").Int()
		if left -= n; n == 0 || n > outsizedItems/3 {
			t.Fatalf("one redrive took %d letters", n)
		}
		c.Want(fmt.Sprint(":", left), "XLEN", "dead")
	}
}

func TestABacklogIsTrimmedBehindStuckJobs(t *testing.T) {
	t.Parallel()
	// Each hundredth item stays pending.
	acked := slices.DeleteFunc(strings.Fields(itemIDs(2, 1)), func(id string) bool { return strings.HasSuffix(id, "01-0") })
	before := []string{"XREADGROUP GROUP g c STREAMS s >", "XACK s g " + strings.Join(acked, " ")}
	for _, trim := range []string{
		"XTRIM s MAXLEN 0 ACKED", "XTRIM s MAXLEN 333 ACKED", "XTRIM s MINID 1234 ACKED", "XTRIM s MAXLEN ~ 0 LIMIT 950 ACKED",
		"XADD s MAXLEN 10 ACKED 2000 f v", "XCFGSET s RETAIN UNACKED",
		"EVAL redis.call('xtrim','s','maxlen',0,'acked');return(redis.call('xlen','s')) 0",
	} {
		for _, itemBytes := range []int{1000, 5000} { // several in a chunk, and one
			t.Run(fmt.Sprint(trim, itemBytes), func(t *testing.T) {
				n := outsizedBacklog(t, itemBytes, before...)
				free := servertest.Start(t, servertest.Options{Disk: n.Disk.PowerLoss()}).Dial()
				n.Restart()
				c := n.Dial()
				c.Want(free.Must(strings.Fields(trim)...).String(), strings.Fields(trim)...)
				for range 2 {
					servertest.Eventually(t, "the lengths to agree", func() bool { return c.Must("XLEN", "s").Equal(free.Must("XLEN", "s")) })
					for id := 1; id < outsizedItems; id += 50 {
						read := []string{"XRANGE", "s", fmt.Sprint(id), fmt.Sprint(id + 49)}
						if got, want := idsOf(c.Must(read...)), idsOf(free.Must(read...)); !slices.Equal(got, want) {
							t.Fatalf("got %s, want %s", got, want)
						}
					}
					n.Restart()
					c = n.Dial()
				}
			})
		}
	}
}

// behindAStuckJob leaves the first item pending, and all others acknowledged.
func behindAStuckJob(t *testing.T) *servertest.Node {
	return outsizedBacklog(t, 1000, "XREADGROUP GROUP g c STREAMS s >", "XACK s g "+itemIDs(2, 1))
}

func TestATrimGetsThroughANodeThatItCannotHold(t *testing.T) {
	t.Parallel()
	c := behindAStuckJob(t).Dial()
	c.Must("CONFIG", "SET", "stream-node-max-entries", "10000")
	c.Want(":999", "XTRIM", "s", "MINID", "1001", "ACKED")
	c.Want(`"2000-0"`, "XADD", "s", "MAXLEN", "3", "ACKED", "2000", "f", "v")
	if got := strings.Join(idsOf(c.Must("XRANGE", "s", "-", "+")), " "); got != "1-0 1500-0 2000-0" {
		t.Errorf("got %s", got)
	}
}

func TestATrimThatMeetsDamageCountsWhatItRemoved(t *testing.T) {
	t.Parallel()
	n := behindAStuckJob(t)
	path, item := filepath.Join(n.Dial().Must("CONFIG", "GET", "dir").Elems[1].Text, chunkFiles.Name(1)), fmt.Appendf(nil, "%01000d", 1000)
	data, err := vfs.ReadFile(n.Disk, path)
	must(t, err)
	must(t, vfs.WriteFile(n.Disk, path, bytes.ReplaceAll(data, item, make([]byte, len(item)))))
	c := n.Dial()
	for left, failed := outsizedItems, false; !failed; {
		r := c.Do("XTRIM", "s", "MAXLEN", "0", "ACKED")
		if failed = r.Failed(); failed && !strings.Contains(r.Text, "is damaged") || !failed && r.Int() == 0 {
			t.Fatalf("got %s", r)
		} else if !failed {
			left -= r.Int()
		}
		c.Want(fmt.Sprint(":", left), "XLEN", "s")
	}
}

func TestRedrivenJobsAreReadInPartsWithoutAcknowledgement(t *testing.T) {
	t.Parallel()
	nack := fmt.Sprintf("XNACK s g FATAL IDS %d %s", outsizedItems/5, itemIDs(1, 5))
	c := outsizedBacklog(t, 1000, "XGROUP CONFIG s g DEADLETTER dead", "XREADGROUP GROUP g c STREAMS s >", nack, "XGROUP REDRIVE s g").Dial()
	var ids []string
	for len(ids) < outsizedItems/5 {
		ids = append(ids, idsOf(c.Must("XREADGROUP", "GROUP", "g", "c", "NOACK", "STREAMS", "s", ">").Elems[0].Elems[1])...)
	}
	if got := strings.Join(ids, " "); got != itemIDs(1, 5) {
		t.Errorf("got %s", got)
	}
}

func TestDeletedJobsDoNotHideNewOnes(t *testing.T) {
	t.Parallel()
	c := outsizedBacklog(t, 1000, "XREADGROUP GROUP g c COUNT 1400 NOACK STREAMS s >", "XCLAIM s g c 0 "+itemIDs(1, 5)+" TIME 1 FORCE JUSTID",
		"XDEL s "+itemIDs(1, 5), "XGROUP CONFIG s g REDELIVER 9999999").Dial()
	c.Want(`[["s", [["1402-0", …]]]]`, "XREADGROUP", "GROUP", "g", "c", "COUNT", "1", "STREAMS", "s", ">")
}
