package node

import (
	"errors"

	"github.com/millrace-mq/millrace/internal/engine"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/persist"
)

// open loads the data into tx and starts the engine. If it fails, it leaves
// nothing open.
func (n *Node) open(tx *keyspace.Tx, o Options) (err error) {
	var log engine.Log
	if o.Config.AppendOnly {
		if n.log, err = persist.Open(n.fs, n.engine, tx); err != nil {
			return err
		}
		log = n.log
	}
	n.saver.node = n
	if err := n.engine.Start(n.commands(o), log, n.fail); err != nil {
		return errors.Join(err, n.closeData(false))
	}
	return nil
}

// closeData runs once the engine has stopped. clean is false after a failure
// or an abort.
func (n *Node) closeData(_ bool) error {
	if n.log == nil {
		return nil
	}
	return n.log.Close()
}

// Risk says what a crash can lose under the current settings, or "" for nothing.
func (n *Node) Risk() string {
	switch cfg := n.engine.Config(); {
	case !cfg.AppendOnly:
		return "appendonly is no: a stop or crash loses all data"
	case cfg.AppendFsync == "everysec":
		return "appendfsync is everysec: a power cut can lose the last second of acknowledged writes"
	case cfg.AppendFsync == "no":
		return "appendfsync is no: a power cut can lose the acknowledged writes that the system has not yet flushed"
	}
	return ""
}
