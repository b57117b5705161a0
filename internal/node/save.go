package node

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
	"github.com/millrace-mq/millrace/internal/script"
	"github.com/millrace-mq/millrace/internal/transfer"
)

const (
	savePointInterval = time.Second
	saveRetryAfter    = 5 * time.Second
)

// saver writes the RDB file, one save at a time, outside the executor.
type saver struct {
	node *Node
	tx   *keyspace.Tx // for use in the executor
	// folderLock stands in for the log's under appendonly no.
	folderLock io.Closer
	// failed is set while the last save has failed.
	failed atomic.Bool
	// writing is held while the file is written.
	writing sync.Mutex

	mu        sync.Mutex // guards the rest; taken after the executor and writing
	stopped   bool
	stopTimer func() bool
	farewell  farewell
	scheduled bool // a BGSAVE waits for its transaction, or for the save before it
	running   int
	started   int64 // counts saves, to number them
	written   int64 // the number of the one in the file
	saves     int64 // that succeeded

	savedChanges           int64 // Stats.Changes as of the file
	savedAt                time.Time
	began, ended, lastTook time.Duration // by Clock.Elapsed
	succeeded              time.Duration
}

// farewell says whether to save when the server stops.
type farewell int

const (
	saveIfPoints farewell = iota
	saveIfChanged
	saveNothing
)

func (n *Node) dumpPath() string {
	cfg := n.engine.Config()
	return filepath.Join(cfg.Dir, cfg.DBFilename)
}

// freeze returns tx as a file, whose snapshot the caller releases.
func (n *Node) freeze(tx *keyspace.Tx) transfer.File {
	return transfer.File{
		Snapshot: tx.Snapshot(), TakenMs: n.engine.Clock.Now().UnixMilli(), Purpose: transfer.Saved, Libraries: script.Libraries(tx),
	}
}

// writeFile gives up when the server stops, unless the write is the last.
func (n *Node) writeFile(file transfer.File, w io.Writer, last bool) error {
	return file.Write(writerFunc(func(p []byte) (int, error) {
		if n.engine.Stopping() && !last {
			return 0, engine.ErrStopping
		}
		return w.Write(p)
	}))
}

// replaceDump gives up before it fills the disk, which would stop the log.
func (n *Node) replaceDump(file transfer.File, last bool) error {
	wrote := n.log.LeaveRoom()
	err := transfer.Replace(n.fs, n.dumpPath(), func(w io.Writer) error {
		return n.writeFile(file, writerFunc(func(p []byte) (int, error) {
			if err := wrote(len(p)); err != nil {
				return 0, err
			}
			return w.Write(p)
		}), last)
	})
	if err != nil || n.log != nil {
		return err
	}
	return transfer.NoteSaved(n.fs, n.dumpPath())
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// prepare is called once tx is loaded, before the engine starts.
func (s *saver) prepare(n *Node, tx *keyspace.Tx) {
	s.node, s.tx, s.savedChanges = n, tx, tx.Stats.Changes
	// A crash in a save leaves a file as large as the data. Mostly there is none.
	_ = n.fs.Remove(transfer.Temporary(n.dumpPath()))
	if n.log == nil {
		n.engine.Refuse = s.refusal
	}
	s.savedAt, s.succeeded, s.lastTook = n.engine.Clock.Now(), n.engine.Clock.Elapsed(), -time.Second
}

// start sets the timer for the next look at the save points.
func (s *saver) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopped {
		s.stopTimer = s.node.engine.Clock.AfterFunc(savePointInterval, s.tick)
	}
}

// begin freezes the keyspace, and returns the rest of a save, which must be run
// outside the executor. The caller holds the executor and mu.
func (s *saver) begin() func() error {
	n, clk := s.node, s.node.engine.Clock
	s.running, s.started, s.began, s.scheduled = s.running+1, s.started+1, clk.Elapsed(), false
	file, changes, number, last := n.freeze(s.tx), s.tx.Stats.Changes, s.started, s.stopped
	committed := n.engine.Committed()
	return func() (err error) {
		defer file.Snapshot.Release()
		s.writing.Lock()
		defer s.writing.Unlock()
		switch {
		case n.engine.Stopping() && !last:
			err = engine.ErrStopping
		case number > s.written: // or else a later save has overtaken this one
			if err = committed(); err == nil {
				err = n.replaceDump(file, last)
			}
		}

		s.mu.Lock()
		defer s.mu.Unlock()
		s.running, s.ended, s.lastTook = s.running-1, clk.Elapsed(), clk.Elapsed()-s.began
		s.failed.Store(err != nil)
		switch {
		case err == nil && number > s.written:
			s.written, s.saves, s.savedChanges, s.savedAt, s.succeeded = number, s.saves+1, changes, clk.Now(), s.ended
			n.engine.Logger.Info("saved", "file", n.dumpPath(), "took", s.lastTook.Round(time.Millisecond))
		case err != nil && !n.engine.Stopping():
			n.engine.Logger.Error("could not save", "file", n.dumpPath(), "error", err)
		}
		return err
	}
}

func (s *saver) beginInBackground() {
	go s.begin()() //nolint:errcheck // It is logged, and shows in INFO.
}

func (s *saver) tick() {
	s.mu.Lock()
	scheduled := s.scheduled
	s.mu.Unlock()
	if scheduled || len(s.node.engine.Config().SavePoints) > 0 {
		s.saveIfDue()
	}
	s.start()
}

func (s *saver) saveIfDue() {
	e := s.node.engine
	// A log that fails stops the server by itself.
	_ = e.Do(func(tx *keyspace.Tx) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		now := e.Clock.Elapsed()
		due := slices.ContainsFunc(tx.Config.SavePoints, func(p config.SavePoint) bool {
			return tx.Stats.Changes-s.savedChanges >= p.Changes && now-s.succeeded >= time.Duration(p.Seconds)*time.Second
		})
		if s.failed.Load() { // writes may be refused until a save succeeds
			due = len(tx.Config.SavePoints) > 0 && now-s.ended >= saveRetryAfter
		}
		if (due || s.scheduled) && s.running == 0 && !e.Stopping() {
			s.beginInBackground()
		}
		return nil
	})
}

// refusal is the reply to writes while nothing would keep them, and otherwise nil.
func (s *saver) refusal() error {
	if !s.failed.Load() {
		return nil
	}
	if cfg := s.node.engine.Config(); !cfg.StopOnSaveError || len(cfg.SavePoints) == 0 {
		return nil
	}
	return resp.Error("MISCONF The RDB file cannot be written, so commands that change data are refused " +
		"(stop-writes-on-bgsave-error). The server's log says why.")
}

// stop ends any save, and makes the last one if the stop is clean. The engine
// has stopped, or never started.
func (s *saver) stop(clean bool) error {
	s.mu.Lock()
	if s.stopped = true; s.stopTimer != nil {
		s.stopTimer()
	}
	s.mu.Unlock()
	s.writing.Lock()   // a save in progress gives up
	s.writing.Unlock() //nolint:staticcheck // Only the wait is wanted.
	if !clean {
		return nil
	}
	var save func() error
	err := s.node.engine.Do(func(tx *keyspace.Tx) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.farewell == saveIfPoints && len(tx.Config.SavePoints) > 0 ||
			s.farewell == saveIfChanged && tx.Stats.Changes != s.savedChanges {
			save = s.begin()
		}
		return nil
	})
	if save == nil {
		return nil
	}
	return cmp.Or(save(), err)
}

// info writes the saver's lines of INFO persistence.
func (s *saver) info(w io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status, current := "ok", -time.Second
	if s.failed.Load() {
		status = "err"
	}
	if s.running > 0 {
		current = s.node.engine.Clock.Elapsed() - s.began
	}
	inProgress := 0
	if s.running > 0 || s.scheduled {
		inProgress = 1
	}
	fmt.Fprintf(w, "rdb_changes_since_last_save:%d\nrdb_bgsave_in_progress:%d\nrdb_last_save_time:%d\n"+
		"rdb_last_bgsave_status:%s\nrdb_last_bgsave_time_sec:%d\nrdb_current_bgsave_time_sec:%d\nrdb_saves:%d\n",
		s.tx.Stats.Changes-s.savedChanges, inProgress, s.savedAt.Unix(),
		status, s.lastTook/time.Second, current/time.Second, s.saves)
}
