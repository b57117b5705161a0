package test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
	"github.com/millrace-mq/millrace/internal/vfs/memfs"
)

// TestFaultAtEveryDiskOperation strikes at the first change or sync of a run,
// then at the second, and so on until a run ends unharmed.
func TestFaultAtEveryDiskOperation(t *testing.T) {
	t.Parallel()
	for name, f := range map[string]fault{
		"power-loss": {(*memfs.FS).CutPowerAt, (*memfs.FS).PowerLoss},
		"kill":       {(*memfs.FS).CutPowerAt, (*memfs.FS).Kill},
		"io-error":   {(*memfs.FS).FailAt, (*memfs.FS).Kill},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
				for op, struck := 1, true; struck && !t.Failed(); op++ {
					struck = false
					t.Run(fmt.Sprintf("seed=%d/op=%d", seed, op), func(t *testing.T) { struck = f.survive(t, seed, op) })
				}
			}
		})
	}
}

type fault struct {
	arm   func(disk *memfs.FS, op int)
	after func(*memfs.FS) *memfs.FS
}

// survive reports whether the run lasted long enough to meet the fault.
func (f fault) survive(t *testing.T, seed uint64, op int) (struck bool) {
	options, book := optionsFor(seed), &ledger{name: "a"}
	options.Disk, options.ListenAt = memfs.New(seed<<32+uint64(op)), servertest.SocketAddr(t)
	live := func(faultAt, transactions int) (struck bool) {
		f.arm(options.Disk, faultAt)
		node, err := servertest.TryStart(t, options)
		if err == nil {
			book.runUnlessDown(t, node, transactions)
			err = node.Close()
		}
		node.Abort()
		if struck = options.Disk.Ops() >= faultAt; err != nil && !struck {
			t.Fatalf("before any fault: %v", err)
		}
		options.Disk = f.after(options.Disk)
		return struck
	}
	struck = live(op, 12)
	live(1+op%7, 0) // recovery is struck too

	node := servertest.Start(t, options)
	book.verify(t, node.Dial())
	node.Restart()
	book.verify(t, node.Dial())
	book.run(t, dialLedger(node.Dial), 2, 2)
	node.Restart()
	book.verify(t, node.Dial())
	return struck
}

func (l *ledger) runUnlessDown(t *testing.T, node *servertest.Node, transactions int) {
	const checkpointEvery = 4
	for range transactions / checkpointEvery {
		clients := dialLedger(node.Dial)
		if l.run(t, clients, checkpointEvery, checkpointEvery-1); l.sent > int(l.shown.Load()) {
			return
		}
		node.FinishCheckpoint(node.Dial())
	}
}

func TestKillUnderLoad(t *testing.T) {
	t.Parallel()
	server := startBinary(t, t.TempDir(), "--checkpoint-log-bytes", "64kb", "--chunk-bytes", "4kb", "--chunk-cache-bytes", "0")
	books := []*ledger{{name: "a"}, {name: "b"}, {name: "c"}, {name: "d"}}
	for round := range 5 {
		var writers sync.WaitGroup
		goal := books[0].shown.Load() + int64(20+17*round)
		for _, book := range books {
			clients := dialLedger(server.Dial)
			writers.Go(func() { book.run(t, clients, 1<<30, 50) })
		}
		servertest.Eventually(t, "writes", func() bool { return books[0].shown.Load() >= goal })
		server.Kill()
		writers.Wait()
		server.Restart()
		for _, book := range books {
			book.verify(t, server.Dial())
		}
	}
}
