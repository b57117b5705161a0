package admin

import (
	"cmp"
	"math"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// awaitReplicas replies once so many other nodes have all earlier writes on disk,
// or at the timeout.
func (a *admin) awaitReplicas(tx *keyspace.Tx, name string, want, timeoutMs int64, w *resp.Writer, reply func(w *resp.Writer, have int)) error {
	if a.MayChange() != nil {
		return resp.Errorf("ERR %s cannot be used with replica instances.", name)
	}
	wait, count := keyspace.Wait{TimeoutMs: timeoutMs}, func() int { return 0 }
	if holders := a.options.Holders; holders != nil {
		// The reply itself waits for a majority, so it can count that much in advance.
		sure, _, connected := holders(0)
		count = func() int { return sure }
		if want > int64(sure) && tx.Mode.CanWait {
			position := a.Position()
			count = func() int {
				_, known, _ := holders(cmp.Or(position.Load(), math.MaxUint64))
				return max(sure, known)
			}
			const soonMs, laterMs = 1, 100
			if wait.RetryAtMs = tx.NowMs() + soonMs; want > int64(connected) {
				wait.RetryAtMs += laterMs
			}
		}
	}
	wait.TimedOut = func(w *resp.Writer) { reply(w, count()) }
	if want > int64(count()) && tx.Mode.CanWait {
		return tx.Block(wait)
	}
	wait.TimedOut(w)
	return nil
}

func (a *admin) wait(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	replicas, err := command.Int(args[1])
	if err != nil {
		return err
	}
	timeoutMs, err := command.TimeoutMillis(args[2], tx.NowMs())
	if err != nil {
		return err
	}
	return a.awaitReplicas(tx, "WAIT", replicas, timeoutMs, w, (*resp.Writer).Count)
}

func (a *admin) waitAOF(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error {
	local, err := command.IntIn(args[1], 0, 1, nil)
	if err != nil {
		return err
	}
	replicas, err := command.IntIn(args[2], 0, math.MaxInt64, command.ErrNotPositive)
	if err != nil {
		return err
	}
	timeoutMs, err := command.TimeoutMillis(args[3], tx.NowMs())
	if err != nil {
		return err
	}
	if local == 1 && a.options.Sync == nil {
		return resp.Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")
	}
	// Under appendfsync always no reply leaves before the sync, this one included.
	synced := a.options.Sync != nil && tx.Config.AppendFsync == config.FsyncAlways
	reply := func(w *resp.Writer, have int) {
		w.Array(2)
		w.Flag(synced)
		w.Count(have)
	}
	if synced || local == 0 || replicas > 0 || !tx.Mode.CanWait {
		return a.awaitReplicas(tx, "WAITAOF", replicas, timeoutMs, w, reply)
	}
	return engine.Offload(func(send func([]byte) error) error {
		// An empty transaction returns once everything before it is committed.
		if err := cmp.Or(a.Do(func(*keyspace.Tx) error { return nil }), a.options.Sync()); err != nil {
			return err
		}
		var w resp.Writer
		synced = true
		reply(&w, 0)
		return send(w.Bytes())
	})
}
