package persist_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-mq/millrace/internal/vfs"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

func TestEverysecSyncsAfterAChangeFromNo(t *testing.T) {
	for seed := range uint64(5) {
		s := start(t, memfs.New(seed), "appendfsync", "no")
		s.Must("SET", "before", "v")
		s.Must("CONFIG", "SET", "appendfsync", "everysec")
		value := strings.Repeat("x", 20000)
		for _, key := range []string{"a", "b"} {
			s.Must("SET", key, value)
			s.idle(2)
		}
		s.node.Disk.CutPowerAt(1)
		s.restart()
		s.Want(":3", "DBSIZE")
	}
}

func TestSaveLeavesRoomForTheLog(t *testing.T) {
	disk := memfs.New(1)
	disk.SetCapacity(128 << 20)
	s := start(t, disk, "chunk-bytes", "64kb")
	s.fill("q", 0, 100000)
	s.checkpoint()
	disk.SetCapacity(disk.UsedBytes() - 8<<20) // of which the reserve gives back more
	if reply := s.Do("SAVE"); !strings.Contains(reply.Text, "leave room for the log") {
		t.Errorf("SAVE = %s", reply)
	}
	s.Want(`"`+message(0)+`"`, "LPOP", "q")
}

func TestStartRemovesAnUnfinishedSave(t *testing.T) {
	s := start(t, nil)
	s.Must("SET", "k", "v")
	if err := errors.Join(vfs.WriteFile(s.node.Disk, dir+"/temp-dump.rdb", []byte("REDIS")), s.node.Disk.SyncDir(dir)); err != nil {
		t.Fatal(err)
	}
	s.restart()
	if names, err := s.node.Disk.List(dir); err != nil || slices.Contains(names, "temp-dump.rdb") {
		t.Errorf("the folder holds %q, %v", names, err)
	}
}

// TestFailedCheckpointsLoseNothing mixes what complicates a delta: shared and
// moved chunks, swapped databases, saves, and checkpoints that fail at any step.
func TestFailedCheckpointsLoseNothing(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 1))
		key := func() string { return strconv.Itoa(random.IntN(5)) }
		s := start(t, memfs.New(seed), "chunk-bytes", "256")
		s.Must("SET", "ballast", strings.Repeat("x", 20000)) // makes deltas worthwhile
		for step := range 200 {
			switch random.IntN(12) {
			case 0, 1, 2:
				s.fill(key(), step*40, step*40+random.IntN(40)+1)
			case 3:
				s.Do("COPY", key(), key(), "REPLACE", "DB", strconv.Itoa(random.IntN(2)))
			case 4:
				s.Do("RENAME", key(), key())
			case 5, 6:
				s.Must("LTRIM", key(), "25", "-1")
			case 7:
				s.Must([][]string{{"SAVE"}, {"SAVE"}, {"SWAPDB", "0", "1"}}[random.IntN(3)]...)
			case 8:
				s.checkpoint()
			case 9, 10:
				s.node.Disk.FailAt(1 + random.IntN(16))
				s.checkpoint()
				s.node.Disk.FailAt(math.MaxInt32)
			case 11:
				want := s.Digest()
				s.restart()
				if diff := s.Digest().Diff(want); diff != "" {
					t.Fatalf("seed %d, step %d:\n%s", seed, step, diff)
				}
			}
		}
	}
}
