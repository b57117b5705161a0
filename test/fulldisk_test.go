package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

func TestReliableWorkersDrainANearlyFullDisk(t *testing.T) {
	t.Parallel()
	const errFull = "-OOM command not allowed when the disk is nearly full…"
	disk, job := memfs.New(1), strings.Repeat("j", 1000)
	disk.SetCapacity(64 << 20)
	c := servertest.Start(t, servertest.Options{Disk: disk}).Dial()
	c.Must(append([]string{"RPUSH", "q"}, slices.Repeat([]string{job}, 1000)...)...)
	mustAll(c, "XGROUP CREATE s g 0 MKSTREAM", "XCFGSET s CAPTURE news")
	disk.SetCapacity(disk.UsedBytes())
	servertest.Eventually(t, "the disk to count as full", func() bool { return c.Info("persistence", "disk_nearly_full") == "1" })

	const add, take = "return redis.call('RPUSH', 'q', 'more')", "return redis.call('RPOPLPUSH', 'q', 'working')"
	c.Want(errFull, "RPUSH", "q", "more")
	c.Want(errFull, "PUBLISH", "news", "more")
	for _, shebang := range []string{"", "#!lua\n", "#!lua flags=allow-oom\n"} {
		c.Want(errFull, "EVAL", shebang+add, "0")
	}
	for _, worker := range [][][]string{
		{{"BLMOVE", "q", "working", "LEFT", "RIGHT", "0"}},
		{{"BRPOPLPUSH", "q", "working", "0"}},
		{{"MULTI"}, {"LMOVE", "q", "working", "LEFT", "RIGHT"}, {"EXEC"}},
		{{"EVAL", take, "0"}},
		{{"EVAL", "#!lua flags=allow-oom\n" + take, "0"}},
	} {
		if replies := c.Pipeline(worker...); slices.ContainsFunc(replies, servertest.Reply.Failed) {
			t.Fatalf("%q: got %s", worker, replies)
		}
		c.Want(":1", "LREM", "working", "1", job)
	}
}
