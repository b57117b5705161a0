package node

import (
	"fmt"
	"log/slog"

	"github.com/millrace-mq/millrace/internal/clock"
	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/persist"
	"github.com/millrace-mq/millrace/internal/rdb"
	"github.com/millrace-mq/millrace/internal/replica"
	"github.com/millrace-mq/millrace/internal/store"
	"github.com/millrace-mq/millrace/internal/transfer"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// Export writes the data in cfg.Dir, which no server may be using, to newDir in
// Redis's formats. It reports what they hold.
func Export(fsys vfs.FS, cfg *config.Config, newDir string, dialect rdb.Dialect) (report transfer.Report, err error) {
	tx := keyspace.New(cfg, 0)
	n := &Node{fs: fsys, engine: engine.New(tx, clock.System(), slog.New(slog.DiscardHandler))}
	export := func(log *persist.Log, tx *keyspace.Tx) error {
		if log != nil && log.Described() != nil {
			if err := replica.ReplayAll(log, tx); err != nil {
				return err
			}
		}
		file := n.freeze(tx)
		defer file.Snapshot.Release()
		file.Purpose, file.Dialect = transfer.Exported, dialect
		report, err = file.Export(fsys, newDir, cfg.Saving)
		return err
	}
	if logged, err := n.withLogged(export); logged || err != nil {
		return report, err
	}

	folder, err := transfer.OpenFolder(fsys, cfg)
	if err != nil {
		return report, err
	} else if !folder.HasOwnDump() {
		return report, fmt.Errorf("%s holds no data that millrace wrote", cfg.Dir)
	}
	lock, err := store.Lock(fsys, cfg.Dir)
	if err != nil {
		return report, err
	}
	if err = folder.Load(n.importInto(tx, command.NewTable())); err == nil {
		err = export(nil, tx)
	}
	return report, vfs.Close(lock, err)
}
