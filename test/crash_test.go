package test

import (
	"sync"
	"testing"

	"github.com/millrace-mq/millrace/internal/servertest"
)

func TestKillUnderLoad(t *testing.T) {
	t.Parallel()
	server := startBinary(t, t.TempDir(), "--checkpoint-log-bytes", "64kb", "--chunk-bytes", "4kb", "--chunk-cache-bytes", "0")
	books := []*ledger{{name: "a"}, {name: "b"}, {name: "c"}, {name: "d"}}
	for round := range 5 {
		var writers sync.WaitGroup
		goal := books[0].shown.Load() + int64(20+17*round)
		for _, book := range books {
			clients := dialLedger(server.Dial)
			writers.Go(func() { book.run(t, clients) })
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
