package transfer

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/rdb/aof"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// CheckUnchanged returns an error if another server has written in the folder
// since tx, which was loaded from the log, began there.
func (f *Folder) CheckUnchanged(tx *keyspace.Tx) error { return f.checkUnchanged(tx.Meta(metaOrigin)) }

// Import says where a folder is to be loaded.
type Import struct {
	// Tx is empty, and no engine runs it yet.
	Tx *keyspace.Tx
	// Table runs the commands of append-only files.
	Table       *command.Table
	LoadLibrary func(tx *keyspace.Tx, source []byte) error
	// Spill, if set, is called now and then to move Tx's chunks to disk.
	Spill  func() error
	Clock  clock.Clock
	Logger *slog.Logger
}

// Load loads the newest data in the folder, if it has any, and changes no file.
func (f *Folder) Load(in Import) (err error) {
	var files []file
	if f.HasOwnDump() {
		err = f.checkUnchanged(f.dump.origin)
	} else {
		files, err = f.appendedInOrder()
	}
	if err != nil {
		return err
	}
	if len(files) > 0 && f.stale(files) {
		in.Logger.Info("passing over the append-only files, which are no newer than " + f.dump.name)
		files = nil
	}
	appended := len(files) > 0
	switch {
	case !appended && f.dump == nil:
		return nil
	case !appended:
		files = []file{*f.dump}
	}
	if err := f.load(in, files, appended); err != nil {
		return err
	}
	var origin []byte
	for _, file := range f.foreign() {
		origin = append(origin, file.print...)
	}
	in.Tx.SetMeta(metaOrigin, origin)
	in.Tx.TakeEffects()
	return nil
}

func (f *Folder) load(in Import, files []file, appended bool) error {
	tx, nowMs := in.Tx, in.Clock.Now().UnixMilli()
	defer func(mode keyspace.Mode, interest keyspace.Interest, stats keyspace.Stats) {
		tx.Mode, tx.Interest, tx.Stats = mode, interest, stats
	}(tx.Mode, tx.Interest, tx.Stats)
	tx.Mode, tx.Interest = keyspace.Mode{Write: true, NoTouch: true, Imported: true}, keyspace.Interest{}
	tx.SetNow(nowMs)

	l := &loader{builder: builder{tx: tx}, Import: in, nowMs: nowMs}
	if !appended {
		l.expiredBeforeMs = nowMs
	}
	// Once Redis has gone on from a file of ours, it has done so without the
	// queue state, and its commands would not replay the same under it.
	l.dropQueues = files[0].purpose != "" && slices.ContainsFunc(files[1:], func(f file) bool { return f.size > 0 })
	p := &progress{loader: l, began: in.Clock.Elapsed()}
	for _, file := range files {
		p.total += file.size
	}
	for i, file := range files {
		in.Logger.Info("loading", "file", f.path(file.name), "bytes", file.size)
		tx.Select(0)
		err := f.loadFile(file, appended, p)
		if errors.Is(err, aof.ErrTruncated) && i == len(files)-1 && f.cfg.LoadTruncatedAOF {
			in.Logger.Warn("left out the end of a file, as Redis does", "file", f.path(file.name), "reason", err)
		} else if err != nil {
			return fmt.Errorf("cannot load %s: %w", f.path(file.name), err)
		}
		l.finish()
	}
	keys := 0
	for db := range tx.Databases() {
		tx.Select(db)
		keys += tx.Len()
	}
	in.Logger.Info("loaded", "keys", keys, "took", (in.Clock.Elapsed() - p.began).Round(time.Millisecond))
	return nil
}

func (f *Folder) loadFile(file file, appended bool, p *progress) error {
	r, err := f.fs.Open(f.path(file.name), vfs.Read)
	if err != nil {
		return err
	}
	if p.ReadSeeker = io.NewSectionReader(r, 0, file.size); appended {
		err = aof.Read(p, p.loader)
	} else {
		_, err = rdb.Read(p, p.loader)
	}
	return vfs.Close(r, err)
}

// progress is the file being loaded. Between reads it reports, and frees what
// the loader no longer needs.
type progress struct {
	io.ReadSeeker
	*loader

	done, total  int64
	began, spoke time.Duration
}

func (p *progress) Read(b []byte) (int, error) {
	const interval = 2 * time.Second
	if err := p.tidy(); err != nil {
		return 0, err
	}
	if now := p.Clock.Elapsed(); now-max(p.began, p.spoke) >= interval {
		p.spoke = now
		p.Logger.Info("loading", "percent", min(100, 100*p.done/max(1, p.total)))
	}
	n, err := p.ReadSeeker.Read(b)
	p.done += int64(n)
	return n, err
}
