package node_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/check"
	"github.com/millrace-mq/millrace/internal/servertest"
)

func TestRepairNamesEachWrongKeyOrSaysHowItMayBeWrong(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t)
	n, c, err := single.start(t, disk, dataDir, servertest.NewClock())
	must(t, err)
	c.Must("MSET", "changed", "old", "deleted", "old", "kept", "new", "padding", strings.Repeat(".", 4<<10))
	checkpoint(t, c)
	c.Must("SET", "other", "v")
	checkpoint(t, c) // a delta follows only a checkpoint in which little had changed
	c.Must("SET", "changed", "new")
	c.Must("DEL", "deleted")
	checkpoint(t, c)
	must(t, n.Close())
	sound, want := filesOn(t, disk), map[string]string{"changed": "new", "deleted": "", "kept": "new"}

	seen := map[string]bool{}
	for name, data := range sound {
		for at := range data {
			if !strings.HasPrefix(name, "checkpoint") || data[at] == '.' {
				continue
			}
			disk := maps.Clone(sound).with(name, flipping(at)).disk(t, 0)
			report, err := check.Repair(disk, dataDir, repairedDir)
			must(t, err)
			n, c, err := single.reopen(t, disk, repairedDir)
			must(t, err)
			for key, value := range want {
				got, fate := c.Must("GET", key).Text, "missing"
				if got != "" {
					fate = map[string]string{"changed": "an older value", "deleted": "back after its deletion"}[key]
				}
				named := slices.ContainsFunc(report.Lost, func(line string) bool {
					return strings.HasSuffix(line, fmt.Sprintf("%q in database 0: all of it", key))
				})
				if got == value || named && got == "" {
					continue
				}
				if seen[fate] = true; fate == "" || got != "" && got != "old" || !strings.Contains(report.Unnamed, fate) {
					t.Errorf("%s flipped at %d: %s is %q, after %q and %q", name, at, key, got, report.Lost, report.Unnamed)
				}
			}
			n.Abort()
		}
	}
	if len(seen) != 3 {
		t.Errorf("unnamed keys were only %v", seen)
	}
}
