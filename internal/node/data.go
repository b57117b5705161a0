package node

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/millrace-mq/millrace/internal/command"
	"github.com/millrace-mq/millrace/internal/config"
	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/persist"
	"github.com/millrace-mq/millrace/internal/replica"
	"github.com/millrace-mq/millrace/internal/script"
	"github.com/millrace-mq/millrace/internal/store"
	"github.com/millrace-mq/millrace/internal/transfer"
	"github.com/millrace-mq/millrace/internal/vfs"
)

// A folder's data is in its log, unless that is blank or is marked as vacated; then
// it is in the RDB or append-only files. So each move between the two takes hold
// in one checkpoint: the last of an import, which removes the mark, or the one
// that sets it after a change to appendonly no has written the RDB file.
func holdsData(log *persist.Log, tx *keyspace.Tx) bool {
	return !log.Blank() && !tx.Vacated()
}

// open loads the data into tx and starts the engine. If it fails, it leaves
// nothing open.
func (n *Node) open(tx *keyspace.Tx, o Options) (err error) {
	// Opening the log tidies the folder, and one that is refused must stay as it is.
	if store.Clustered(n.fs, o.Config.Dir) {
		if _, err := replica.Committed(n.fs, o.Config.Dir); err != nil {
			return err
		}
	}
	var log engine.Log
	if o.Config.AppendOnly {
		n.log, err = persist.Open(n.fs, n.engine, tx)
		log = n.log
	} else {
		err = n.openWithoutLog()
	}
	if err != nil {
		return err
	}
	table := n.commands(o)
	if err = n.load(tx, table); err == nil && o.Config.Clustered() {
		log, err = n.cluster.Open(replica.Options{
			FS: n.fs, Engine: n.engine, Log: n.log, Network: o.Network,
			Hooks: replica.Hooks{Promoted: n.scripts.Forget, Failed: n.fail},
		}, n.Addrs())
	}
	if err == nil {
		n.saver.prepare(n, tx)
		err = n.engine.Start(table, log, n.fail)
	}
	if err == nil {
		if err = n.cluster.Join(); err != nil {
			defer n.engine.Stop()
		}
	}
	if err != nil {
		return errors.Join(err, n.cluster.Leave(false), n.closeData(false))
	}
	if n.saver.start(); n.log != nil {
		n.log.Start()
	}
	return nil
}

func (n *Node) openWithoutLog() (err error) {
	cfg := n.engine.Config().Clone()
	if !cfg.Given("save") {
		if err := cfg.Set("save", config.RedisSavePoints); err != nil {
			return err
		}
		n.engine.SetConfig(cfg)
	}
	if _, err := n.withLogged(n.vacateLog); err != nil {
		return err
	}
	n.saver.folderLock, err = store.Lock(n.fs, cfg.Dir)
	return err
}

// withLogged calls use if the folder's data is in its log, and reports whether it is.
func (n *Node) withLogged(use func(*persist.Log, *keyspace.Tx) error) (logged bool, err error) {
	cfg := n.engine.Config()
	if exists, err := store.Exists(n.fs, cfg.Dir); !exists {
		return false, err
	}
	tx := keyspace.New(cfg, 0)
	log, err := persist.Open(n.fs, engine.New(tx, n.engine.Clock, n.engine.Logger), tx)
	if err != nil {
		return false, err
	}
	if logged = holdsData(log, tx); logged {
		err = use(log, tx)
	}
	return logged, vfs.Close(log, err)
}

// vacateLog moves the data from the log to the RDB file.
func (n *Node) vacateLog(log *persist.Log, tx *keyspace.Tx) error {
	if log.Described() != nil {
		return errMember(tx.Config)
	}
	folder, err := transfer.OpenFolder(n.fs, tx.Config)
	if err == nil {
		err = folder.CheckUnchanged(tx)
	}
	if err != nil {
		return err
	}
	n.engine.Logger.Warn("appendonly is no: moving the data from the log to " + tx.Config.DBFilename)
	file := n.freeze(tx)
	err = transfer.Replace(n.fs, n.dumpPath(), file.Write)
	if file.Snapshot.Release(); err != nil {
		return err
	}
	if err := transfer.NoteSaved(n.fs, n.dumpPath()); err != nil {
		return err
	}
	vacate(tx)
	return log.Seed(tx)
}

func vacate(tx *keyspace.Tx) {
	for db := range tx.Databases() {
		tx.Select(db)
		tx.Flush()
	}
	for _, name := range tx.MetaNames("") {
		tx.DeleteMeta(name)
	}
	tx.SetMeta(keyspace.MetaVacated, []byte("yes"))
}

func (n *Node) importInto(tx *keyspace.Tx, table *command.Table) transfer.Import {
	return transfer.Import{Tx: tx, Table: table, LoadLibrary: script.ImportLibrary, Clock: n.engine.Clock, Logger: n.engine.Logger}
}

func errMember(cfg *config.Config) error {
	return fmt.Errorf("%s belongs to a node of a cluster: start it with its raft-id and raft-peers, "+
		"or copy its data out with millrace export", cfg.Dir)
}

// load fills tx from the files in Redis's formats, unless the log has done so.
func (n *Node) load(tx *keyspace.Tx, table *command.Table) error {
	if n.log != nil && n.log.Described() != nil {
		if !tx.Config.Clustered() {
			return errMember(tx.Config)
		}
		return nil
	}
	folder, err := transfer.OpenFolder(n.fs, tx.Config)
	if err != nil {
		return err
	}
	if n.log != nil && holdsData(n.log, tx) {
		return cmp.Or(folder.CheckUnchanged(tx), transfer.ForgetSaved(n.fs, n.dumpPath()))
	}
	if err := folder.CheckNotLost(); err != nil {
		return err
	}
	in := n.importInto(tx, table)
	switch {
	case n.log == nil:
		return folder.Load(in)
	case n.log.Blank() && folder.Empty():
		return nil
	}
	vacate(tx)
	in.Spill = func() error { return n.log.Seed(tx) }
	if err := folder.Load(in); err != nil {
		return err
	}
	tx.DeleteMeta(keyspace.MetaVacated)
	if err := n.log.Seed(tx); err != nil {
		return err
	}
	return transfer.ForgetSaved(n.fs, n.dumpPath())
}

// closeData runs once the engine has stopped. clean is false after a failure
// or an abort.
func (n *Node) closeData(clean bool) error {
	err := n.saver.stop(clean)
	if n.log == nil {
		return vfs.Close(n.saver.folderLock, err)
	}
	return errors.Join(err, n.log.Close())
}

// Risk says what a crash can lose under the current settings, or "" for nothing.
func (n *Node) Risk() string {
	switch cfg := n.engine.Config(); {
	case !cfg.AppendOnly && len(cfg.SavePoints) == 0:
		return "appendonly is no and save is off: a stop or crash loses all writes since the last SAVE"
	case !cfg.AppendOnly:
		return "appendonly is no: a crash loses all writes since the last save; " +
			"add --appendonly yes --appendfsync always to keep every one"
	case cfg.AppendFsync == config.FsyncEverySec:
		return "appendfsync is everysec: a power cut can lose the last second of acknowledged writes"
	case cfg.AppendFsync == config.FsyncNo:
		return "appendfsync is no: a power cut can lose the acknowledged writes that the system has not yet flushed"
	}
	return ""
}
